"""Turn prepared records into packed rows and blocking keys. The work is done on each field's distinct values."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison import row_kernel
from linkcount.pipeline.comparison.aliases import nickname_notes, sound_notes, sounds_of
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.comparison.values import bytes_of, distinct, hash_texts
from linkcount.pipeline.core.storage import Folder

_DATE_PARTS = {"year": (0, 4), "month": (4, 6), "day": (6, 8)}


class Placeholders(NamedTuple):
    """Hashes of one field's values that stand for "unknown"."""

    always: np.ndarray
    in_company: np.ndarray  # only in a record that has another placeholder


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`keys` are sorted, from 0 on, and the value of key 0 serves for all that are not there."""
    at = np.searchsorted(keys, wanted, side="right") - 1
    return values[np.where(keys[at] == wanted, at, 0)]


@dataclass(frozen=True)
class Frequencies:
    """The values of one field that the sample found common. The other names are banded by their words."""

    hashes: np.ndarray  # see `look_up`
    bands: np.ndarray  # 0 for a value that is not common
    words: np.ndarray  # hashes, likewise
    log_shares: np.ndarray  # of the records that have each word
    cuts: np.ndarray  # between the lowest bands, on the sum of those over a name's words
    placeholders: Placeholders

    def band_of(self, column: "Column") -> np.ndarray:
        bands = look_up(self.hashes, self.bands, column.hashes)
        if not len(self.cuts):
            return bands
        return np.where(bands, bands, np.searchsorted(self.cuts, column.sum_over_words(self.words, self.log_shares)))


def write_frequencies(folder: Folder, fields: list[Frequencies]) -> None:
    for number, known in enumerate(fields):
        arrays = vars(known).copy()
        folder.write_arrays(f"frequencies/{number}.npz", arrays.pop("placeholders")._asdict() | arrays)


def read_frequencies(folder: Folder, scheme: Scheme) -> list[Frequencies]:
    stored = [folder.read_arrays(f"frequencies/{number}.npz") for number in range(len(scheme.fields))]
    return [Frequencies(placeholders=Placeholders(*map(own.pop, Placeholders._fields)), **own) for own in stored]


@dataclass(frozen=True)
class Column:
    """One field of some records: its distinct values, the last of them empty, and each record's index among them."""

    kind: str
    values: pa.Array
    index: np.ndarray

    @staticmethod
    def of(table: pa.Table, field: str, kind: str) -> "Column":
        values, index = distinct(table[f"field:{field}"])
        return Column(kind, pc.utf8_slice_codeunits(values, 0, row_kernel.LONGEST), index)

    def counts(self, records: np.ndarray | slice = slice(None)) -> np.ndarray:
        """How many of the records hold each value but the empty one."""
        return np.bincount(self.index[records], minlength=len(self.values))[:-1]

    def holds(self, hashes: np.ndarray) -> np.ndarray:
        return np.isin(self.hashes, hashes)[self.index]

    def blanked(self, records: np.ndarray) -> "Column":
        return Column(self.kind, self.values, np.where(records, len(self.values) - 1, self.index))

    @cached_property
    def hashes(self) -> np.ndarray:
        return hash_texts(self.values)

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values of a number or date field, with 0 for the empty one."""
        lows = pc.replace_substring_regex(self.values[:-1], r"\.\..*", "")  # of ranges
        return np.append(lows.cast(pa.float64()).to_numpy(), 0.0)

    @cached_property
    def dates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        digits = self.numbers.astype(np.uint32)
        return digits // 10000, digits // 100 % 100, digits % 100

    @cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each word of each value, and the value that it belongs to."""
        words = pc.split_pattern(self.values, " ")
        return hash_texts(words.flatten()), pc.list_parent_indices(words).to_numpy()

    def sum_over_words(self, words: np.ndarray, worth: np.ndarray) -> np.ndarray:
        """For each value; see `look_up`."""
        return np.bincount(self.words[1], look_up(words, worth, self.words[0]), len(self.values))

    def vague_bands(self) -> np.ndarray:
        """The band of each value that says only part of the truth, and 0 for the others."""
        if self.kind == "date":
            return np.array([0, o.ONE_PART, o.TWO_PARTS, 0])[sum((part > 0).astype(int) for part in self.dates)]
        if o.COMPARATORS[self.kind].code == o.NAME:
            is_initial = pc.match_substring_regex(self.values, f"^[^\\x{{{o.FIRST_SYLLABLE:x}}}-\\x{{10ffff}}]$")
            return is_initial.to_numpy(zero_copy_only=False) * o.ONE_PART
        return np.zeros(len(self.values), int)

    def key(self, part: str) -> np.ndarray:
        """A hash of that part of each record's value ("" for all of it), and 0 where it is missing."""
        return (hash_texts(self.parts(part)) if part else self.hashes)[self.index]

    def parts(self, part: str) -> pa.Array:
        """That part of each distinct value ("" for all of it)."""
        if not part:
            return self.values
        if part in _DATE_PARTS:
            return pc.utf8_ltrim(pc.utf8_slice_codeunits(self.values, *_DATE_PARTS[part]), "0")
        if part == "initial":
            return pc.utf8_slice_codeunits(self.values, 0, 1)
        if part == "phonetic":
            sounds = sounds_of(self.values)
            return pc.if_else(pc.equal(sounds, ""), self.values, sounds)
        return pc.replace_substring_regex(self.values, " .*" if part == "first_word" else ".* ", "")


