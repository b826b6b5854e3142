"""One field of some records. The work is done on its distinct values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.aliases import sounds_of
from linkcount.pipeline.comparison.row_kernel import LONGEST
from linkcount.pipeline.comparison.values import bytes_of, distinct, hash_texts, look_up
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.locations import angles
from linkcount.pipeline.records.cleaning.numbers import bounds
from linkcount.pipeline.records.cleaning.several import BAR
from linkcount.pipeline.records.names.lexicon import PREPARED_GENERATIONS

_DATE_PARTS = {"year": (0, 4), "month": (4, 6), "day": (6, 8)}
_CELL_DEGREES = {"1km": 0.01, "10km": 0.1, "100km": 1.0}
_LETTER_WORTH = mix(np.arange(256, dtype=np.uint64), np.uint64(ord(" ")))  # 0 for a space


@dataclass(frozen=True)
class Column:
    kind: str
    values: pa.Array  # distinct, and the last of them empty
    index: np.ndarray  # of each record's main value
    further: tuple[np.ndarray, ...] = ()  # of its second value, its third, and so on
    generation: np.ndarray | None = None  # of each record, numbered from 1; None if no record has one

    @staticmethod
    def of(table: pa.Table, field: str, kind: str) -> "Column":
        column = Column(kind, *distinct(table[f"field:{field}"]))
        spelt = bytes_of(column.values)[1].tobytes()
        if BAR.encode() in spelt:
            column = column._parted()
        if column.is_name and any(f" {word}".encode() in spelt for word in PREPARED_GENERATIONS):
            column = column._without_generations()
        return replace(column, values=pc.utf8_slice_codeunits(column.values, 0, LONGEST))

    def _parted(self) -> "Column":
        lists = pc.split_pattern(self.values, BAR)
        most = min(pc.max(pc.list_value_length(lists)).as_py(), o.MOST_VALUES)
        padded = pc.list_slice(lists, 0, most, return_fixed_size_list=True).flatten()
        values, index = _distinct_texts(padded)
        main, *further = (places[self.index] for places in index.reshape(-1, most).T)
        return Column(self.kind, values, main, tuple(further))

    def _without_generations(self) -> "Column":
        generation = np.zeros(len(self.values), np.uint8)
        for number, word in enumerate(PREPARED_GENERATIONS, 1):
            generation[pc.ends_with(self.values, f" {word}").to_numpy(zero_copy_only=False)] = number
        values, at = _distinct_texts(text.changed(self.values, generation > 0, _without_last_word))
        further = tuple(at[index] for index in self.further)
        return Column(self.kind, values, at[self.index], further, generation[self.index])

    @property
    def is_name(self) -> bool:
        return o.COMPARATORS[self.kind].code == o.NAME

    def places(self, place: int) -> np.ndarray:
        """The index of each record's main value (0), or of a further one."""
        if place > len(self.further):
            return np.full(len(self.index), len(self.values) - 1, np.int32)
        return (self.index, *self.further)[place]

    def counts(self, records: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of the records hold each value but the empty one, as their main value."""
        return np.bincount(self.index[records], minlength=len(self.values))[:-1]

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(self.hashes, hashes)[self.index]

    def blanked(self, records: np.ndarray) -> "Column":
        return replace(self, index=np.where(records, len(self.values) - 1, self.index))

    @cached_property
    def hashes(self) -> np.ndarray:
        return hash_texts(self.values)

    @cached_property
    def is_range(self) -> np.ndarray:
        return pc.match_substring(self.values, "..").to_numpy(zero_copy_only=False)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values of a number or date field, with the middle for a range and 0 for the empty one."""
        if self.is_range.any():
            return np.nan_to_num(np.mean(bounds(self.values), axis=0))
        return np.append(self.values[:-1].cast(pa.float64()).to_numpy(), 0.0)

    @cached_property
    def dates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        digits = self.numbers.astype(np.uint32)
        return digits // 10000, digits // 100 % 100, digits % 100

    @cached_property
    def word_texts(self) -> pa.ListArray:
        return pc.split_pattern(self.values, " ")

    @cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each word of each value, and the value that it belongs to."""
        return hash_texts(self.word_texts.flatten()), pc.list_parent_indices(self.word_texts).to_numpy()

    def sum_over_words(self, words: np.ndarray, worth: np.ndarray) -> np.ndarray:
        """For each value; see `look_up`."""
        return np.bincount(self.words[1], look_up(words, worth, self.words[0]), len(self.values))

    def vague_bands(self) -> np.ndarray:
        """The band of each value that says only part of the truth, and 0 for the others."""
        if self.kind == "date":
            return np.array([0, o.ONE_PART, o.TWO_PARTS, 0])[sum((part > 0).astype(int) for part in self.dates)]
        if self.kind == "number":
            return self.is_range * o.ONE_PART
        if self.is_name:
            return is_initial(self.values) * o.ONE_PART
        return np.zeros(len(self.values), int)

    def key(self, part: str) -> np.ndarray:
        """A hash of that part of each record's main value ("" for all of it), and 0 where it is missing."""
        if not part:
            hashes = self.hashes
        elif part == "letters":
            hashes = self._letters()
        elif part == "longest_word":
            hashes = self._longest_words()
        elif part in _CELL_DEGREES:
            north, east = np.floor(angles(self.values) / _CELL_DEGREES[part]).astype(np.int64).view(np.uint64).T
            hashes = (mix(mix(north, np.uint64(1)), east) | np.uint64(1)) * (self.hashes != 0)
        else:
            hashes = hash_texts(self.parts(part))
        return hashes[self.index]

    def _letters(self) -> np.ndarray:
        """A hash that neither the order of the words nor the spaces between them change."""
        offsets, data = bytes_of(self.values)
        sums = np.append(np.uint64(0), _LETTER_WORTH[data].cumsum())
        return np.diff(sums[offsets])

    def _longest_words(self) -> np.ndarray:
        """Long words are the rare ones. Among equals the hash decides, so that their order does not."""
        lengths = text.lengths(self.word_texts.flatten()).astype(np.uint64)
        ranked = lengths << np.uint64(56) | self.words[0] >> np.uint64(8)
        return np.maximum.reduceat(ranked, self.word_texts.offsets.to_numpy()[:-1])

    def parts(self, part: str) -> pa.Array:
        """That part of each distinct value, or all of it for "" and for a part that is no stretch of its text."""
        if part in _DATE_PARTS:
            return pc.utf8_ltrim(pc.utf8_slice_codeunits(self.values, *_DATE_PARTS[part]), "0")
        if part == "initial":
            return pc.utf8_slice_codeunits(self.values, 0, 1)
        if part == "phonetic":
            sounds = sounds_of(self.values)
            return pc.if_else(pc.equal(sounds, ""), self.values, sounds)
        if part in ("first_word", "last_word"):
            return pc.replace_substring_regex(self.values, " .*" if part == "first_word" else ".* ", "")
        return self.values


def is_initial(texts: pa.Array) -> np.ndarray:
    is_single = pc.utf8_length(texts).to_numpy() == 1
    is_single[is_single] = ~text.matches(texts.filter(is_single), f"[\\x{{{o.FIRST_SYLLABLE:x}}}-\\x{{10ffff}}]")
    return is_single


def _distinct_texts(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    return distinct(pc.if_else(pc.equal(texts, ""), None, texts))


def _without_last_word(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, r" \S+$", "")
