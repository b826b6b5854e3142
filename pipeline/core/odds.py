"""Log odds and probabilities. SciPy has these, but linking records would import it for them alone."""

import numpy as np
from numpy.typing import ArrayLike


def probability(log_odds: ArrayLike) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


def log_odds(share: np.ndarray) -> np.ndarray:
    return np.log(share / (1 - share))
