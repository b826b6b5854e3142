"""Which strata the unseen matches belong to.

A stratum whose links have more blanks, more mistakes or commoner values than the rest also has more matches that are
too poor to be seen. The model's matches are tilted until those that can be seen look like the stratum's links, and the
tilted model then says how many lie hidden for each one seen.
"""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.tails import DrawnMatches

FLAWS = 4
_NEWTON_STEPS = 10
_STRATA_AT_ONCE = 1000


def flaws_of(patterns: np.ndarray, scheme: Scheme) -> np.ndarray:
    """[pattern, flaw]: its blanks, its gross and its slight mistakes, and how common its equal values are."""
    total = np.zeros((len(patterns), FLAWS), np.float32)
    for f, comparison in enumerate(scheme.comparisons):
        is_equal = comparison.grades == o.EQUAL
        share, chance = np.array([[level.m, level.u] for level in comparison.levels])[is_equal].T
        log_frequency = np.log(chance / share)
        by_level = np.zeros((len(is_equal), FLAWS), np.float32)
        by_level[:, :-1] = comparison.grades[:, None] == [o.BLANK, o.UNLIKE, o.ALIKE]
        by_level[is_equal, -1] = log_frequency - np.average(log_frequency, weights=share)
        total += by_level.take(patterns[:, 1 + f], axis=0)
    return total


@dataclass(frozen=True)
class Visibility:
    """The model's matches, by their flaws."""

    flaws: np.ndarray  # [row, flaw]
    seen: np.ndarray  # [row]: the expected matches among the kept links
    unseen: np.ndarray  # [row]: and outside them

    @staticmethod
    def of(model: Model, drawn: DrawnMatches, least_weight: np.ndarray) -> "Visibility":
        """Links are kept from the `least_weight` of their pair of lists upwards."""
        is_kept = model.classify(drawn.patterns)[0] >= least_weight[drawn.patterns[:, 0]]
        seen = drawn.matches * is_kept * (1 - drawn.unoffered)
        unseen = drawn.matches - seen
        rows, row = np.unique(flaws_of(drawn.patterns, model.structure.scheme).round(), axis=0, return_inverse=True)
        return Visibility(rows.astype(float), np.bincount(row, seen) + 1e-12, np.bincount(row, unseen) + 1e-12)

    def odds_of_unseen(self, links: np.ndarray, flaws: np.ndarray) -> np.ndarray:
        """For each stratum, from the matches expected among its `links`, and the sums of their `flaws`."""
        excess = flaws - links[:, None] * flaws.sum(axis=0) / (links.sum() + 1e-9)
        parts = [slice(first, first + _STRATA_AT_ONCE) for first in range(0, max(len(links), 1), _STRATA_AT_ONCE)]
        return np.concatenate([self._tilted_odds(links[part], excess[part]) for part in parts])

    def _tilted_odds(self, links: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """At the tilt's posterior mode. `excess` is what each stratum's flaws add up to beyond the usual."""
        flaws = self.flaws - np.average(self.flaws, axis=0, weights=self.seen)
        products = flaws[:, :, None] * flaws[:, None]
        tilt = np.zeros_like(excess)
        for _ in range(_NEWTON_STEPS):
            shares = self.seen * np.exp(tilt @ flaws.T)
            shares /= shares.sum(axis=1, keepdims=True)
            mean = shares @ flaws
            covariance = np.tensordot(shares, products, 1) - mean[:, :, None] * mean[:, None]
            gradient = excess - links[:, None] * mean - tilt / PRIORS.stratum_tilt**2
            curvature = links[:, None, None] * covariance + np.eye(FLAWS) / PRIORS.stratum_tilt**2
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            tilt += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / PRIORS.stratum_tilt, 1)
        factor = np.exp(tilt @ flaws.T)
        return factor @ self.unseen / (factor @ self.seen)
