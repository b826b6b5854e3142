"""Cut whole names into a given and a family name, as the records that have their parts suggest.

Each name is cut by itself. Its words' odds of being family names are weighed with its list's habits, which are
learnt: which part comes first, and how many words the family name has.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.names.reading import family_first
from linkcount.pipeline.records.names.tidy import SYLLABLE
from linkcount.pipeline.records.names.words import Words

_MOST_WORDS = 8  # those after them go with the eighth
_LONGEST_PART = 14  # letters before the cut, in a name without a space
_ROUNDS = 12
_MOST_LEARNT_FROM = 10_000  # names of one list
_LEAST_TITLED = 15  # names; and the word must start this many times more of them than its use elsewhere explains
_WORDS = np.arange(_MOST_WORDS + 1)


@dataclass(frozen=True)
class KnownParts:
    """How often each word is part of a given name, and of a family name."""

    words: pa.Array
    counts: np.ndarray  # [word, 2], and a last row of zeros for any other word
    names: int
    other_part: float = 0.0  # how often a part that no record shows counts as seen, in a name without spaces

    @staticmethod
    def of(given: pa.Array, family: pa.Array) -> "KnownParts":
        sides = [Words.of(names.filter(text.lengths(names) > 0)).texts for names in (given, family)]
        coded = pa.concat_arrays(sides).dictionary_encode()
        by_side = np.split(coded.indices.to_numpy(), [len(sides[0])])
        counts = np.column_stack([np.bincount(side, minlength=len(coded.dictionary) + 1) for side in by_side])
        return KnownParts(coded.dictionary, counts, int(np.count_nonzero(text.lengths(family))))

    def beside(self, names: pa.Array) -> "KnownParts":
        """In a list that writes no spaces, one known part is enough to part a name."""
        is_unspaced = 2 * text.matches(names, " ").sum() < np.count_nonzero(text.lengths(names))
        return replace(self, other_part=0.01 * is_unspaced)

    def held(self, words: pa.Array) -> np.ndarray:
        return self.counts[pc.index_in(words, self.words).fill_null(-1).to_numpy()]

    def log_odds(self, words: pa.Array) -> np.ndarray:
        """Of being a family name. A new word leans to the part that has the more kinds of word."""
        kinds = np.count_nonzero(self.counts, axis=0) + 1
        shares = (self.held(words) + 0.5 * kinds / kinds.sum()) / (self.counts.sum(axis=0) + 1)
        return np.log(shares[:, 1] / shares[:, 0])

    def parted(self, names: pa.Array) -> pa.Array:
        """Put a space into each name that has none, where that leaves known parts."""
        is_one_word = ~text.matches(names, " |^$")
        is_one_word[is_one_word] = self.held(names.filter(is_one_word)).sum(axis=1) == 0
        return family_first(text.changed(names, is_one_word, self._parted))

    def _parted(self, names: pa.Array) -> pa.Array:
        is_syllabic = text.matches(names, f"^{SYLLABLE}")
        best = np.zeros(len(names))
        parted = names
        for cut in range(1, _LONGEST_PART):
            head = pc.utf8_slice_codeunits(names, 0, cut)
            tail = pc.utf8_slice_codeunits(names, cut)
            first, last = self.held(head), self.held(tail)
            either_order = ((first + self.other_part) * (last[:, ::-1] + self.other_part)).max(axis=1)
            either_order *= (cut > 2) & (text.lengths(tail) > 2) & (first.any(axis=1) | last.any(axis=1))
            is_syllable = text.matches(tail, rf"^(?:{SYLLABLE}|\p{{Hiragana}}|\p{{Katakana}})")
            score = np.where(is_syllabic, first[:, 1] * (last[:, 0] + 0.01) * is_syllable, either_order)
            parted = pc.if_else(score > best, pc.binary_join_element_wise(head, tail, " "), parted)
            best = np.maximum(best, score)
        return parted


@dataclass(frozen=True)
class Cutter:
    """For one list."""

    known: KnownParts
    titles: list[str]  # that no vocabulary holds
    orders: np.ndarray  # the shares of names that have the family name last, and first
    sizes: np.ndarray  # [words of a name, words of its family name]: shares

    @staticmethod
    def learn(known: KnownParts, names: pa.Array) -> "Cutter":
        names = names.filter(text.lengths(names) > 0)[:_MOST_LEARNT_FROM]
        length, size = np.meshgrid(_WORDS, _WORDS, indexing="ij")
        prior = np.where(size > length, 0, np.where((size == 0) | (size == length), 0.01, 0.25 ** (size - 1.0)))
        prior /= prior.sum(axis=1, keepdims=True)
        cutter = Cutter(known, _titles(known, names), np.array([0.7, 0.3]), prior)
        lengths, evidence = cutter._evidence(cutter._words(names))
        for _ in range(_ROUNDS):
            chances = cutter._chances(lengths, evidence)
            orders = chances[lengths > 1].sum(axis=(0, 2)) + np.array([1, 0.1])
            sizes = 2 * prior
            np.add.at(sizes, lengths, chances.sum(axis=1))
            cutter = Cutter(known, cutter.titles, orders / orders.sum(), sizes / sizes.sum(axis=1, keepdims=True))
        return cutter

    def _words(self, names: pa.Array) -> Words:
        words = Words.of(names)
        is_title = words.leading(text.among(words.texts, self.titles))
        return Words.of(words.joined(~is_title | (words.count(~is_title) == 0))) if is_title.any() else words

    def _evidence(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """Returns each name's words, and [name, order, size]: the log odds of the words that would be the family's."""
        lengths = np.minimum(np.diff(words.starts), _MOST_WORDS)
        sums = np.zeros((len(lengths), _MOST_WORDS + 1), np.float32)
        is_counted = words.place < _MOST_WORDS
        sums[words.name[is_counted], words.place[is_counted] + 1] = self.known.log_odds(words.texts)[is_counted]
        first = sums.cumsum(axis=1)
        last = first[:, -1:] - np.take_along_axis(first, np.maximum(lengths[:, None] - _WORDS, 0), axis=1)
        return lengths, np.stack([last, first], axis=1)

    def _chances(self, lengths: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        chances = np.exp(evidence.clip(-80, 80)) * self.orders[:, None] * self.sizes[lengths][:, None]
        return chances / chances.sum(axis=(1, 2), keepdims=True)

    def cut(self, names: pa.Array) -> tuple[pa.Array, pa.Array]:
        """Return the given and the family names."""
        words = self._words(names)
        lengths, evidence = self._evidence(words)
        best = self._chances(lengths, evidence).reshape(len(names), -1).argmax(axis=1)
        is_first, size = np.divmod(best[words.name], len(_WORDS))
        place = np.minimum(words.place, _MOST_WORDS - 1)
        is_family = np.where(is_first, place < size, place >= lengths[words.name] - size)
        return words.joined(~is_family), words.joined(is_family)


def _titles(known: KnownParts, names: pa.Array) -> list[str]:
    """The words that start many of the longer names, though the records that have their parts hardly know them."""
    words = Words.of(names)
    is_long = np.diff(words.starts) > 2
    leading = pc.value_counts(words.texts.take(words.starts[:-1][is_long]))
    texts = leading.field("values")
    expected = (known.held(texts).sum(axis=1) + 1) * len(names) / (known.names + 1)
    is_title = leading.field("counts").to_numpy() >= _LEAST_TITLED * np.maximum(expected, 1)
    return texts.filter(is_title & (text.lengths(texts) > 1)).to_pylist()
