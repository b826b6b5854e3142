"""64-bit hashes, for keys and for samples that the order of the rows cannot change."""

import numpy as np


def mix(state: np.ndarray, words: np.ndarray | np.uint64) -> np.ndarray:
    """Fold 64-bit words into their hashes so far."""
    state = (state ^ words) * np.uint64(0x9E3779B97F4A7C15)
    state ^= state >> np.uint64(29)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    return state ^ (state >> np.uint64(32))
