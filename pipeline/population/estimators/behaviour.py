"""Mb and Mbh: being found changes the chance of being found again. The lists' order is their order in time."""

import math

import numpy as np

from linkcount.pipeline.population.estimators.loglinear import Model, goodness_of_fit, misfit_doubts
from linkcount.pipeline.population.estimators.poisson import fit_poisson
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table

ASSUMPTION = "The lists were made in this order, and each finds the same share of those whom no earlier list found"


def behavioural(table: Table, options: Options) -> Estimate:
    lists = len(table.lists)
    seen = table.seen
    spared = options.model == "Mbh"
    if lists < 2 + spared:
        raise NotEstimable("Mbh needs three lists or more.")
    model = _model(table, options.model)
    fit = fit_poisson(model.design, model.counts(table), exposure=model.histories)
    covariance = fit.covariance[0]
    # The number found on each occasion for the first time falls by the ratio a / (1 + b).
    g, a, b, c = np.exp(np.append(fit.coefficients[0], 0)[:4].clip(max=100)).tolist()
    gap = 1 + b - a
    if gap <= 1e-6 * (1 + b) or not np.isfinite(g * (1 + b) ** lists):
        raise NotEstimable(f"{model.name} needs the number of new people to fall from list to list, and it does not.")
    first = g * (1 + b) ** (lists - 1)
    later = first * c * a / gap
    total = first + later
    by_b = total * (lists - 1) * b / (1 + b) - later * b / gap
    gradient = np.array([total, later * (1 + a / gap), by_b, later])[: 3 + spared]
    stderr = math.sqrt(max(gradient @ covariance @ gradient - total, 0))
    figures = goodness_of_fit(table, (fit.fitted[0] / model.histories)[model.row], 3 + spared)
    return Estimate(
        model.name,
        total,
        *lognormal_interval(seen, total, stderr, options.z),
        shifts=table.deviations @ (model.design[model.row] @ covariance @ gradient),
        assumption=model.assumption,
        details={"stderr": stderr, **figures},
        doubts=misfit_doubts(table, figures),
    )


def lognormal_interval(seen: float, total: float, stderr: float, z: float) -> tuple[float, float]:
    """Chao's interval, which takes the number on no list to be log-normal."""
    missed = total - seen
    if missed < 1e-6:
        return seen, seen + z * stderr
    factor = math.exp(z * math.sqrt(math.log1p((stderr / missed) ** 2)))
    return seen + missed / factor, seen + missed * factor


def _model(table: Table, name: str) -> Model:
    lists = len(table.lists)
    rows = [(before, again) for before in range(lists) for again in range(lists - before)]
    number = {row: i for i, row in enumerate(rows)}
    on = table.on
    return Model(
        name,
        ASSUMPTION + (", but for the first, which may find the easy ones." if name == "Mbh" else "."),
        np.array([[1.0, before, again, before > 0] for before, again in rows])[:, : 3 + (name == "Mbh")],
        np.array([number[row] for row in zip(on.argmax(axis=1).tolist(), (on.sum(axis=1) - 1).tolist(), strict=True)]),
        np.array([float(math.comb(lists - 1 - before, again)) for before, again in rows]),
    )
