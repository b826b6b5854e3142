"""§2.3 and §2.4: records are true values plus Gaussian noise, and each goes to the nearest known centre."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, log_ndtr, ndtr

from linkcount.pipeline.theory import arguments

DIMENSIONS = np.arange(1, 4097)  # accuracy peaks near 2 log K dimensions, far inside this range


def accuracy(separation: float, sigma: float, entities: int | None = None) -> float:
    """Eq. 5: the share right among equally spaced centres. Given `entities`, the two end centres count as such."""
    arguments.at_least(0, separation=separation)
    arguments.positive(sigma=sigma)
    inner = math.erf(separation / sigma / math.sqrt(8))
    if entities is None:
        return inner
    arguments.at_least(1, entities=entities)
    return inner + (1 - inner) / entities  # each end is wrong half as often


def end_accuracy(separation: float, sigma: float) -> float:
    """The first and last centres have a rival on one side only."""
    return (1 + accuracy(separation, sigma)) / 2


def log_deviation_bound(records: int, tolerance: float) -> float:
    """Remark 2, first part: a bound on the log chance that the share right is over `tolerance` from eq. 5."""
    arguments.positive(records=records, tolerance=tolerance)
    return min(0.0, math.log(2) - 2 * tolerance**2 * records)


def log_probability_none_correct(separation: float, sigma: float, records: int) -> float:
    """Remark 2, second part, before the limit is taken."""
    arguments.positive(records=records)
    right = accuracy(separation, sigma)
    return records * (math.log1p(-right) if right < 0.5 else math.log(2) + float(log_ndtr(-separation / sigma / 2)))


def log_probability_none_correct_limit(width: float, sigma: float, records_per_entity: float) -> float:
    """Remark 2, second part: the limit as ever more centres crowd into an interval of this width."""
    arguments.at_least(0, width=width)
    arguments.positive(sigma=sigma, records_per_entity=records_per_entity)
    return -width * records_per_entity / (math.sqrt(2 * math.pi) * sigma)


def log_covering_bounds(radius: float, dimensions: int) -> tuple[float, float]:
    """Eq. 7: bounds on the log number of balls of this radius that cover the unit ball."""
    arguments.positive(radius=radius, dimensions=dimensions)
    return -dimensions * math.log(radius), dimensions * math.log1p(2 / radius)


def log_packing_bounds(separation: float, dimensions: int) -> tuple[float, float]:
    """Eq. 6: bounds on the log number of centres that fit in the unit ball this far apart."""
    return log_covering_bounds(separation, dimensions)[0], log_covering_bounds(separation / 2, dimensions)[1]


def separation_bounds(entities: int, dimensions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 8: bounds on the widest separation of this many centres in the unit ball, whose diameter caps it."""
    arguments.at_least(2, entities=entities)
    arguments.at_least(1, dimensions=np.min(dimensions))
    log_root = math.log(entities) / np.asarray(dimensions)
    return np.exp(-log_root), np.minimum(4 / np.expm1(log_root), 2)


def chi_squared_accuracy(separation: ArrayLike, sigma: float, dimensions: ArrayLike) -> np.ndarray:
    """The chance that noise is shorter than half the separation: eq. 5 in one dimension, a lower bound in more."""
    arguments.at_least(0, separation=np.min(separation))
    arguments.at_least(1, dimensions=np.min(dimensions))
    arguments.positive(sigma=sigma)
    return gammainc(np.asarray(dimensions) / 2, (np.asarray(separation) / sigma) ** 2 / 8)


def normal_accuracy(separation: float, sigma: float, dimensions: int) -> float:
    """What `chi_squared_accuracy` tends to in many dimensions."""
    arguments.positive(sigma=sigma, dimensions=dimensions)
    return float(ndtr(((separation / sigma / 2) ** 2 - dimensions) / math.sqrt(2 * dimensions)))


def dimensions_needed(entities: int, sigma: float, wanted: float) -> dict[str, float | None]:
    """The fewest dimensions in which the chi-squared accuracy reaches `wanted`, or None if it never does.

    `dimensions` takes the separation that eq. 8 guarantees, and `dimensions_optimistic` the most that it allows.
    Each dimension brings noise as well as room, so the guaranteed accuracy has a peak, which is also given.
    """
    arguments.share(accuracy=wanted)
    sure, hopeful = (chi_squared_accuracy(gap, sigma, DIMENSIONS) for gap in separation_bounds(entities, DIMENSIONS))

    def first(reached: np.ndarray) -> int | None:
        return int(DIMENSIONS[reached.argmax()]) if reached.any() else None

    return {
        "dimensions": first(sure >= wanted),
        "dimensions_optimistic": first(hopeful >= wanted),
        "peak_accuracy": float(sure.max()),
        "peak_dimensions": first(sure == sure.max()),
    }
