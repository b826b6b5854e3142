"""What a stratified sample says about the number of pairs that are in error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

Z = 1.959964  # of a 95% interval
_GRID = 2000


@dataclass(frozen=True)
class Errors:
    """By stratum. Each stratum has some answers."""

    pairs: np.ndarray  # in the run
    answered: np.ndarray
    errors: np.ndarray  # among the answers

    @property
    def estimate(self) -> float:
        return float(self.pairs @ (self.errors / self.answered))

    @property
    def _effective(self) -> np.ndarray:
        """The size of an equally precise sample with replacement."""
        return self.answered / np.maximum(1 - self.answered / self.pairs, 1e-6)

    def interval(self) -> tuple[float, float]:
        """The score interval: the totals that lie within Z standard errors of the estimate, each by its own error.

        For one stratum this is Wilson's interval. That is too high after one or two errors, so the totals below the
        estimate that the likelihood ratio allows are taken in too.
        """
        totals = np.append([0, self.estimate], np.geomspace(0.01, max(self.pairs.sum(), 0.01), _GRID))
        shares = self._shares(totals)
        variance = (shares * (1 - shares)) @ (self.pairs**2 / self._effective)
        is_near = (totals - self.estimate) ** 2 <= Z**2 * variance + 1e-9
        is_likely = (totals < self.estimate) & (self._log_likelihood(shares) >= -(Z**2) / 2)
        inside = totals[is_near | is_likely]
        return float(inside.min()), float(inside.max())

    def log_likelihood(self, totals: np.ndarray) -> np.ndarray:
        """The profile likelihood of each total, relative to the estimate's."""
        return self._log_likelihood(self._shares(totals))

    def _log_likelihood(self, shares: np.ndarray) -> np.ndarray:
        seen = self.errors / self.answered
        shares = np.clip(shares, 1e-12, 1 - 1e-12)
        return -(rel_entr(seen, shares) + rel_entr(1 - seen, 1 - shares)) @ self._effective

    def _shares(self, totals: np.ndarray) -> np.ndarray:
        """[total, stratum]: the likeliest shares of errors that add up to each total.

        Given the Lagrange multiplier of that constraint, each share solves a quadratic. Bisection finds the multiplier.
        """
        seen = self.errors / self.answered
        weight = self.pairs / self._effective
        low = np.full((len(totals), 1), -50.0)
        high = -low
        for _ in range(60):
            middle = (low + high) / 2
            pull = np.sinh(middle) * weight / weight.max(initial=1e-9) + 1e-300
            root = np.sqrt(np.maximum((1 + pull) ** 2 - 4 * pull * seen, 0))
            # The same root in two forms, of which one is always free of cancellation.
            shares = np.where(pull > -1, 2 * seen / np.maximum(1 + pull + root, 1e-300), (1 + pull - root) / (2 * pull))
            is_high = (shares @ self.pairs > totals)[:, None]
            low = np.where(is_high, middle, low)
            high = np.where(is_high, high, middle)
        return np.clip(shares, 0, 1)


@dataclass(frozen=True)
class Evidence:
    """A pair that reviewers were unsure of, or disagree on, may or may not be an error."""

    pairs: np.ndarray
    errors: np.ndarray
    sound: np.ndarray
    unsure: np.ndarray

    def _if(self, share_of_unsure: float | np.ndarray) -> Errors:
        return Errors(self.pairs, self.errors + self.sound + self.unsure, self.errors + share_of_unsure * self.unsure)

    @property
    def estimate(self) -> float:
        """The unsure pairs count as half an error each."""
        return self._if(0.5).estimate

    def interval(self) -> tuple[float, float]:
        return self._if(0).interval()[0], self._if(1).interval()[1]

    def log_likelihood(self, totals: np.ndarray, out_of_reach: float = 0) -> np.ndarray:
        """Of totals that include up to `out_of_reach` errors which the sample could not have shown."""
        least = self._if(0)
        most = self._if(1)
        below = least.log_likelihood(np.minimum(totals, least.estimate))
        return below + most.log_likelihood(np.maximum(totals - out_of_reach, most.estimate))
