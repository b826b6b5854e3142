"""The default: an average over log-linear models with dependent lists and unequal chances of being listed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from linkcount.pipeline.population.estimators.candidates import (
    FORMS,
    Candidates,
    Model,
    candidates,
    model_name,
    share_a_design,
)
from linkcount.pipeline.population.estimators.poisson import deviance_terms, fit_poisson, small_sample_bias
from linkcount.pipeline.population.estimators.result import Estimate, Options
from linkcount.pipeline.population.estimators.table import Table

MOST_LISTS = 10
TOGETHER = 64  # tables, whose arrays then fit a CPU's cache
HALVINGS = 20
PENALTY = 2.0  # deviance for each effective parameter, as in AIC: BIC's larger one hides mild dependence
NEGLIGIBLE = 1e-5
PLAUSIBLE = 0.01
ASSUMPTION = (
    "Lists may depend on each other and some people may be easier to find than others, but the people on no list "
    "follow the pattern of those on one, two or more: there is no separate group that no list can reach."
)

_GRID = np.linspace(-8, 8, 3201)
_NORMAL_CDF = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _GRID])


def average(tables: Sequence[Table], options: Options) -> list[Estimate]:
    """For tables of three lists or more. Small ones are fitted together, as each alone costs mostly NumPy's calls."""
    pooled = [_pool(table) if len(table.lists) > MOST_LISTS else table for table in tables]
    alike: dict[tuple[int, int], list[int]] = defaultdict(list)
    for at, table in enumerate(pooled):
        alike[len(table.lists), len(table.deviations)].append(at)
    results: dict[int, Estimate] = {}
    for (lists, _), places in alike.items():
        size = TOGETHER if share_a_design(lists) else 1
        for group in (places[first : first + size] for first in range(0, len(places), size)):
            results.update(zip(group, _average_alike([pooled[at] for at in group], options), strict=True))
    for at, table in enumerate(tables):
        if len(table.lists) > MOST_LISTS:
            note = f"The smallest of the {len(table.lists)} lists were pooled, to leave {MOST_LISTS}."
            results[at].notes.insert(0, note)
    return [results[at] for at in range(len(tables))]


def _average_alike(tables: list[Table], options: Options) -> Iterator[Estimate]:
    """Arrays are [tables, models, ...]."""
    counts = np.array([table.dense() for table in tables])
    deviations = np.array([table.dense_deviations() for table in tables])
    models = candidates(counts, len(tables[0].lists))
    fits = _fit(models, counts)
    weight, dispersion = _weigh(models, fits, counts, deviations)

    centre = np.where(weight > 0, fits.coefficients[..., 0], 0)  # the logarithm of the number on no list
    spread = np.sqrt(dispersion[:, None] * fits.covariance[..., 0, 0] + np.log1p(np.exp(-centre).clip(max=100)))
    tail = (1 - options.level) / 2
    lower, missed, upper = np.exp(_mixture_quantiles(weight, centre, spread, [tail, 0.5, 1 - tail]))
    between = np.vecdot(weight, (centre - np.vecdot(weight, centre)[:, None]) ** 2)
    model_share = between / (between + np.vecdot(weight, spread**2))
    influence = np.einsum("tm,tmc->tc", weight, fits.covariance[..., 0]) @ models.design.T
    shifts = np.einsum("tdc,tc->td", deviations, 1 + missed[:, None] * influence)
    kept = weight > 0
    biases = np.zeros_like(weight)
    biases[kept] = small_sample_bias(models.design, fits.fitted[kept], fits.covariance[kept])
    bias = missed * np.vecdot(weight, biases)
    seen = counts.sum(axis=1)
    sizes = seen[:, None, None] + np.exp(centre[..., None] + spread[..., None] * [0, -options.z, options.z])
    for at, table in enumerate(tables):
        misfit = f"No model fits the table well, so the sampling variance was multiplied by {dispersion[at]:.1f}."
        yield Estimate(
            "average",
            estimate=float(seen[at] + missed[at]),
            lower=float(seen[at] + lower[at]),
            upper=float(seen[at] + upper[at]),
            shifts=shifts[at],
            assumption=ASSUMPTION,
            model_share=float(model_share[at]),
            bias=float(bias[at]),
            details={}
            if options.point_only
            else {"models": plausible(table.lists, models.models[at], weight[at], sizes[at])},
            notes=[misfit] if dispersion[at] > 1 else [],
        )


class _Fits(NamedTuple):
    coefficients: np.ndarray  # [tables, models, columns]
    covariance: np.ndarray  # [tables, models, columns, columns]; 0 for a column that the model lacks
    fitted: np.ndarray  # [tables, models, cells]
    deviance: np.ndarray  # [tables, models]


def _fit(models: Candidates, counts: np.ndarray) -> _Fits:
    tables, each, columns = models.precision.shape
    precision = models.precision.reshape(-1, columns)
    centre = models.centre.reshape(-1, columns)
    fit = fit_poisson(models.design, counts.repeat(each, axis=0), precision=precision, centre=centre)
    parts = fit.coefficients, fit.covariance * np.isfinite(precision)[:, :, None], fit.fitted, fit.deviance
    return _Fits(*(part.reshape(tables, each, *part.shape[1:]) for part in parts))


