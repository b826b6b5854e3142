"""§3 and Figure 1: how many records find their own entity, with centres known and unknown.

Throughout, K centres lie 1/K apart and the noise has standard deviation c/K.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from linkcount.pipeline.core.work import Mapper, map_here
from linkcount.pipeline.theory import arguments, gaussian, namesakes

Rows = list[dict[str, Any]]
NOISE_LEVELS = (0.1, 0.25, 1 / 3, 0.5, 2 / 3, 1.0, 1.5, 2.0)
TAU = 3.0
BOX = {"lowest": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "highest": 1}


def check_design(levels: Sequence[float], entities: int, replicates: int, seed: int) -> None:
    for level in levels or [0]:
        arguments.positive(c=level)
    arguments.at_least(2, entities=entities)
    arguments.at_least(1, replicates=replicates)
    arguments.at_least(0, seed=seed)


def simulate_names(largest: int = 10, replicates: int = 100_000, seed: int = 0, mapper: Mapper = map_here) -> Rows:
    """Figure 1: the mean number right among namesakes, by Remark 1's bounds, by eq. 3 and by shuffling."""
    arguments.at_least(1, largest=largest, replicates=replicates)
    arguments.at_least(0, seed=seed)
    return mapper(partial(_shuffle, replicates, seed), range(1, largest + 1), "shuffle namesakes")


def _shuffle(replicates: int, seed: int, size: int) -> dict[str, float]:
    people = np.arange(size)
    rng = np.random.default_rng([seed, size])
    at_once = max(1, 2**20 // size)
    right = 0
    for done in range(0, replicates, at_once):
        right += int(np.sum(rng.permuted(np.tile(people, (min(at_once, replicates - done), 1)), axis=1) == people))
    lower, upper = namesakes.expected_correct_bounds(size)
    exact = namesakes.expected_correct(size)
    return {"namesakes": size, "lower": lower, "upper": upper, "exact": exact, "simulated": right / replicates}


def nearest_centre(values: np.ndarray, entities: int) -> np.ndarray:
    """Eq. 2, where entity k of 0 to K - 1 has its centre at (k + 1)/K."""
    return np.clip(np.rint(values * entities) - 1, 0, entities - 1).astype(np.int64)


def observe(rng: np.random.Generator, who: np.ndarray, entities: int, level: float) -> np.ndarray:
    return (who + 1 + level * rng.standard_normal(len(who))) / entities


def simulate_assignment(
    levels: Sequence[float] = NOISE_LEVELS,
    entities: int = 5000,
    replicates: int = 50,
    seed: int = 0,
    mapper: Mapper = map_here,
) -> Rows:
    """Figure 2a: the share of records that maximum likelihood gives to the right known centre, beside eq. 5."""
    check_design(levels, entities, replicates, seed)
    return mapper(partial(_assign, entities, replicates, seed), levels, "assign records")


def _assign(entities: int, replicates: int, seed: int, level: float) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    who = np.arange(entities)
    right = [np.mean(nearest_centre(observe(rng, who, entities, level), entities) == who) for _ in range(replicates)]
    return {"c": level, "theory": gaussian.accuracy(1, level, entities), "simulated": float(np.mean(right))}


def simulate_gibbs(
    levels: Sequence[float] = NOISE_LEVELS,
    entities: int = 100,
    replicates: int = 4,
    sweeps: int = 2000,
    seed: int = 0,
    mapper: Mapper = map_here,
) -> Rows:
    """Figure 2b: how far sampled adjacency matrices lie from the true one, with as many records as entities.

    Each replicate is a new data set with one chain, which starts from singletons and drops its first fifth.
    """
    check_design(levels, entities, replicates, seed)
    arguments.at_least(1, sweeps=sweeps)
    tasks = [(level, replicate) for level in levels for replicate in range(replicates)]
    distances = np.reshape(mapper(partial(_chain, entities, sweeps, seed), tasks, "sample"), (len(levels), -1))
    return [
        {"c": level} | {name: float(np.quantile(sampled, share)) for name, share in BOX.items()}
        for level, sampled in zip(levels, distances, strict=True)
    ]


def _chain(entities: int, sweeps: int, seed: int, task: tuple[float, int]) -> list[int]:
    from linkcount.pipeline.theory.kernels import gibbs_sweeps

    level, replicate = task
    rng = np.random.default_rng([seed, replicate])
    who = rng.integers(entities, size=entities)
    values = observe(rng, who, entities, level)
    weights = np.full(entities, 1 / entities)
    samples = gibbs_sweeps(values, np.arange(entities), weights, level / entities, TAU, rng.random((sweeps, entities)))
    return [adjacency_distance(labels, who) for labels in samples[sweeps // 5 :]]


def adjacency_distance(one: np.ndarray, other: np.ndarray) -> int:
    """The number of ordered pairs of records that are together under just one of two labellings."""
    both = np.unique(one * (other.max() + 1) + other, return_counts=True)[1]
    return int(np.sum(np.bincount(one) ** 2) + np.sum(np.bincount(other) ** 2) - 2 * np.sum(both**2))
