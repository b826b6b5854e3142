"""The inner loops of the simulations."""

import numpy as np

from linkcount.pipeline.core.jit import kernel


@kernel
def gibbs_sweeps(
    values: np.ndarray, start: np.ndarray, weights: np.ndarray, sigma: float, tau: float, uniforms: np.ndarray
) -> np.ndarray:
    """Collapsed Gibbs sampling of eq. 9. `uniforms` and the labels returned are both [sweeps, records]."""
    labels = start.copy()
    size = np.zeros(len(weights))
    total = np.zeros(len(weights))
    running = np.zeros(len(weights))
    scale = np.zeros(len(weights))
    exponent = np.zeros(len(weights))
    for record in range(len(values)):
        size[labels[record]] += 1
        total[labels[record]] += values[record]
    samples = np.empty(uniforms.shape, np.int64)
    for sweep in range(len(uniforms)):
        for record in range(len(values)):
            value = values[record]
            size[labels[record]] -= 1
            total[labels[record]] -= value
            highest = -np.inf
            for k in range(len(weights)):
                shrink = tau**2 / (size[k] * tau**2 + sigma**2)
                variance = sigma**2 * (1 + shrink)
                centre = shrink * total[k] if size[k] else 0.0  # an emptied total keeps rounding error
                scale[k] = weights[k] / np.sqrt(variance)
                exponent[k] = -0.5 * (value - centre) ** 2 / variance
                highest = max(highest, exponent[k])
            mass = 0.0
            for k in range(len(weights)):
                mass += scale[k] * np.exp(exponent[k] - highest)
                running[k] = mass
            chosen = 0
            while running[chosen] < uniforms[sweep, record] * mass:
                chosen += 1
            labels[record] = samples[sweep, record] = chosen
            size[chosen] += 1
            total[chosen] += value
    return samples


@kernel
def join_neighbours(list_bits: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Close the given gaps between sorted records in turn, unless a cluster would hold two records of one list.

    Gap i lies between records i and i + 1. Returns whether each record starts a cluster.
    """
    starts = np.ones(len(list_bits), np.bool_)
    other_end = np.arange(len(list_bits))
    lists = list_bits.copy()  # both are kept true at a cluster's two ends
    for gap in gaps:
        if not lists[gap] & lists[gap + 1]:
            first = other_end[gap]
            last = other_end[gap + 1]
            lists[first] = lists[last] = lists[gap] | lists[gap + 1]
            other_end[first] = last
            other_end[last] = first
            starts[gap + 1] = False
    return starts
