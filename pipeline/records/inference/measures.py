"""How far two columns go together in some pairs of rows, beyond what they do in pairs of strangers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkcount.pipeline.records.cleaning.labels import says_nothing
from linkcount.pipeline.records.cleaning.locations import angles
from linkcount.pipeline.records.cleaning.numbers import bounds
from linkcount.pipeline.records.cleaning.several import BAR
from linkcount.pipeline.records.inference.candidate import Candidate, as_keys

MOST_PAIRS = 2_000
RARE = 0.02  # values that strangers share so seldom cannot agree by a mere likeness of two facts
_SHIFTS = 5  # each row is also set beside the other side of so many later pairs, who are strangers
_PAIRS_PER_LABEL = 4  # with fewer, two facts of one household would pass for two codings of one
_NEAR = 0.1  # two places are near if they are this share of the usual distance apart

Test = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Excess:
    """Cohen's kappa: 0 for what strangers do, and 1 if every pair passes a test."""

    kappa: float
    chance: float
    pairs: int

    @classmethod
    def of(cls, test: Test, mine: np.ndarray, theirs: np.ndarray) -> "Excess":
        chance = np.mean([test(mine, np.roll(theirs, shift, axis=0)) for shift in range(1, _SHIFTS + 1)])
        return cls(float((np.mean(test(mine, theirs)) - chance) / max(1 - chance, 0.01)), float(chance), len(mine))

    @property
    def error(self) -> float:
        """The standard error, if the columns are unrelated."""
        return float(np.sqrt((self.chance + 1 / self.pairs) / max(1 - self.chance, 0.01) / self.pairs))


class Paired:
    """Two columns, in the pairs that have a value in both."""

    def __init__(self, one: Candidate, other: Candidate, left: np.ndarray, right: np.ndarray) -> None:
        both = np.flatnonzero((one.hashes[left] != 0) & (other.hashes[right] != 0))[:MOST_PAIRS]
        self.sides = ((one, left[both]), (other, right[both]))
        self.kinds = {one.kind, other.kind}
        self.count = len(both)

    @cached_property
    def same(self) -> Excess:
        """The two are the same value, in the sense that their kind gives that."""
        if self.kinds == {"location"}:
            mine, theirs = (angles(column.values.distinct.take(at)) for column, at in self._places)
            usual = np.median(_distance(mine, np.roll(theirs, 1, axis=0)))
            return Excess.of(lambda a, b: _distance(a, b) <= _NEAR * usual, mine, theirs)
        if self.kinds == {"number"}:
            return Excess.of(lambda a, b: (a[:, 0] <= b[:, 1]) & (b[:, 0] <= a[:, 1]), *self._ranges)
        if self.kinds == {"date"}:
            return Excess.of(_fit_as_dates, *self.middles)
        if any(column.has_several for column, _ in self.sides):
            return Excess.of(_share_one, *self._sets(_each_value))
        (one, left), (other, right) = self.sides
        keys = as_keys(one, other)
        return Excess.of(np.equal, keys[0].hashes[left], keys[1].hashes[right])

    @cached_property
    def coded(self) -> float:
        """Each column's label tells the other's: the root of Goodman and Kruskal's lesser tau, like a kappa."""
        if not self.has_labels:
            return 0.0
        mine, theirs = self._labels
        table = np.zeros((mine.max() + 1, theirs.max() + 1), int)
        np.add.at(table, (mine, theirs), 1)
        known = table[np.ix_(~says_nothing(table), ~says_nothing(table.T))]
        return float(np.sqrt(min(_tau(known), _tau(known.T))))

    @property
    def has_labels(self) -> bool:
        """Whether the values repeat often enough to show a coding."""
        return _PAIRS_PER_LABEL * (1 + max(labels.max() for labels in self._labels)) <= self.count

    @cached_property
    def _labels(self) -> list[np.ndarray]:
        return [np.unique(hashes, return_inverse=True)[1] for hashes in self._hashes]

    @property
    def alike(self) -> float:
        """The two have something in common, as a person's address or age has from one year to another."""
        if self.same.kappa > 0.5:
            return self.same.kappa
        found = [self.same.kappa, self.coded]
        if self.kinds == {"number"} or self.kinds == {"date"}:
            found.append(self.correlation)
        elif not self.kinds & {"category", "location"}:
            found.append(Excess.of(_share_half, *self._sets(_bigrams)).kappa)
        return max(found)

    @cached_property
    def correlation(self) -> float:
        """Of ranks."""
        mine, theirs = (np.searchsorted(np.sort(middle), middle) for middle in self.middles)
        return float(np.corrcoef(mine, theirs)[0, 1]) if mine.any() and theirs.any() else 0.0

    @property
    def middles(self) -> list[np.ndarray]:
        """Each side's numbers."""
        return [ends.mean(axis=1) for ends in self._ranges]

    @property
    def texts(self) -> list[list[str]]:
        return [column.values.distinct.take(at).to_pylist() for column, at in self._places]

    @property
    def _hashes(self) -> list[np.ndarray]:
        return [column.hashes[rows] for column, rows in self.sides]

    @property
    def _places(self) -> list[tuple[Candidate, np.ndarray]]:
        return [(column, column.values.index[rows]) for column, rows in self.sides]

    @cached_property
    def _ranges(self) -> list[np.ndarray]:
        return [np.column_stack(bounds(column.values.distinct.take(at))) for column, at in self._places]

    def _sets(self, parts: Callable[[str], set[str]]) -> list[np.ndarray]:
        return [np.array([parts(cell) for cell in side]) for side in self.texts]


def _each_value(cell: str) -> set[str]:
    return {value.lstrip("0") for value in cell.split(BAR)}


def _bigrams(cell: str) -> set[str]:
    return {cell[at : at + 2] for at in range(max(len(cell) - 1, 1))}


def _share_one(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (mine & theirs).astype(bool)


def _share_half(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.array(
        [2 * len(one & other) >= min(len(one), len(other)) for one, other in zip(mine, theirs, strict=True)]
    )


def _fit_as_dates(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A bare year fits every day of that year."""
    has_bare_year = (mine % 10_000 == 0) | (theirs % 10_000 == 0)
    return np.where(has_bare_year, mine // 10_000 == theirs // 10_000, mine == theirs)


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.norm(a - b, axis=1)


def _tau(table: np.ndarray) -> float:
    """How much oftener two pairs of one row have one column than any two do, as a share of the most possible."""
    rows = table.sum(axis=1)
    columns = table.sum(axis=0)
    if np.count_nonzero(columns) < 2 or rows.max() < 2:
        return 0.0
    within = (table * (table - 1)).sum(axis=1)[rows > 1] / (rows[rows > 1] - 1)
    blind = columns @ (columns - 1) / (columns.sum() * (columns.sum() - 1))
    return float(max(within.sum() / rows[rows > 1].sum() - blind, 0) / (1 - blind))
