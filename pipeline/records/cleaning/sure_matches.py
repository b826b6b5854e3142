"""Pairs of records that are almost surely one person, found by exact agreement alone.

They show how two lists write the same fact, before any model has been fitted. A key is a few fields, and its pairs
are the records that have it once in each list. Two strangers are as likely to be in one list as in two, so the keys
that occur twice in one list say how many of those pairs are strangers.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.several import BAR
from linkcount.pipeline.records.cleaning.values import Values

LEAST_PAIRS = 20
_PLENTY = 300
_PRECISE = 0.9
_COMBINED = 7  # the most telling fields, of which every one, two or three are tried as a key
_SPARE_BITS = 5  # beyond those that tell a list's records apart, in a key whose precision cannot be counted

Key = tuple[int, ...]  # places among the fields


@dataclass(frozen=True)
class Hashed:
    """One field of one list."""

    hashes: np.ndarray  # for each row; 0 where missing

    @classmethod
    def of(cls, values: Values) -> "Hashed":
        """The words of a value may come in any order. Of several values, the first counts."""
        words = pc.split_pattern(pc.list_element(pc.split_pattern(values.distinct, BAR), 0), " ")
        hashes = text.hashes(words.flatten(), "")
        sums = np.add.reduceat(hashes, words.offsets.to_numpy()[:-1])
        return cls((sums * (values.filled & ~text.matches(values.distinct, r"^\|")))[values.index])

    @cached_property
    def share(self) -> float:
        return np.count_nonzero(self.hashes) / max(len(self.hashes), 1)

    @cached_property
    def bits(self) -> float:
        """How unlikely it is that two rows agree."""
        counts = np.unique(self.hashes[self.hashes != 0], return_counts=True)[1].astype(float)
        return float(np.log2((counts.sum() ** 2 + 1) / (counts @ (counts - 1) + 1)))


@dataclass(frozen=True)
class Pairs:
    left: np.ndarray  # rows, in an order that their content decides
    right: np.ndarray
    precision: float = 0.0  # the share that are not chance; 0 where that cannot be counted


@dataclass(frozen=True)
class _Counted:
    pairs: int
    chance: float
    shared: int  # keys that both lists have, however often

    @property
    def precision(self) -> float:
        excess = self.pairs - self.chance
        return excess / self.pairs if self.pairs >= LEAST_PAIRS and excess > 4 * np.sqrt(self.pairs) else 0.0

    @property
    def worth(self) -> float:
        return min(self.pairs, _PLENTY) * self.precision**3


class PairFinder:
    """Finds the sure matches of two lists, or within one if `right` is `left`.

    The lists have the same fields, of which the earlier make the key where the counts cannot choose one.
    """

    def __init__(self, left: Sequence[Hashed], right: Sequence[Hashed], can_count: bool = True) -> None:
        self.left = left
        self.right = right
        self.can_count = can_count and left is not right  # false if rows were chosen for their keys
        self.bits = [min(one.bits, other.bits) for one, other in zip(left, right, strict=True)]
        self.shares = [one.share * other.share for one, other in zip(left, right, strict=True)]
        self.needed = np.log2(max((len(one.hashes) for one in (*left, *right)), default=1))
        self._counted: dict[Key, _Counted] = {}
        self._keys: dict[frozenset[int], Key] = {}
        self._pairs: dict[Key, Pairs] = {}

    def pairs(self, without: Collection[int] = ()) -> Pairs:
        key = self.key(without)
        if key not in self._pairs:
            self._pairs[key] = self._find(key)
        return self._pairs[key]

    def key(self, without: Collection[int] = ()) -> Key:
        if (barred := frozenset(without)) not in self._keys:
            self._keys[barred] = self._choose(barred)
        return self._keys[barred]

    def _choose(self, without: frozenset[int]) -> Key:
        usable = [f for f in range(len(self.bits)) if f not in without and self.shares[f] and self.bits[f]]
        if self.can_count and (counted := self._best_counted(usable)):
            return counted
        # In one list, or where most people have several records, true pairs cannot be told from chance by counting.
        filled = [f for f in usable if self.shares[f] > 0.25 and self._count((f,)).shared >= LEAST_PAIRS / 4]
        key = self._shortest(filled, self.needed + _SPARE_BITS)
        return key if self._is_telling(key) else ()

    def _best_counted(self, usable: list[int]) -> Key:
        best: Key = ()
        barren: list[set[int]] = []
        for key in self._keys_to_try(sorted(usable, key=lambda f: -self.bits[f] * self.shares[f])):
            if not self._is_telling(key) or any(part <= set(key) for part in barren):
                continue
            counted = self._count(key)
            if counted.precision >= _PRECISE and counted.pairs >= _PLENTY:
                return key
            if counted.shared < LEAST_PAIRS or counted.precision >= _PRECISE:  # a further field only loses pairs
                barren.append(set(key))
            if counted.worth > (self._count(best).worth if best else 0):
                best = key
        return best

    def _is_telling(self, key: Key) -> bool:
        return bool(key) and sum(self.bits[f] for f in key) >= self.needed - 1

    def _keys_to_try(self, ranked: list[int]) -> Iterator[Key]:
        for size in (1, 2, 3):
            yield from combinations(ranked[:_COMBINED], size)
        for omitted in (None, *ranked[:_COMBINED]):
            yield self._shortest([f for f in ranked if f != omitted], self.needed + _SPARE_BITS)

    def _shortest(self, fields: list[int], bits: float) -> Key:
        """Return the first of the fields that are together so telling, or all of them."""
        return tuple(fields[: np.searchsorted(np.cumsum([self.bits[f] for f in fields]), bits) + 1])

    def _count(self, key: Key) -> _Counted:
        if key not in self._counted:
            sides = [_of_key(side, key) for side in (self.left, self.right)]
            marked = np.sort(np.concatenate([one[one != 0] << 1 | np.uint64(at) for at, one in enumerate(sides)]))
            starts = np.flatnonzero(np.diff(marked >> 1, prepend=np.uint64(0)))
            on_right = np.diff(np.append(0, np.cumsum(marked & 1, dtype=int))[np.append(starts, len(marked))])
            on_left = np.diff(starts, append=len(marked)) - on_right
            twice = [np.sum((one == 2) & (other == 0)) for one, other in ((on_left, on_right), (on_right, on_left))]
            self._counted[key] = _Counted(
                pairs=int(np.sum((on_left == 1) & (on_right == 1))),
                chance=2 * float(np.sqrt((twice[0] + 0.5) * (twice[1] + 0.5))),
                shared=int(np.sum(np.minimum(on_left, on_right) > (self.left is self.right))),
            )
        return self._counted[key]

    def _find(self, key: Key) -> Pairs:
        if not key:
            return Pairs(np.arange(0), np.arange(0))
        left = _of_key(self.left, key)
        if self.left is self.right:
            return Pairs(*repeats(left, content_of(self.left)))
        right = _of_key(self.right, key)
        if self.can_count and (precision := self._count(key).precision):
            return Pairs(*unique_pairs(left, right), precision)
        return Pairs(*unique_pairs(_first_only(left, self.left), _first_only(right, self.right)))


def combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Hash each row's hashes; 0 where one is missing."""
    first, *others = columns
    keys = first
    for column in others:
        keys = mix(keys, column) * ((keys != 0) & (column != 0))
    return keys


