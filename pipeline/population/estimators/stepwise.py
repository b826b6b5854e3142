"""Chan, Silverman and Vincent's forward choice of dependent pairs, for many sparse tables at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaincc

from linkcount.pipeline.population.estimators.poisson import Fit, fit_poisson
from linkcount.pipeline.population.estimators.table import all_histories, term_columns, terms_of_order

# A coefficient that is infinite or undetermined has next to no information: Newton's method leaves under 1e-8, while
# a single person gives about 1.
NO_INFORMATION = 1e-4


class PairModels:
    """Main effects and chosen pairs. A chosen pair that shares nobody takes its histories out of the table."""

    def __init__(self, lists: int) -> None:
        self.pairs = terms_of_order(lists, 2)
        self.main = 1 + lists
        self.design = term_columns(all_histories(lists), [0, *terms_of_order(lists, 1), *self.pairs])
        self.both = self.design[:, self.main :]

    def _restrict(self, counts: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the cells that each model keeps."""
        empty = counts @ self.design <= 0
        wanted = np.pad(chosen, ((0, 0), (self.main, 0)), constant_values=True)
        return wanted & ~empty, (wanted & empty) @ self.design.T == 0

    def fit(self, counts: np.ndarray, chosen: np.ndarray) -> tuple[Fit, np.ndarray]:
        """`counts` is [tables, cells], `chosen` [tables, pairs]. Also says which fits pass both checks."""
        columns, cells = self._restrict(counts, chosen)
        fit = fit_poisson(self.design, counts, precision=np.where(columns, 0, np.inf), exposure=cells)
        return fit, np.abs(np.diagonal(fit.covariance, 0, 1, 2)).max(axis=1) < 1 / NO_INFORMATION

    def check(self, counts: np.ndarray, chosen: np.ndarray) -> dict[str, bool]:
        """Whether one model's estimate exists, and whether it is identifiable."""
        (columns,), (cells,) = self._restrict(counts[None], chosen[None])
        rank = int(np.linalg.matrix_rank(self.design[cells][:, columns]))
        information = self.fit(counts[None], chosen[None])[0].information[0][columns][:, columns]
        informed = int((np.linalg.eigvalsh(information) > NO_INFORMATION).sum())
        return {"exists": informed == rank, "identifiable": rank == int(columns.sum())}


@dataclass(frozen=True)
class Choice:
    step: np.ndarray  # int[tables, pairs]: when each pair was added, counted from 1, or 0
    estimate: np.ndarray  # float[tables]; infinite where even the main effects give none


def choose_pairs(models: PairModels, counts: np.ndarray, threshold: float) -> Choice:
    """Add the pair whose overlap the fit explains worst, while its p-value is under the threshold."""
    step = np.zeros((len(counts), len(models.pairs)), dtype=np.int64)
    overlap = counts @ models.both
    fit, sound = models.fit(counts, step > 0)
    missed = np.where(sound, np.exp(fit.coefficients[:, 0].clip(max=100)), np.inf)
    p_value = _smaller_tail(overlap, fit.fitted @ models.both)
    while len(rows := np.flatnonzero(p_value.min(axis=1) < threshold)):
        pair = p_value[rows].argmin(axis=1)
        p_value[rows, pair] = np.inf  # tried: if it fails the checks, the next best has its turn
        trial = step[rows]
        trial[np.arange(len(rows)), pair] = trial.max(axis=1) + 1
        fit, sound = models.fit(counts[rows], trial > 0)
        taken = rows[sound]
        step[taken] = trial[sound]
        missed[taken] = np.exp(fit.coefficients[sound, 0])
        tails = _smaller_tail(overlap[taken], fit.fitted[sound] @ models.both)
        p_value[taken] = np.where(step[taken] > 0, np.inf, tails)
    return Choice(step, counts.sum(axis=1) + missed)


def _smaller_tail(observed: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of a Poisson distribution, the observed value included."""
    at_least = np.where(observed > 0, gammainc(np.maximum(observed, 1e-300), mean), 1)
    return np.minimum(gammaincc(observed + 1, mean), at_least)
