"""The estimators by name, and what is checked on every table whichever one is used."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import combinations

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.estimators.average import average
from linkcount.pipeline.population.estimators.family import classical_model, hierarchical_model
from linkcount.pipeline.population.estimators.formula import parse_formula
from linkcount.pipeline.population.estimators.loglinear import estimate_loglinear
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options, Outcome
from linkcount.pipeline.population.estimators.table import Table

FEW_SHARED = 7
NOBODY = 0.5  # a corrected count under this is an empty overlap

CLASSICAL = [
    "M0",
    "Mt",
    *(f"{kind}-{shape}" for kind in ("Mh", "Mth") for shape in ("chao", "poisson", "darroch", "gamma")),
]
# Imported when asked for, since some need SciPy or Numba.
OTHERS = {
    "lincoln-petersen": ("two_lists", "lincoln_petersen"),
    "chapman": ("two_lists", "chapman"),
    "Mb": ("behaviour", "behavioural"),
    "Mbh": ("behaviour", "behavioural"),
    "bic": ("search", "best_by_bic"),
    "sparse": ("sparse", "sparse"),
    "graphical": ("graphical", "graphical"),
    "latent-class": ("latent_class", "latent_class"),
}
MODELS = ["average", *OTHERS, *CLASSICAL]
ALIASES = {"default": "average", "petersen": "lincoln-petersen", "lcmcr": "latent-class"} | {
    f"{kind}-{shape}{constant}": f"M{kind[1:]}-{shape}"
    for kind in ("mh", "mth")
    for shape, constant in (("poisson", "2"), ("gamma", "3.5"))
}


def checked(options: Options, lists: Sequence[str]) -> Options:
    """The options with the model's name in its usual spelling. Raises InputError for those that no table suits."""
    spelled = "-".join(options.model.casefold().replace("_", " ").split())
    model = ({name.casefold(): name for name in MODELS} | ALIASES).get(spelled, options.model)
    if model not in MODELS:
        parse_formula(model, lists, MODELS)
    limits = {
        "level must lie between 0.5 and 0.9999, such as 0.95": 0.5 <= options.level <= 0.9999,
        "pooling must be auto, partial or none": options.pooling in ("auto", "partial", "none"),
        "pooling can be partial only with the model `average`": options.pooling != "partial" or model == "average",
        "seed must not be negative": options.seed >= 0,
        "number of replicates must be 0, or from 100 to 100,000": options.replicates in range(100, 100_001)
        or options.replicates == 0,
        "threshold must lie between 0 and 1": 0 <= options.threshold <= 1,
        "highest order must be 1 or more": options.max_order is None or options.max_order >= 1,
        "prior count must be above 0 and at most 1,000": options.prior_count is None or 0 < options.prior_count <= 1000,
        "most people missed must be from 2 to 10^12": options.max_missed is None or 2 <= options.max_missed <= 1e12,
        "number of classes must be from 1 to 100": 1 <= options.classes <= 100,
    }
    for rule, holds in limits.items():
        if not holds:
            raise InputError(f"The {rule}.")
    if options.bias_correction and (model not in [*CLASSICAL, "Mb", "Mbh"] or model == "Mth-gamma"):
        raise InputError("Bias correction is defined for M0, Mt, Mb, Mbh, and the Mh and Mth models but Mth-gamma.")
    return replace(options, model=model)


def estimate_table(table: Table, options: Options) -> Estimate:
    """`options` have been `checked`. Raises NotEstimable with the reason."""
    [outcome] = estimate_tables([table], options)
    if isinstance(outcome, str):
        raise NotEstimable(outcome)
    return outcome


def estimate_tables(tables: Sequence[Table], options: Options) -> list[Outcome]:
    used = [table.without_empty_lists() if table.seen else table for table in tables]
    outcomes: dict[int, Outcome] = {at: reason for at, table in enumerate(used) if (reason := obstacle(table))}
    if options.model == "average":
        places = [at for at, table in enumerate(used) if at not in outcomes and len(table.lists) > 2]
        outcomes.update(zip(places, average([used[at] for at in places], options), strict=True))
    for at, table in enumerate(tables):
        try:
            outcome = outcomes.get(at) or _run(table, used[at], options)
            outcomes[at] = outcome if isinstance(outcome, str) else _judged(table, used[at], outcome)
        except NotEstimable as error:
            outcomes[at] = str(error)
    return [outcomes[at] for at in range(len(tables))]


def obstacle(used: Table) -> str | None:
    if not used.seen or len(used.lists) < 2:
        who = f"Everyone seen is on one list, {used.lists[0]}" if used.seen else "Nobody was seen"
        return f"{who}, and an estimate needs two lists that overlap."
    if used.shared < NOBODY:
        return (
            f"No overlap was found: nobody is on more than one of the lists {', '.join(used.lists)}, so the number "
            "on no list cannot be estimated."
        )
    return None


def _judged(table: Table, used: Table, result: Estimate) -> Estimate:
    result.estimate = max(result.estimate, table.seen)
    result.lower = min(max(result.lower, table.seen), result.estimate)
    result.upper = max(result.upper, result.estimate)
    if empty := [name for name in table.lists if name not in used.lists]:
        result.notes.append(f"Nobody is on {', '.join(empty)}.")
    if (shared := used.shared) < FEW_SHARED:
        result.doubts.append(
            f"only {shared:.0f} of the people seen {'is' if shared < 1.5 else 'are'} on two lists or more"
        )
    _name_empty_overlaps(used, result)
    return result


def _run(table: Table, used: Table, options: Options) -> Estimate:
    name = "chapman" if options.model == "average" else options.model  # two lists leave nothing to average
    if name in OTHERS:
        module, function = OTHERS[name]
        table = table if module in ("behaviour", "latent_class") else used  # to these, an empty list is evidence
        result = getattr(import_module(f"linkcount.pipeline.population.estimators.{module}"), function)(table, options)
    elif name in CLASSICAL:
        table = used if "t" in name.partition("-")[0] and not options.bias_correction else table
        result = estimate_loglinear(table, classical_model(table, name), options)
    else:
        result = estimate_loglinear(table, hierarchical_model(table, parse_formula(name, table.lists)), options)
    if options.bias_correction:
        from linkcount.pipeline.population.estimators.bias import correct_bias

        result = correct_bias(table, result)
    return result


def _name_empty_overlaps(table: Table, result: Estimate) -> None:
    empty = table.overlaps < NOBODY
    np.fill_diagonal(empty, True)
    isolated = empty.all(axis=1)
    for i in np.flatnonzero(isolated):
        result.doubts.append(
            f"{table.lists[i]} shares nobody with any other list (no overlap), so how many people like its own "
            "were missed cannot be estimated"
        )
    pairs = [
        f"{table.lists[i]} and {table.lists[j]}"
        for i, j in combinations(np.flatnonzero(~isolated).tolist(), 2)
        if empty[i, j]
    ]
    if pairs:
        named = "; ".join(pairs[:8]) + (f"; and {len(pairs) - 8} more pairs" if len(pairs) > 8 else "")
        result.notes.append(f"Empty overlaps, where the lists' dependence cannot be estimated: {named}.")