def without_placeholders(columns: list[Column], placeholders: list[Placeholders]) -> list[Column]:
    if not any(len(always) for always, _ in placeholders):
        return columns
    fields = list(zip(columns, placeholders, strict=True))
    has_one = np.any([column.holds(always) for column, (always, _) in fields], axis=0)
    return [column.blanked(has_one & column.holds(np.concatenate(hashes))) for column, hashes in fields]


def read_columns(table: pa.Table, scheme: Scheme, frequencies: list[Frequencies]) -> list[Column]:
    columns = [Column.of(table, comparison.field, comparison.kind) for comparison in scheme.comparisons]
    return without_placeholders(columns, [known.placeholders for known in frequencies])


def _contents(column: Column, comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """The length of each distinct value in a row, and their bytes."""
    if comparison.comparator == o.DATE:
        year, month, day = column.dates
        fixed = (year << 16 | month << 8 | day).astype("<u4")
    elif comparison.comparator == o.NUMBER:
        fixed = column.numbers.astype("<f8")
    else:
        offsets, data = bytes_of(column.values)
        return np.diff(offsets), data[offsets[0] : offsets[-1]]
    return np.append(np.full(len(fixed) - 1, fixed.itemsize), 0), fixed[:-1].view(np.uint8)


def _notes(column: Column, comparison: Comparison, frequencies: Frequencies) -> np.ndarray:
    notes = np.maximum(frequencies.band_of(column), column.vague_bands()).astype(np.uint64)
    if comparison.comparator == o.NAME:
        notes |= sound_notes(column.values) << np.uint64(8)
        if comparison.kind == "given_name":
            notes |= nickname_notes(column.values) << np.uint64(24)
    return notes


def pack_rows(columns: list[Column], source: np.ndarray, scheme: Scheme, frequencies: list[Frequencies]) -> pa.Array:
    """`source` is the number of each record's list."""
    lengths, data = zip(*map(_contents, columns, scheme.comparisons), strict=True)
    notes = np.concatenate(list(map(_notes, columns, scheme.comparisons, frequencies)))
    firsts = np.cumsum([0, *map(len, lengths)])
    value_of = np.array(
        [column.index + np.int32(first) for column, first in zip(columns, firsts, strict=False)], np.int32
    )
    offsets = np.concatenate([[0], np.concatenate(lengths).cumsum()])
    ends, rows = row_kernel.pack(
        source.astype(np.uint8), value_of, offsets, np.concatenate(data), notes, scheme.plan.note_bytes
    )
    return pa.Array.from_buffers(pa.large_binary(), len(source), [None, pa.py_buffer(ends), pa.py_buffer(rows)])
