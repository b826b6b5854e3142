"""Ways in which people may differ in how easily they are found, as columns in k, the number of lists they are on."""

from collections.abc import Callable

import numpy as np

from linkcount.pipeline.core.odds import log_odds

SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "poisson": lambda k: 2.0**k - 1,
    "darroch": lambda k: k**2 / 2,
    "gamma": lambda k: np.log(3.5 / (3.5 + k)),
}
_NODES = np.linspace(-6, 8, 71)


def logit_normal(k: np.ndarray, rates: np.ndarray, dependence: float) -> np.ndarray:
    """The column for normally distributed log odds of capture, near lists that find `rates` of the people.

    Unlike the others its form depends on the spread, which is taken from the log odds ratio of a typical pair.
    """
    dependence = min(max(dependence, 0.05), 2.0)
    variance = dependence / max(1 - dependence * float(rates @ (1 - rates)), 0.25)
    ease = _NODES * np.sqrt(variance)
    typical = log_odds(rates) * np.sqrt(1 + 0.35 * variance)
    on_no_list = -(_NODES**2) / 2 - np.logaddexp(0, ease[:, None] + typical).sum(axis=1)
    return np.logaddexp.reduce(on_no_list + k[:, None] * ease, axis=1)


def standardised(column: np.ndarray) -> np.ndarray:
    """A column at k = 0, 1, ... less its linear part, and scaled so that its coefficient is a pair's log odds ratio."""
    curved = column - column[0] - np.arange(len(column)) * (column[1] - column[0])
    return curved / (curved[3] - 2 * curved[2])
