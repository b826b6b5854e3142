"""The default: an average over log-linear models with dependent lists and unequal chances of being listed."""

import math

import numpy as np

from pipeline.estimate.candidates import FORMS, candidates
from pipeline.estimate.poisson import Fit, deviance_terms, fit_poisson, small_sample_bias
from pipeline.estimate.result import Estimate, Options
from pipeline.estimate.table import Table

MOST_LISTS = 10
PENALTY = 2.0  # deviance for each effective parameter, as in AIC: BIC's larger one hides mild dependence
NEGLIGIBLE = 1e-5
PLAUSIBLE = 0.01
ASSUMPTION = (
    "Lists may depend on each other and some people may be easier to find than others, but the people on no list "
    "follow the pattern of those on one, two or more: there is no separate group that no list can reach."
)

_GRID = np.linspace(-8, 8, 3201)
_NORMAL_CDF = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _GRID])


def average(table: Table, options: Options) -> Estimate:
    """For three lists or more."""
    notes = []
    if len(table.lists) > MOST_LISTS:
        notes.append(f"The smallest of the {len(table.lists)} lists were pooled, to leave {MOST_LISTS}.")
        table = _pool(table)
    models, counts = candidates(table), table.dense()
    fit = fit_poisson(models.design, counts, precision=models.precision, centre=models.centre)
    used = np.isfinite(models.precision)
    covariance = fit.covariance * used[:, :, None]
    parameters = (used * (1 - np.where(used, models.precision, 0) * np.diagonal(covariance, 0, 1, 2))).sum(axis=1)
    misfit = fit.deviance - _explained_by_linkage(table, models.design, fit, covariance)
    dispersion = _dispersion(misfit, len(counts) - parameters)
    score = misfit / dispersion + PENALTY * parameters + _negative_heterogeneity(fit, covariance)
    weight = models.weight * np.exp((score.min() - score) / 2)
    kept = np.flatnonzero(weight > NEGLIGIBLE * weight.sum())
    weight, covariance = weight[kept] / weight[kept].sum(), covariance[kept]

    centre = fit.coefficients[kept, 0]  # the logarithm of the number on no list
    spread = np.sqrt(dispersion * covariance[:, 0, 0] + np.log1p(np.exp(-centre).clip(max=100)))
    tail = (1 - options.level) / 2
    lower, missed, upper = np.exp(_mixture_quantiles(weight, centre, spread, np.array([tail, 0.5, 1 - tail])))
    between = weight @ (centre - weight @ centre) ** 2
    influence = models.design[table.history - 1] @ (weight @ covariance[:, 0])
    seen = table.seen
    if dispersion > 1:
        notes.append(f"No model fits the table well, so the sampling variance was multiplied by {dispersion:.1f}.")
    plausible = [
        {
            "model": models.name(kept[i], table),
            "weight": float(weight[i]),
            "estimate": seen + math.exp(centre[i]),
            "lower": seen + math.exp(centre[i] - options.z * spread[i]),
            "upper": seen + math.exp(centre[i] + options.z * spread[i]),
        }
        for i in np.argsort(-weight, kind="stable")
        if weight[i] >= PLAUSIBLE
    ]
    return Estimate(
        "average",
        seen + missed,
        seen + lower,
        seen + upper,
        shifts=table.deviations @ (1 + missed * influence),
        assumption=ASSUMPTION,
        model_share=float(between / (between + weight @ spread**2)),
        bias=float(missed * (weight @ small_sample_bias(models.design, fit.fitted[kept], covariance))),
        details={"models": plausible},
        notes=notes,
    )


def _pool(table: Table) -> Table:
    sizes = table.sizes
    groups = [[i] for i in range(len(sizes))]
    while len(groups) > MOST_LISTS:
        first, second, *groups = sorted(groups, key=lambda group: sizes[group].sum())
        groups.append(sorted(first + second))
    return table.regroup(sorted(groups))


def _explained_by_linkage(table: Table, design: np.ndarray, fit: Fit, covariance: np.ndarray) -> np.ndarray | float:
    """How much of each model's deviance the doubt about the links accounts for.

    In a large table a slight error in the links is many standard errors of sampling, and would pass for dependence.
    So the residuals are judged against both sources of noise, by a normal approximation.
    """
    draws = len(table.deviations)
    if draws < 2:
        return 0.0
    counts = table.dense()
    noise = np.zeros((len(counts), draws))
    noise[table.history - 1] = table.deviations.T / math.sqrt(draws - 1)
    if len(counts) < draws:
        noise = np.linalg.qr(noise.T).R.T  # the same covariance in fewer columns
    absorbed = fit.fitted[:, :, None] * (design @ (covariance @ (design.T @ noise)))
    left = (noise - absorbed) / np.sqrt(np.maximum(np.maximum(fit.fitted, counts), 1))[:, :, None]
    residual = np.sign(counts - fit.fitted) * np.sqrt(deviance_terms(counts, fit.fitted).clip(min=0))
    gram = left.mT @ left + np.eye(left.shape[2])
    along = left.mT @ residual[:, :, None]
    return (along * np.linalg.solve(gram, along)).sum(axis=(1, 2))


def _negative_heterogeneity(fit: Fit, covariance: np.ndarray) -> np.ndarray:
    """A penalty for reading lists that clearly avoid each other as heterogeneity, which can only add overlap.

    A negative value within chance goes free, or the average would lean upwards where everyone is alike.
    """
    forms = slice(-len(FORMS), None)
    error = np.sqrt(np.maximum(covariance[:, forms, forms].sum(axis=(1, 2)), 1e-30))
    return np.maximum(-fit.coefficients[:, forms].sum(axis=1) / error - 2, 0) ** 2


def _dispersion(misfit: np.ndarray, freedom: np.ndarray) -> float:
    """Above 1 only if even the best model misses the table by clearly more than chance."""
    freedom = np.maximum(freedom, 1)
    return max(1.0, float(np.min((misfit - 3 * np.sqrt(2 * freedom)) / freedom)))


def _mixture_quantiles(weight: np.ndarray, centre: np.ndarray, spread: np.ndarray, levels: np.ndarray) -> np.ndarray:
    points = np.sort((centre[:, None] + spread[:, None] * np.linspace(-5, 5, 41)).ravel())
    below = np.interp((points[:, None] - centre) / spread, _GRID, _NORMAL_CDF) @ weight
    return np.interp(levels, below, points)