def content_of(fields: Iterable[Hashed]) -> np.ndarray:
    """Return a hash of each whole row, to choose among rows whatever their order in the file."""
    return np.add.reduce([field.hashes for field in fields])


def unique_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows, on each side, of the keys that occur once on both."""
    sides = []
    for keys in (left, right):
        order = np.argsort(keys)
        ordered = keys[order]
        is_first = np.diff(ordered, prepend=np.uint64(0)) != 0
        is_once = is_first & np.append(is_first[1:], True)
        sides.append((ordered[is_once], order[is_once]))
    _, on_left, on_right = np.intersect1d(sides[0][0], sides[1][0], assume_unique=True, return_indices=True)
    return sides[0][1][on_left], sides[1][1][on_right]


def repeats(keys: np.ndarray, content: np.ndarray, every: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return two rows for each key that repeats or, with `every`, each of its rows with the next."""
    ordered = np.sort(keys[keys != 0])
    rows = np.flatnonzero(pc.is_in(keys, pa.array(ordered[1:][ordered[1:] == ordered[:-1]])))
    rows = rows[np.lexsort((content[rows], keys[rows]))]
    has_next = keys[rows[1:]] == keys[rows[:-1]]
    at = np.flatnonzero(has_next & (every | ~np.append(False, has_next)[:-1]))
    return rows[at], rows[at + 1]


def _of_key(fields: Sequence[Hashed], key: Key) -> np.ndarray:
    return combined(fields[f].hashes for f in key)


def _first_only(keys: np.ndarray, fields: Sequence[Hashed]) -> np.ndarray:
    keys = keys.copy()
    keys[repeats(keys, content_of(fields), every=True)[1]] = 0
    return keys
