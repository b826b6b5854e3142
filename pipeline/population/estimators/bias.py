"""Rivest and Levesque's small-sample corrections: a few counts are nudged, and the model is fitted again."""

import math
from dataclasses import replace

import numpy as np

from linkcount.pipeline.population.estimators.family import classical_model
from linkcount.pipeline.population.estimators.heterogeneity import SHAPES
from linkcount.pipeline.population.estimators.loglinear import fit_constrained
from linkcount.pipeline.population.estimators.poisson import fit_poisson
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable
from linkcount.pipeline.population.estimators.table import Table, all_histories, membership


def correct_bias(table: Table, plain: Estimate) -> Estimate:
    """The corrected estimate. The interval stays that of the plain model, whose likelihood has no such bias."""
    name = plain.model
    lists = len(table.lists)
    stderr = plain.details["stderr"]
    if name == "Mt":
        estimate = _unequal_lists(table)
    elif name in ("Mb", "Mbh"):
        estimate = _first_captures(table, spared=int(name == "Mbh"))
    elif name == "Mh-chao":
        once, twice = np.bincount(table.on.sum(axis=1), table.counts, 3)[1:3].tolist()
        estimate = table.seen + (lists - 1) * once * max(once - 1, 0) / (2 * lists * (twice + 1))
    else:
        model = classical_model(table, name)
        k = membership(all_histories(lists), lists).sum(axis=1) if "t" in name else np.arange(1, lists + 1)
        nudged = np.maximum(model.counts(table) + np.pad(_nudges(name, lists), (1, lists))[k], 0)
        fit, _ = fit_constrained(model.design, nudged, model.histories, model.nonnegative)
        missed = math.exp(fit.coefficients[0, 0])
        estimate = table.seen + missed
        stderr = math.sqrt(missed + missed**2 * fit.covariance[0, 0, 0])
    return replace(
        plain, estimate=estimate, bias=0.0, details=plain.details | {"stderr": stderr, "bias_corrected": True}
    )


def _nudges(name: str, t: int) -> tuple[float, float, float]:
    """What is added to the counts of those seen once, twice and three times."""
    if name == "M0":
        return -0.5, 1, 0
    if name.startswith("Mh-"):
        one, two, three = SHAPES[name.removeprefix("Mh-")](np.arange(1.0, 4)).tolist()
        r = (two - 2 * one) / (three - 2 * two + one)
        return -(1 + r) / 2, 1 + r, (1 - r) / 2
    pairs = t * (t - 1)
    return {
        "Mth-chao": ((t - 2) / (2 * t), 2 / pairs, 0),
        "Mth-darroch": ((t - 3) / (2 * t), 4 / pairs, 0),
        "Mth-poisson": ((2 * t - 5) / (4 * t), 3 / pairs, 3 / (2 * pairs * (t - 2))),
    }[name]


def _unequal_lists(table: Table) -> float:
    from scipy.optimize import brentq

    lists = len(table.lists)
    if lists == 2:
        first, second, both = table.dense().tolist()
        return table.seen + first * second / (both + 1)
    sizes = table.sizes + (lists + 2) / (2 * lists)
    seen = table.seen + lists / 2

    def excess(total: float) -> float:
        return total * math.expm1(np.log1p(-np.minimum(sizes / total, 1 - 1e-15)).sum()) + seen

    return brentq(excess, seen, max(seen, sizes.sum()) ** 2 + 1) - lists / 2 if excess(seen) > 0 else table.seen


def _first_captures(table: Table, spared: int) -> float:
    lists = len(table.lists)
    if lists < 3 + spared:
        raise NotEstimable(f"This model's bias correction needs {3 + spared} lists or more.")
    new = np.bincount(table.on.argmax(axis=1), table.counts, lists)
    nudged = np.maximum(new[spared:] + np.pad([2, -1, -1], (0, lists - spared - 3)), 0)
    level, slope = fit_poisson(np.vander(np.arange(len(nudged), dtype=float), 2, True), nudged).coefficients[0]
    if slope > -1e-6:
        raise NotEstimable("The number of new people does not fall from list to list, as this model needs.")
    return float(new[:spared].sum()) - math.exp(level) / math.expm1(slope)
