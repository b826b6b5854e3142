"""Lincoln-Petersen's and Chapman's estimators."""

import math
from dataclasses import replace

from linkcount.pipeline.population.estimators.family import INDEPENDENT, classical_model
from linkcount.pipeline.population.estimators.loglinear import estimate_loglinear
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table

UNTESTED = (
    "Two lists cannot show whether they depend on each other, so the interval takes them to be independent. If the "
    "same people are easier for both to find, the population is larger. A third list would test this."
)


def lincoln_petersen(table: Table, options: Options) -> Estimate:
    if len(table.lists) != 2:
        raise NotEstimable(f"{options.model} is for two lists, and there are {len(table.lists)}. Mt is its extension.")
    result = estimate_loglinear(table, classical_model(table, "Mt"), options)
    return replace(result, model="lincoln-petersen", assumption=INDEPENDENT, notes=[UNTESTED])


def chapman(table: Table, options: Options) -> Estimate:
    result = lincoln_petersen(table, options)
    first, second, both = table.dense().tolist()
    missed = first * second / (both + 1)
    variance = (first + both + 1) * (second + both + 1) * missed / ((both + 1) * (both + 2))
    return replace(
        result,
        model="chapman",
        estimate=table.seen + missed,
        bias=0.0,
        details=result.details | {"stderr": math.sqrt(variance)},
    )
