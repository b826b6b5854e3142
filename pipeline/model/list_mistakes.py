"""How the matches of each pair of lists depart from those of all lists together."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.model.mixture import MATCH, Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.shrinkage import shrink_counts
from linkcount.pipeline.model.topics import personal_field

_SCALINGS = 3


def learn_match_factors(
    structure: Structure, p: np.ndarray, pairs: np.ndarray, by_lists: np.ndarray, list_factor: np.ndarray
) -> None:
    """Fill in the matches' part of `list_factor`, from the pairs `by_lists[cell, list pair, (count, variance)]`.

    A pair of lists first gets one rate for all its mistakes, then one for each grade of each field, and then one for
    each level, as far as its counts clearly call for them. Within a list the pooled table stands: duplicates are
    few there beside the relatives, whom a table of their own would take in.
    """
    scheme = structure.scheme
    comparisons = scheme.comparisons
    mix = pairs[:, structure.side(MATCH)] + 1e-9
    mix /= mix.sum(axis=1, keepdims=True)
    tables = [_Table(structure, f, p, by_lists, mix) for f in range(len(comparisons))]
    slight, usually = np.sum([table.slight_mistakes() for table in tables], axis=0)
    overall = (slight + PRIORS.list_mistakes) / (usually + PRIORS.list_mistakes)
    first, second = scheme.list_pairs
    personal = personal_field(scheme)
    for f, table in enumerate(tables):
        wanted = table.usual * np.where(table.grades[:, None] == o.EQUAL, 1, overall)
        wanted *= table.total / wanted.sum(axis=0)
        is_free = (table.grades[:, None] != o.UNLIKE) | (f != personal)  # or relatives would pass for matches
        observed = np.where(is_free, table.observed, wanted)
        variance = np.where(is_free, table.variance, wanted)
        same_grade = table.grades[:, None] == table.grades
        by_grade = shrink_counts(same_grade @ observed, same_grade @ variance, same_grade @ wanted, 1.0)
        wanted *= (by_grade + 1e-3 * same_grade @ wanted) / (same_grade @ wanted)
        wanted = shrink_counts(observed, variance, wanted, 1.0) + 1e-3 * wanted
        factors = table.factors_for(wanted * table.pooled / table.unpooled)
        structure.table(list_factor, MATCH, f)[:, :, 1:] = np.where(first == second, 1, factors)


class _Table:
    """One field's matches, by [level but missing, list pair]."""

    def __init__(self, structure: Structure, f: int, p: np.ndarray, by_lists: np.ndarray, mix: np.ndarray) -> None:
        self.grades = structure.scheme.comparisons[f].grades[1:]
        levels = len(self.grades)
        sums = structure.table(by_lists, MATCH, f)[:, :, 1:].reshape(-1, levels, len(mix), 2)
        self.p = structure.table(p, MATCH, f)[:, :, 1:, structure.side(MATCH)].reshape(len(sums), levels, -1)
        self.contexts = (sums[..., 0].sum(axis=1) + 1e-9)[:, :, None] * mix  # [context, list pair, class]
        self.observed, self.variance = np.moveaxis(sums.sum(axis=0), -1, 0)
        self.total = self.contexts.sum(axis=(0, 2))
        # The pooled table has its own priors and bounds, so only the differences between lists are learnt here.
        expected = self._expected(np.ones_like(self.observed))
        self.pooled = expected.sum(axis=1, keepdims=True)
        self.unpooled = self.observed.sum(axis=1, keepdims=True) + 1e-3 * self.pooled
        self.usual = expected * self.unpooled / self.pooled

    def slight_mistakes(self) -> np.ndarray:
        """[(observed, usual), list pair]"""
        return np.array([self.observed, self.usual])[:, self.grades == o.ALIKE].sum(axis=1)

    def _expected(self, factors: np.ndarray) -> np.ndarray:
        scaled = self.contexts / np.einsum("xlc,lg->xgc", self.p, factors)
        return factors * np.einsum("xlc,xgc->lg", self.p, scaled)

    def factors_for(self, wanted: np.ndarray) -> np.ndarray:
        """By iterative proportional fitting."""
        factors = np.ones_like(wanted)
        for _ in range(_SCALINGS):
            factors *= wanted / self._expected(factors)
        return factors
