"""Kernels: the latent-class likelihood, and a Hamiltonian move on it with the people's classes summed out.

Very different mixtures give nearly the same table. Gibbs sweeps cross such a ridge by a random walk, in a time that
grows with the number of people; this move follows it.

A position is float[1 + lists, classes]: the log odds of each class's stick, and then of each list finding its people.
"""

import math
from typing import NamedTuple

import numpy as np

from linkcount.pipeline.core.jit import inner, kernel

TETHER = 0.5


class Cells(NamedTuple):
    """The table, and room for what a position makes of it."""

    on: np.ndarray  # float[cells, lists]
    counts: np.ndarray  # int[cells]
    odds: np.ndarray  # float[1 + lists, classes]
    chance: np.ndarray  # float[cells + 1, classes]: the probability of a class and a history, the empty one last


@inner
def mixture(position: np.ndarray, table: Cells) -> float:
    """Fill `odds` and `chance`, and return the probability of being seen."""
    on, _, odds, chance = table
    cells, lists = on.shape
    classes = position.shape[1]
    for j in range(lists + 1):
        for k in range(classes):
            odds[j, k] = math.exp(min(position[j, k], 300.0))
    stick = 1.0
    found = 0.0
    for k in range(classes):
        weight = stick
        if k < classes - 1:
            stick /= 1 + odds[0, k]
            weight = stick * odds[0, k]
            stick = stick if stick > 1e-100 else 0.0  # subnormal numbers are slow
        against = 1.0
        for j in range(lists):
            against *= 1 + odds[1 + j, k]
        chance[cells, k] = weight / against
        found += weight - chance[cells, k]
    for cell in range(cells):
        for k in range(classes):
            chance[cell, k] = chance[cells, k]
        for j in range(lists):
            if on[cell, j]:
                for k in range(classes):
                    chance[cell, k] *= odds[1 + j, k]
    return found


@inner
def _log_posterior(position: np.ndarray, table: Cells, alpha: float, gradient: np.ndarray, valued: bool) -> float:
    """Fill `gradient`. The value, which costs as much again, is 0 unless `valued`."""
    on, counts, odds, chance = table
    cells, lists = on.shape
    classes = position.shape[1]
    found = mixture(position, table)
    people = counts.sum()
    value = -people * math.log(found) if valued else 0.0
    for k in range(classes):  # first the expected size of each class, and its number on each list
        gradient[0, k] = people * chance[cells, k] / found
        for j in range(lists):
            gradient[1 + j, k] = 0
    for cell in range(cells):
        total = 1e-300
        for k in range(classes):
            total += chance[cell, k]
        value += counts[cell] * math.log(total) if valued else 0.0
        each = counts[cell] / total
        for j in range(lists + 1):
            if j == 0 or on[cell, j - 1]:
                for k in range(classes):
                    gradient[j, k] += each * chance[cell, k]
    later = 0.0
    for k in range(classes - 1, -1, -1):
        size = gradient[0, k]
        for j in range(lists + 1):
            if j or k < classes - 1:
                failures = size - gradient[j, k] + 1 if j else later + alpha
                gradient[j, k] = (1 + gradient[j, k] - odds[j, k] * failures) / (1 + odds[j, k])
                if valued:
                    value += min(position[j, k], 300.0) - (2 if j else 1 + alpha) * math.log1p(odds[j, k])
            else:
                gradient[j, k] = 0
        later += size
    return value


@kernel
def leapfrog(rng: np.random.Generator, position: np.ndarray, table: Cells, alpha: float) -> None:
    """One Hamiltonian trajectory, which updates `position` if it is accepted.

    The masses must suit the classes' present sizes, yet may not depend on the position that moves. So they come from
    a noisy copy of it, to which the position stays tethered for this move.
    """
    rows, classes = position.shape
    counts = table.counts
    odds = table.odds
    anchor, mass, speed, gradient, trial = np.empty((5, rows, classes))
    for j in range(rows):
        for k in range(classes):
            anchor[j, k] = position[j, k] + TETHER * rng.standard_normal()
            trial[j, k] = position[j, k]
    rest = counts.sum() / mixture(anchor, table)
    for k in range(classes):
        size = rest * odds[0, k] / (1 + odds[0, k]) if k < classes - 1 else rest
        for j in range(rows):
            mass[j, k] = (size if j else rest) * odds[j, k] / (1 + odds[j, k]) ** 2 + 1 / TETHER**2
            speed[j, k] = rng.standard_normal() / math.sqrt(mass[j, k])
        rest = max(rest - size, 0.0)
    step = 0.15 + 0.35 * rng.random()
    steps = 2 + int(rng.random() * min(2 * math.sqrt(counts.sum()), 1000))
    gain = 0.0
    for leap in range(steps + 1):
        end = (leap == steps) - (leap == 0)
        gain += end * _log_posterior(trial, table, alpha, gradient, end != 0)
        for j in range(rows):
            for k in range(classes):
                stretch = (trial[j, k] - anchor[j, k]) / TETHER
                kick = step * (gradient[j, k] - stretch / TETHER) / mass[j, k]
                now = speed[j, k] + kick / 2 * (leap > 0)
                gain -= end * (stretch**2 + mass[j, k] * now**2) / 2
                speed[j, k] = now + kick / 2
                trial[j, k] += step * speed[j, k] * (leap < steps)
    if rng.standard_exponential() > -gain:
        for j in range(rows):
            for k in range(classes):
                position[j, k] = trial[j, k]
