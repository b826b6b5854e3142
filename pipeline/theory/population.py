"""§4: how well the population's size survives poor linkage."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.work import Mapper, map_here
from linkcount.pipeline.population.estimators.choice import estimate_table
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table, all_histories
from linkcount.pipeline.theory.assignment import Rows, check_design, nearest_centre, observe
from linkcount.pipeline.theory.kernels import join_neighbours
from linkcount.pipeline.theory.matching import correct_records, overlaps

NOISE_LEVELS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
CAPTURE_PRIOR = (8, 14)  # a Beta distribution under which three lists miss about a quarter of the entities
REACH = 3.29 * math.sqrt(2)  # in standard deviations of the noise: 99.9% of true pairs are closer than this
CENTRES = ("known", "unknown")
MOST_LISTS = 10


def simulate_population(
    levels: Sequence[float] = NOISE_LEVELS,
    entities: int = 5000,
    replicates: int = 250,
    lists: int = 3,
    seed: int = 0,
    mapper: Mapper = map_here,
) -> Rows:
    """Figure 3: Algorithm 1, linkage, and model Mt, with the centres known as in the paper and without them."""
    check_design(levels, entities, replicates, seed)
    if not 2 <= lists <= MOST_LISTS:
        raise InputError(f"lists must be from 2 to {MOST_LISTS}")
    results = mapper(partial(_replicate, tuple(levels), entities, lists, seed), range(replicates), "link and count")
    true_tables, trials = (np.array(part) for part in zip(*results, strict=True))
    return [
        {"c": level, "centres": centres} | _metrics(trials[:, row, column], true_tables, entities)
        for column, centres in enumerate(CENTRES)
        for row, level in enumerate(levels)
    ]


def _replicate(
    levels: Sequence[float], entities: int, lists: int, seed: int, replicate: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the true table and, for each level and kind of centres: accuracy, estimate, its bounds, and the table."""
    rng = np.random.default_rng([seed, replicate])
    who, source = np.nonzero(rng.random((entities, lists)) < rng.beta(*CAPTURE_PRIOR, lists))
    trials = []
    for level in levels:
        values = observe(rng, who, entities, level)
        nearest = nearest_centre(values, entities)
        clusters = cluster(values, source, level / entities)
        for found, right in [(nearest, np.sum(nearest == who)), (clusters, correct_records(*overlaps(clusters, who)))]:
            counts = _capture_table(found, source, lists)
            trials.append([right / max(len(who), 1), *_estimate(counts, lists), *counts])
    return _capture_table(who, source, lists), np.reshape(trials, (len(levels), len(CENTRES), -1))


def cluster(values: np.ndarray, source: np.ndarray, sigma: float) -> np.ndarray:
    """Link without centres: join neighbours within the noise's reach, closest first, with one record a list at most."""
    order = np.argsort(values)
    gaps = np.diff(values[order])
    closest = np.argsort(gaps)[: np.sum(gaps < REACH * sigma)]
    labels = np.empty(len(values), np.int64)
    labels[order] = np.cumsum(join_neighbours(1 << source[order], closest)) - 1
    return labels


def _capture_table(entity: np.ndarray, source: np.ndarray, lists: int) -> np.ndarray:
    history = np.zeros(entity.max(initial=0) + 1, np.int64)
    np.bitwise_or.at(history, entity, 1 << source)
    return np.bincount(history, minlength=2**lists)[1:]


def _estimate(counts: np.ndarray, lists: int) -> tuple[float, float, float]:
    table = Table.of(tuple(f"list{number}" for number in range(lists)), all_histories(lists), counts)
    try:
        result = estimate_table(table, Options(model="Mt"))
    except NotEstimable:
        return math.nan, math.nan, math.nan
    return result.estimate, result.lower, result.upper


def _metrics(trials: np.ndarray, true_tables: np.ndarray, entities: int) -> dict[str, float | None]:
    """A replicate with no estimate counts against coverage, and is left out of the size's error."""
    accuracy, estimate, lower, upper = trials[:, :4].T
    errors = estimate[~np.isnan(estimate)] / entities - 1
    tables = np.array([trials[:, 4:].ravel(), true_tables.ravel()])
    unexplained = max(0, 1 - np.corrcoef(tables)[0, 1] ** 2) if tables.std(axis=1).all() else None
    return {
        "accuracy": float(accuracy.mean()),
        "coverage": float(np.mean((lower <= entities) & (entities <= upper))),
        "size_accuracy": 1 - math.sqrt(np.mean(errors**2)) if len(errors) else None,
        "table_accuracy": None if unexplained is None else 1 - math.sqrt(unexplained),
        "bias": float(errors.mean()) if len(errors) else None,
        "not_estimable": len(trials) - len(errors),
    }
