"""The hierarchical log-linear model with the lowest BIC."""

import math
from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.population.estimators.family import formula_of, hierarchical_model
from linkcount.pipeline.population.estimators.loglinear import estimate_loglinear, goodness_of_fit, is_determined
from linkcount.pipeline.population.estimators.poisson import fit_poisson
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table, terms_of_order

MOST_LISTS = 12
MOST_LISTS_IN_FULL = 5
SHOWN = 5
BEAM = 2**18  # the cells of all the models that are fitted for each number of terms, past MOST_LISTS_IN_FULL
PATIENCE = 3


@dataclass(frozen=True)
class Ranked:
    terms: list[int]
    estimate: float | None  # None where the table does not fix it
    figures: dict[str, float]


def best_by_bic(table: Table, options: Options) -> Estimate:
    ranking = rank_models(table, options.max_order)
    best = next((model for model in ranking if model.estimate is not None), None)
    if best is None:
        raise NotEstimable("None of the models that fit best fixes the number on no list. Try the default.")
    result = estimate_loglinear(table, hierarchical_model(table, best.terms), options)
    result.details["models"] = [
        {"model": formula_of(table, model.terms), "estimate": model.estimate, **model.figures} for model in ranking
    ]
    result.notes.append("This interval leaves out that the model was chosen from the data. The default includes it.")
    if best is not ranking[0]:
        result.doubts.append("a model with a lower BIC does not fix the number on no list")
    return result


def rank_models(table: Table, max_order: int | None = None) -> list[Ranked]:
    """The best few, found by adding one term at a time.

    The search stops when the penalty alone would keep a larger model out, so up to five lists it finds what fitting
    every model would. With more, only the best models of each size are extended, by default with pairs alone.
    """
    lists = len(table.lists)
    if lists > MOST_LISTS:
        raise NotEstimable(f"The search by BIC takes at most {MOST_LISTS} lists. Use the default, or pool small lists.")
    in_full = lists <= MOST_LISTS_IN_FULL
    highest = min(max_order or (lists if in_full else 2), lists - 1)
    terms = [term for order in range(2, highest + 1) for term in terms_of_order(lists, order)]
    if len(terms) > 200:
        raise NotEstimable(f"{lists} lists have too many terms of up to {highest} lists to search. Lower max_order.")
    design = hierarchical_model(table, terms).design
    counts = table.dense()
    penalty = math.log(max(table.seen, 2))
    contains = np.array([[a != b and a & b == a for b in terms] for a in terms], dtype=float).reshape(2 * [len(terms)])
    least_deviance = float(fit_poisson(design, counts).deviance[0])
    best: list[tuple[float, Ranked]] = []
    models = np.zeros((1, len(terms)), dtype=bool)
    since_gain = 0
    for size in range(len(terms) + 1):
        bar = best[-1][0] if len(best) == SHOWN else math.inf
        if least_deviance + size * penalty > bar or (not in_full and since_gain >= PATIENCE):
            break
        precision = np.where(np.pad(models, ((0, 0), (1 + lists, 0)), constant_values=True), 0, np.inf)
        fit = fit_poisson(design, counts, precision=precision)
        order = np.argsort(fit.deviance, kind="stable")
        determined = is_determined(fit, fit.covariance)
        for i in order[:SHOWN]:
            estimate = table.seen + math.exp(fit.coefficients[i, 0]) if determined[i] else None
            figures = goodness_of_fit(table, fit.fitted[i, table.history - 1], 1 + lists + size)
            chosen = [terms[j] for j in np.flatnonzero(models[i])]
            best.append((fit.deviance[i] + size * penalty, Ranked(chosen, estimate, figures)))
        best = sorted(best, key=lambda entry: entry[0])[:SHOWN]
        since_gain = 0 if fit.deviance.min() + size * penalty < bar else since_gain + 1
        models = models if in_full else models[order[: max(2, BEAM // (len(counts) * max(len(terms), 1)))]]
        parent, added = np.nonzero(~models & (~models @ contains == 0))
        models = models[parent] | np.eye(len(terms), dtype=bool)[added]
        models = np.unique(models, axis=0) if len(models) else models
    return [model for _, model in best]
