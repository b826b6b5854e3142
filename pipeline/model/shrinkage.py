"""Estimates of probabilities that follow the data only as far as the data are clear."""

import numpy as np

from linkcount.pipeline.model.priors import PRIORS

_TINY = 1e-300


def shrink_counts(
    observed: np.ndarray, variance: np.ndarray, expected: np.ndarray, unit: np.ndarray | float
) -> np.ndarray:
    """Move from the expected counts towards the observed ones. A pair that failed to appear would have counted `unit`.

    Unlike a Dirichlet prior this leaves a rare level at its expected size, yet lets a clear excess through in full.
    """
    gap = observed - expected
    noise = PRIORS.half_believed * (variance + np.maximum(-gap, 0) * unit) + _TINY
    return (observed * gap**2 + expected * noise) / (gap**2 + noise)


def shrink_shares(sums: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Probabilities [..., level, class] from `sums[..., level, class, (count, variance)]` and a guess at them."""
    observed = sums[..., 0]
    variance = sums[..., 1]
    total = observed.sum(axis=-2, keepdims=True) + 1e-9
    unit = np.maximum(variance.sum(axis=-2, keepdims=True) / total, 1.0)
    shrunk = shrink_counts(observed, variance, total * guess, unit) + 1e-3 * guess
    return shrunk / shrunk.sum(axis=-2, keepdims=True)


def cap(p: np.ndarray, levels: np.ndarray, most: np.ndarray | float) -> None:
    """Hold the total of some levels of `p[..., level]` to a share; the others take up the rest."""
    share = p[..., levels].sum(axis=-1, keepdims=True)
    capped = np.minimum(share, most)
    p[..., levels] *= capped / np.maximum(share, 1e-300)
    p[..., ~levels] *= (1 - capped) / p[..., ~levels].sum(axis=-1, keepdims=True)
