"""§2.2: people who share all their values can only be told apart by guessing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc, gammaln

from linkcount.pipeline.theory import arguments

# !n / n!, the share of permutations that leave nothing in place. By the last entry it is 1/e to every digit.
_DERANGED = np.cumsum([(-1) ** n / math.factorial(n) for n in range(21)])


def log_probability_correct(namesakes: int, correct: ArrayLike) -> np.ndarray:
    """Eq. 3: the log chance that a random assignment among `namesakes` people gets exactly `correct` right."""
    arguments.at_least(1, namesakes=namesakes)
    right = np.asarray(correct)
    with np.errstate(divide="ignore"):
        deranged = np.log(_DERANGED[np.clip(namesakes - right, 0, len(_DERANGED) - 1)])
    return np.where((right >= 0) & (right <= namesakes), deranged - gammaln(np.abs(right) + 1), -np.inf)


def expected_correct(namesakes: int) -> float:
    """The mean of eq. 3, by summation. It is 1 for any number of namesakes."""
    right = np.arange(min(namesakes, 200) + 1)  # later terms underflow
    return float(right @ np.exp(log_probability_correct(namesakes, right)))


def expected_correct_bounds(namesakes: int) -> tuple[float, float]:
    """Remark 1: a lower and an upper bound on that mean."""
    arguments.at_least(1, namesakes=namesakes)
    lower = float(gammaincc(namesakes, 1))
    return lower, lower + math.exp((namesakes - 1) * math.log(2) - math.lgamma(namesakes))


@dataclass(frozen=True)
class Namesakes:
    """Sums over the distinct values of a list, where N_m records bear value m. Those of disjoint values add."""

    records: float = 0  # N
    distinct: float = 0  # M
    unique: float = 0  # values that one record bears
    squares: float = 0  # sum of N_m squared
    log_permutations: float = 0  # sum of log N_m!
    n_log_n: float = 0  # sum of N_m log N_m, the paper's H_Y

    @classmethod
    def of(cls, counts: ArrayLike) -> "Namesakes":
        sizes, values = np.unique(np.asarray(counts, np.int64), return_counts=True)
        arguments.at_least(0, counts=sizes.min(initial=0))
        sizes, values = sizes[sizes > 0], values[sizes > 0]
        return cls(
            records=int(values @ sizes),
            distinct=int(values.sum()),
            unique=int(values[sizes == 1].sum()),
            squares=float(values @ sizes.astype(float) ** 2),
            log_permutations=float(values @ gammaln(sizes + 1)),
            n_log_n=float(values @ (sizes * np.log(sizes))),
        )

    def __add__(self, other: "Namesakes") -> "Namesakes":
        return Namesakes(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def expected_correct_share(self) -> float:
        return self.distinct / self.records

    @property
    def log_probability_all_correct(self) -> float:
        return 0.0 - self.log_permutations

    def log_deviation_bound(self, tolerance: float) -> float:
        """Hoeffding's bound on the log chance that the share right is further than `tolerance` from its mean."""
        arguments.positive(tolerance=tolerance)
        return min(0.0, math.log(2) - 2 * (self.records * tolerance) ** 2 / self.squares)

    def summary(self, tolerance: float = 0.01) -> dict[str, float]:
        return {
            "records": self.records,
            "distinct": self.distinct,
            "sharing_share": 1 - self.unique / self.records,
            "expected_correct_share": self.expected_correct_share,
            "log_probability_all_correct": self.log_probability_all_correct,
            "n_log_n": self.n_log_n,
            "tolerance": tolerance,
            "log_deviation_bound": self.log_deviation_bound(tolerance),
        }
