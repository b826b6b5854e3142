"""Ways in which people may differ in how easily they are found, as columns in k, the number of lists they are on."""

from collections.abc import Callable

import numpy as np

SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "poisson": lambda k: 2.0**k - 1,
    "darroch": lambda k: k**2 / 2,
    "gamma": lambda k: np.log(3.5 / (3.5 + k)),
}


def standard_shape(name: str, k: np.ndarray) -> np.ndarray:
    """The column less its linear part, scaled so that its coefficient reads as a log odds ratio of two lists."""
    at = SHAPES[name](np.arange(4.0))
    return (SHAPES[name](k) - k * at[1]) / (at[3] - 2 * at[2] + at[1])