def _weigh(
    models: Candidates, fits: _Fits, counts: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each model's weight, and each table's dispersion."""
    misfit = fits.deviance - _explained_by_linkage(models.design, fits, counts[:, None], deviations)
    return model_weights(models, fits.coefficients, fits.covariance, misfit, counts.shape[1])


def model_weights(
    models: Candidates, coefficients: np.ndarray, covariance: np.ndarray, misfit: np.ndarray, cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """By AIC, with the effective number of parameters. Also returns each table's dispersion."""
    used = np.isfinite(models.precision)
    parameters = (used * (1 - np.where(used, models.precision, 0) * np.linalg.diagonal(covariance))).sum(axis=-1)
    dispersion = _dispersion(misfit, cells - parameters)
    score = misfit / dispersion[:, None] + PENALTY * parameters + _negative_heterogeneity(coefficients, covariance)
    weight = models.weight * np.exp((score.min(axis=1, keepdims=True) - score) / 2)
    weight *= weight > NEGLIGIBLE * weight.sum(axis=1, keepdims=True)
    return weight / weight.sum(axis=1, keepdims=True), dispersion


def plausible(
    lists: tuple[str, ...], models: list[Model], weight: np.ndarray, sizes: np.ndarray
) -> list[dict[str, Any]]:
    rows = [
        {"model": model_name(model, lists), "weight": share, "estimate": size, "lower": lower, "upper": upper}
        for model, share, (size, lower, upper) in zip(models, weight.tolist(), sizes.tolist(), strict=True)
        if share >= PLAUSIBLE
    ]
    return sorted(rows, key=lambda row: -row["weight"])


def smallest_pooled(sizes: np.ndarray, most: int) -> list[list[int]]:
    """At most so many groups of lists, made by joining the two smallest again and again."""
    groups = [[i] for i in range(len(sizes))]
    while len(groups) > most:
        first, second, *groups = sorted(groups, key=lambda group: sizes[group].sum())
        groups.append(sorted(first + second))
    return sorted(groups)


def _pool(table: Table) -> Table:
    return table.regroup(smallest_pooled(table.sizes, MOST_LISTS))


def _explained_by_linkage(
    design: np.ndarray, fits: _Fits, counts: np.ndarray, deviations: np.ndarray
) -> np.ndarray | float:
    """How much of each model's deviance the doubt about the links accounts for.

    In a large table a slight error in the links is many standard errors of sampling, and would pass for dependence.
    So the residuals are judged against both sources of noise, by a normal approximation.
    """
    _, draws, cells = deviations.shape
    if draws < 2:
        return 0.0
    noise = deviations / math.sqrt(draws - 1)
    if cells < draws:
        noise = np.linalg.qr(noise, mode="r")  # the same covariance in fewer rows
    noise = noise.mT[:, None]
    absorbed = fits.fitted[..., None] * (design @ (fits.covariance @ (design.T @ noise)))
    left = (noise - absorbed) / np.sqrt(np.maximum(np.maximum(fits.fitted, counts), 1))[..., None]
    residual = np.sign(counts - fits.fitted) * np.sqrt(deviance_terms(counts, fits.fitted).clip(min=0))
    gram = left.mT @ left + np.eye(left.shape[-1])
    along = left.mT @ residual[..., None]
    return (along * np.linalg.solve(gram, along)).sum(axis=(-2, -1))


def _negative_heterogeneity(coefficients: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """A penalty for reading lists that clearly avoid each other as heterogeneity, which can only add overlap.

    A negative value within chance goes free, or the average would lean upwards where everyone is alike.
    """
    forms = slice(-len(FORMS), None)
    error = np.sqrt(np.maximum(covariance[..., forms, forms].sum(axis=(-2, -1)), 1e-30))
    return np.maximum(-coefficients[..., forms].sum(axis=-1) / error - 2, 0) ** 2


def _dispersion(misfit: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Above 1 only if even the best model misses the table by clearly more than chance."""
    freedom = np.maximum(freedom, 1)
    return ((misfit - 3 * np.sqrt(2 * freedom)) / freedom).min(axis=1).clip(min=1)


def _mixture_quantiles(weight: np.ndarray, centre: np.ndarray, spread: np.ndarray, levels: list[float]) -> np.ndarray:
    """[levels, tables], by bisection between the least and the greatest of the models' own quantiles."""
    own = centre + np.multiply.outer([NormalDist().inv_cdf(level) for level in levels], spread)
    low = own.min(axis=-1, where=weight > 0, initial=np.inf)
    high = own.max(axis=-1, where=weight > 0, initial=-np.inf)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        below = np.vecdot(np.interp((middle[..., None] - centre) / spread, _GRID, _NORMAL_CDF), weight)
        short = below < np.array(levels)[:, None]
        low = np.where(short, middle, low)
        high = np.where(short, high, middle)
    return (low + high) / 2
