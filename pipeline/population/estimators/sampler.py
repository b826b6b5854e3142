"""Kernels: one Markov chain for the latent-class model.

A Gibbs sweep alone creeps, because the number missed and the capture probabilities hold each other in place. So the
probabilities and the class weights are integrated out while the numbers missed, the order of the classes and the
concentration take Metropolis steps, and are then drawn afresh.
"""

import math

import numpy as np

from linkcount.pipeline.core.jit import inner, kernel
from linkcount.pipeline.population.estimators.hamiltonian import Cells, leapfrog, mixture

SHAPE = 0.25
RATE = 0.25  # of the gamma prior on the concentration
TINY = 1e-120
LEAST_ALPHA = 1e-50
HAMILTONIAN_EVERY = 8  # sweeps


@kernel
def _beta_log_odds(rng: np.random.Generator, a: float, b: float) -> float:
    return math.log((rng.standard_gamma(a) + TINY) / (rng.standard_gamma(b) + TINY))


@inner
def _log_sticks(sizes: np.ndarray, alpha: float) -> float:
    """The probability of the class sizes under stick breaking, less the terms that no order or alpha changes."""
    rest = sizes[-1]
    total = math.lgamma(alpha + rest) - math.lgamma(1 + rest)
    ratio = 1.0
    for k in range(len(sizes) - 2, -1, -1):
        rest += sizes[k]
        ratio *= alpha / (alpha + rest)
        if ratio < 1e-100:
            total = total + math.log(ratio)
            ratio = 1.0
    return total + math.log(ratio) + math.lgamma(rest) - math.lgamma(alpha + rest)


@inner
def _log_class(seen: float, missed: float, on_list: np.ndarray) -> float:
    size = seen + missed
    total = (1 - len(on_list)) * math.lgamma(size + 2) - math.log(size + 1) - math.lgamma(missed + 1)
    for count in on_list:
        total += math.lgamma(1 + size - count)
    return total


@kernel
def _allocate(rng: np.random.Generator, table: Cells, seen: np.ndarray, on_list: np.ndarray) -> None:
    """Share each cell among the classes."""
    on, counts, _, chance = table
    seen[:] = 0
    on_list[:] = 0
    for cell in range(len(counts)):
        left = counts[cell]
        rest = chance[cell].sum()
        for k in range(len(seen)):
            share = chance[cell, k] / rest
            taken = left if k == len(seen) - 1 or not 0 <= share < 1 else rng.binomial(left, share)
            if taken:
                seen[k] += taken
                for j in range(on.shape[1]):
                    on_list[k, j] += taken * on[cell, j]
            left = left - taken
            rest = rest - chance[cell, k]
            if not left:
                break


@kernel
def _collapsed_steps(
    rng: np.random.Generator, seen: np.ndarray, sizes: np.ndarray, on_list: np.ndarray, alpha: float
) -> float:
    """Updates the arrays in place, and returns the new concentration."""
    classes = len(seen)
    sticks = _log_sticks(sizes, alpha)
    for k in range(classes):
        if seen[k] < 3:
            continue
        missed = sizes[k] - seen[k]
        step = rng.standard_normal() * 3 / math.sqrt(2 + min(on_list[k].sum() - seen[k], seen[k]))
        proposed = np.floor((missed + rng.random()) * math.exp(step))
        sizes[k] = seen[k] + proposed
        trial = _log_sticks(sizes, alpha)
        gain = _log_class(seen[k], proposed, on_list[k]) - _log_class(seen[k], missed, on_list[k])
        if rng.standard_exponential() > sticks - trial - gain - step:
            sticks = trial
        else:
            sizes[k] = seen[k] + missed
    for move in range(3 if classes > 1 else 0):
        a = int(rng.random() ** 2 * (classes - 1))
        b = a + 1 + int(rng.random() ** 3 * (classes - 1 - a))
        step = 0.0
        if move == 0:  # a large class in the last place and a high concentration can only leave together
            b = classes - 1
            step = 2 * rng.standard_normal()
        proposed = alpha * math.exp(step)
        sizes[a], sizes[b] = sizes[b], sizes[a]
        trial = _log_sticks(sizes, proposed)
        if proposed > LEAST_ALPHA and rng.standard_exponential() > sticks - trial - SHAPE * step + RATE * (
            proposed - alpha
        ):
            sticks = trial
            alpha = proposed
            seen[a], seen[b] = seen[b], seen[a]
            for j in range(on_list.shape[1]):
                on_list[a, j], on_list[b, j] = on_list[b, j], on_list[a, j]
        else:
            sizes[a], sizes[b] = sizes[b], sizes[a]
    step = 1.5 * rng.standard_normal()
    proposed = alpha * math.exp(step)
    gain = _log_sticks(sizes, proposed) - sticks + SHAPE * step - RATE * (proposed - alpha)
    return proposed if proposed > LEAST_ALPHA and rng.standard_exponential() > -gain else alpha


@kernel
def run_chain(
    rng: np.random.Generator,
    on: np.ndarray,
    counts: np.ndarray,
    seen: np.ndarray,
    sizes: np.ndarray,
    on_list: np.ndarray,
    alpha: float,
    thin: int,
    totals: np.ndarray,
    moments: np.ndarray,
) -> float:
    """Fill `totals` with draws of the population's size, `thin` sweeps apart, and return the concentration.

    `on` is float[cells, lists] and `counts` int[cells]. The state, updated in place, is float[classes] `seen` and
    `sizes`, and float[classes, lists] `on_list`. At each draw `moments` [2, cells + 1] gains each history's log
    probability among those seen, and its product with the log of the expected size, which itself goes in [0, cells].
    """
    cells, lists = on.shape
    classes = len(seen)
    people = counts.sum()
    chance = np.empty((cells + 1, classes))
    position = np.zeros((1 + lists, classes))
    table = Cells(on, counts, np.empty((1 + lists, classes)), chance)
    for sweep in range(len(totals) * thin):
        alpha = _collapsed_steps(rng, seen, sizes, on_list, alpha)
        rest = sizes.sum()
        for k in range(classes):
            rest -= sizes[k]
            position[0, k] = _beta_log_odds(rng, 1 + sizes[k], alpha + rest)
            for j in range(lists):
                position[1 + j, k] = _beta_log_odds(rng, 1 + on_list[k, j], 1 + sizes[k] - on_list[k, j])
        if sweep % HAMILTONIAN_EVERY == 0:
            leapfrog(rng, position, table, alpha)
        found = mixture(position, table)
        _allocate(rng, table, seen, on_list)
        scale = rng.standard_gamma(people) / found
        for k in range(classes):
            sizes[k] = seen[k] + rng.poisson(scale * chance[cells, k])
        if (sweep + 1) % thin == 0:
            totals[sweep // thin] = sizes.sum()
            expected = math.log(people / found)
            for cell in range(cells):
                log_share = math.log(chance[cell].sum() / found + TINY)
                moments[0, cell] += log_share
                moments[1, cell] += log_share * expected
            moments[0, cells] += expected
    return alpha
