"""The capture table: how many people are on each combination of lists."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np


def membership(history: np.ndarray, lists: int) -> np.ndarray:
    """One row of zeros and ones for each history, one column for each list."""
    return ((history[:, None] >> np.arange(lists)) & 1).astype(np.int8)


def all_histories(lists: int) -> np.ndarray:
    """Every history that can be observed, in the order of `Table.dense`."""
    return np.arange(1, 2**lists)


def terms_of_order(lists: int, order: int) -> list[int]:
    """Every set of `order` lists. A set of lists is spelled like a history: bit i stands for list i."""
    return [sum(1 << i for i in chosen) for chosen in combinations(range(lists), order)]


def term_name(term: int, lists: tuple[str, ...]) -> str:
    return "*".join(name for i, name in enumerate(lists) if term >> i & 1)


def term_columns(history: np.ndarray, terms: list[int]) -> np.ndarray:
    """Whether each history includes all the lists of each term. The term 0 is the intercept."""
    wanted = np.array(terms, dtype=np.int64)
    return ((history[:, None] & wanted) == wanted).astype(float)


@dataclass(frozen=True)
class Table:
    lists: tuple[str, ...]
    history: np.ndarray  # int[cells], distinct and ascending; bit i is set for people on lists[i]
    counts: np.ndarray  # float[cells]; not whole numbers once corrected for linkage error
    deviations: np.ndarray  # float[draws, cells]: how the counts might differ, given the doubt about the links

    @classmethod
    def of(
        cls, lists: tuple[str, ...], history: np.ndarray, counts: np.ndarray, deviations: np.ndarray | None = None
    ) -> "Table":
        """Adds up repeated histories."""
        rows = np.atleast_2d(counts) if deviations is None else np.vstack([counts, deviations])
        distinct, cell = np.unique(np.asarray(history, dtype=np.int64), return_inverse=True)
        sums = np.zeros((len(distinct), len(rows)))
        np.add.at(sums, cell, rows.T)
        # A copy, since a view would be laid out anew on its way to a worker, and its products then round otherwise.
        return cls(lists, distinct, np.maximum(sums[:, 0], 0), sums[:, 1:].T.copy())

    @property
    def seen(self) -> float:
        return float(self.counts.sum())

    @property
    def on(self) -> np.ndarray:
        return membership(self.history, len(self.lists))

    @property
    def sizes(self) -> np.ndarray:
        return self.counts @ self.on

    @property
    def shared(self) -> float:
        """The number of people on two lists or more."""
        return float(self.counts @ (np.bitwise_count(self.history) > 1))

    @property
    def overlaps(self) -> np.ndarray:
        """The number of people on both lists of each pair, as a square matrix."""
        on = self.on
        return (on.T * self.counts) @ on

    def dense(self) -> np.ndarray:
        counts = np.zeros(2 ** len(self.lists) - 1)
        counts[self.history - 1] = self.counts
        return counts

    def dense_deviations(self) -> np.ndarray:
        deviations = np.zeros((len(self.deviations), 2 ** len(self.lists) - 1))
        deviations[:, self.history - 1] = self.deviations
        return deviations

    def name(self, term: int) -> str:
        return term_name(term, self.lists)

    def with_counts(self, counts: np.ndarray) -> "Table":
        return replace(self, counts=np.maximum(counts, 0).astype(float), deviations=self.deviations[:0])

    def regroup(self, groups: list[list[int]]) -> "Table":
        """Pool each group of lists into one list, and leave out the lists that are in no group."""
        on = self.on
        history = sum(on[:, group].any(axis=1).astype(np.int64) << i for i, group in enumerate(groups))
        names = tuple("|".join(self.lists[i] for i in group) for group in groups)
        kept = np.flatnonzero(history)
        return Table.of(names, np.asarray(history)[kept], self.counts[kept], self.deviations[:, kept])

    def without_empty_lists(self) -> "Table":
        used = np.flatnonzero(self.sizes > 0).tolist()
        return self if len(used) == len(self.lists) else self.regroup([[i] for i in used])
