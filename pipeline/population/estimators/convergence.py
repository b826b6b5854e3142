"""Whether several Markov chains agree, and what their draws are worth."""

import numpy as np


def r_hat_and_effective_size(draws: np.ndarray) -> tuple[float, float]:
    """The split R-hat and the effective sample size of `draws` [chains, draws], on ranks (Vehtari and others, 2021)."""
    half = draws.shape[1] // 2
    _, value, ties = np.unique(draws[:, : 2 * half], return_inverse=True, return_counts=True)
    if len(ties) == 1:
        return 1.0, float(value.size)
    ranks = (np.cumsum(ties) - ties / 2)[value].reshape(-1, half)
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * half)) ** 2)[:, :half].mean(axis=0) / half
    within = max(covariance[0], 1e-12)
    pooled = within + ranks.mean(axis=1).var(ddof=1)
    correlation = 1 - (within - covariance) / pooled
    # Geyer's rule: sums of neighbouring correlations are positive and falling, until noise takes over.
    pairs = np.minimum.accumulate(correlation[: half // 2 * 2].reshape(-1, 2).sum(axis=1))
    return float(np.sqrt(pooled / within)), float(ranks.size / max(2 * pairs[pairs > 0].sum() - 1, 1))
