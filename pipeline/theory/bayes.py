"""§2.5: the centres are unknown, with independent N(0, tau²) priors. All results are natural logarithms."""

import math

import numpy as np
from numpy.typing import ArrayLike

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.theory import arguments


def log_marginal_likelihood(
    values: ArrayLike, labels: ArrayLike, weights: ArrayLike, sigma: float, tau: float
) -> float:
    """Eq. 9: the density of the values and their labels, which index the components' `weights`."""
    arguments.positive(sigma=sigma, tau=tau)
    y = np.asarray(values, float)
    label = np.asarray(labels)
    weight = np.asarray(weights, float)
    if (
        y.shape != label.shape
        or not np.all(abs(y) <= arguments.LARGEST)
        or np.any((label < 0) | (label >= len(weight)))
    ):
        raise InputError(f"give each value, a finite number, one label from 0 to {len(weight) - 1}")
    if not (np.all(weight > 0) and math.isclose(weight.sum(), 1, rel_tol=1e-6)):
        raise InputError("the weights must be positive and add up to 1")
    size = np.bincount(label, minlength=len(weight))
    mean = np.bincount(label, y, len(weight)) / np.maximum(size, 1)
    # Squares about each mean, since the two large terms of the printed form cancel when sigma is small.
    within = np.sum((y - mean[label]) ** 2) / sigma**2 + len(y) * math.log(2 * math.pi * sigma**2)
    between = np.sum(size * mean**2 / (size * tau**2 + sigma**2) + np.log1p(size * (tau / sigma) ** 2))
    return float(size @ np.log(weight) - (within + between) / 2)


def log_bayes_factor(one: float, other: float, sigma: float, tau: float, weight_ratio: float = 1.0) -> float:
    """The evidence that two records are two entities and not one. `weight_ratio` is the paper's v_j / v_k."""
    arguments.positive(sigma=sigma, tau=tau, weight_ratio=weight_ratio)
    single = tau**2 + sigma**2
    joint = 2 * tau**2 + sigma**2
    exponent = tau**2 / (4 * single) * ((one - other) ** 2 / sigma**2 - (one + other) ** 2 / joint)
    return math.log(weight_ratio * sigma * math.sqrt(joint) / single) + exponent


def log_expected_bayes_factor(one: float, other: float, sigma: float, tau: float, weight_ratio: float = 1.0) -> float:
    """Eq. 10: the mean of that factor over records of two entities with these true centres."""
    arguments.positive(sigma=sigma, tau=tau, weight_ratio=weight_ratio)
    joint = 2 * tau**2 + sigma**2
    spread = 2 * (sigma**2 + tau**2) ** 2 - sigma**4
    exponent = tau**2 / 4 * ((one - other) ** 2 / sigma**4 - (one + other) ** 2 / spread)
    return math.log(weight_ratio * joint / math.sqrt(spread)) + exponent
