"""Counts of pairs by *key*, and how many of those between two lists are different people.

A key asks that each field be anything, at least alike, or equal, so the keys form an array with an axis of three for
each field. Two different people are no likelier to agree on a key when they are on two lists than when they are on
one, by the Cauchy-Schwarz inequality. The unlinked pairs within the lists thus bound the non-matches between them.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from linkcount.pipeline.checks.table import PairTable
from linkcount.pipeline.comparison.outcomes import UNLIKE

ANYTHING, ALIKE, EQUAL = range(3)


@dataclass(frozen=True)
class KeyCounts:
    """The pairs of one pair of lists that agree on each key."""

    table: PairTable
    list_pair: int

    @cached_property
    def all_pairs(self) -> float:
        return max(float(self.table.scheme.pairs()[self.list_pair]), 1.0)

    @cached_property
    def unlinked(self) -> np.ndarray:
        return np.maximum(self._by_key(self.table.unlinked), 0)

    @cached_property
    def variance(self) -> np.ndarray:
        """Of `unlinked`. Links that were counted exactly add nothing to it."""
        table = self.table
        return self._by_key(np.maximum(table.variance - table.linked * table.is_counted, 0))

    @cached_property
    def linked(self) -> np.ndarray:
        return self._by_key(self.table.linked)

    @property
    def links(self) -> float:
        return float(self.linked.flat[0])

    def key(self, terms: dict[int, int]) -> tuple[int, ...]:
        """The key that asks something of these fields, and nothing of the others."""
        return tuple(terms.get(f, ANYTHING) for f in range(len(self.table.fields)))

    def rate(self, terms: dict[int, int]) -> float:
        return self.unlinked[self.key(terms)] / self.all_pairs

    def _by_key(self, values: np.ndarray) -> np.ndarray:
        rows = self.table.list_pair == self.list_pair
        shape = (3,) * len(self.table.fields)
        strictest = np.maximum(self.table.grades[rows] - UNLIKE, ANYTHING)
        counts = np.bincount(np.ravel_multi_index(strictest.T, shape), values[rows], np.prod(shape)).reshape(shape)
        for axis in range(counts.ndim):  # a pair that meets a term meets the looser ones too
            terms = np.moveaxis(counts, axis, 0)
            terms[ALIKE] += terms[EQUAL]
            terms[ANYTHING] += terms[ALIKE]
        return counts


@dataclass(frozen=True)
class Between:
    """Two lists: the pairs between them, and those within each."""

    lists: tuple[int, int]
    counts: KeyCounts
    within: tuple[KeyCounts, KeyCounts]

    @cached_property
    def names(self) -> list[str]:
        return [self.counts.table.scheme.lists[source] for source in self.lists]

    @cached_property
    def records(self) -> list[int]:
        return [self.counts.table.scheme.records[source] for source in self.lists]

    @cached_property
    def non_matches(self) -> tuple[np.ndarray, np.ndarray]:
        """By key: at most so many of the pairs between the lists are different people, and that figure's variance."""
        scales = [self.counts.all_pairs / own.all_pairs * self._likeness_factor(own) for own in self.within]
        first, second = (own.unlinked * scale for own, scale in zip(self.within, scales, strict=True))
        variances = [own.variance * scale**2 for own, scale in zip(self.within, scales, strict=True)]
        return np.maximum(first, second), np.where(first > second, *variances)

    def _likeness_factor(self, own: KeyCounts) -> np.ndarray:
        """The inequality holds for equal values only. An initial on one list is alike to many names on the other."""
        factors = []
        for f in range(len(own.table.fields)):
            within = max(other.rate({f: ALIKE}) for other in self.within)
            ratio = self.counts.rate({f: ALIKE}) / (own.rate({f: ALIKE}) or within or 1)
            factors.append([1.0, max(ratio, 1.0), 1.0])
        return outer_product(factors)


def outer_product(factors: list[list[float]]) -> np.ndarray:
    """By key, from each field's factor for each of its three terms."""
    return reduce(np.multiply.outer, map(np.array, factors))


def between_lists(table: PairTable) -> list[Between]:
    first, second = table.scheme.list_pairs
    within = [KeyCounts(table, list_pair) for list_pair in np.flatnonzero(first == second).tolist()]
    return [
        Between((a, b), KeyCounts(table, list_pair), (within[a], within[b]))
        for list_pair, (a, b) in enumerate(zip(first.tolist(), second.tolist(), strict=True))
        if a != b
    ]
