"""How far the total moves when a list is left out, or another family of model is used. Nothing is linked again."""

from dataclasses import replace
from typing import Any

import numpy as np

from linkcount.pipeline.core.work import map_here
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.figures import estimate_population
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import Strata

FAMILIES = (
    "average",
    "Mt",
    "Mth-chao",
    "Mth-poisson",
    "Mth-darroch",
    "Mth-gamma",
    "bic",
    "sparse",
    "graphical",
    "latent-class",
)
_KEPT = ("estimate", "lower", "upper", "seen", "weak")


def without_each_list(strata: Strata, options: Options) -> list[dict[str, Any]]:
    """By the run's own estimator, unless that is a formula, which names the lists."""
    options = replace(options, model="average") if set(options.model) & set("*+^") else options
    seen = strata.sums(strata.versions[0])
    rows = []
    for left_out, name in enumerate(strata.lists if len(strata.lists) > 2 else ()):
        fewer = strata.with_lists([[bit] for bit in range(len(strata.lists)) if bit != left_out]).merged().rare_last()
        row = _row(fewer, options)
        if row["estimate"] is not None and seen @ (strata.reach == 1 << left_out) >= 1:
            row["note"] = "Too low: it omits the strata that no other list reaches."
        rows.append({"without": name} | row)
    return rows


def by_family(strata: Strata, options: Options, models: tuple[str, ...] = FAMILIES) -> list[dict[str, Any]]:
    """On the table with its strata pooled. Where lists have gaps, each set of lists that reach together has one."""
    whole = strata.grouped(())
    if strata.suspect:
        whole = replace(whole, suspect=0)
    rows = []
    for model in models:
        row = _row(whole, Options(model, options.level, options.seed))
        if strata.suspect and row["estimate"] is not None:
            row["note"] = "Too high: it counts the outsiders."
        rows.append({"model": model} | row)
    return rows


def _row(strata: Strata, options: Options) -> dict[str, Any]:
    """Only the corrected table is estimated, with all its doubt."""
    corrected = replace(strata, versions=strata.versions[:1], resampled=strata.deviations, tilts=(), tilted=None)
    try:
        if not np.any(strata.history):
            raise NotEstimable("Nobody is left.")
        figures = estimate_population(corrected, options, map_here, Saved(), lambda _: None).figures
    except NotEstimable as reason:
        return dict.fromkeys(_KEPT) | {"note": str(reason)}
    is_partial = any(warning.startswith("The total lacks") for warning in figures["warnings"])
    note = "Too low: in part of the table it counts only the people seen." if is_partial else None
    return {key: figures[key] for key in _KEPT} | {"note": note}
