"""From stratified tables to the population's figures, as `summary.json` and `linkcount estimate` give them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.blanks import impute
from linkcount.pipeline.population.draws import Joint
from linkcount.pipeline.population.estimators.choice import checked
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.pooling.figures import estimate_pooled
from linkcount.pipeline.population.reach import find_gaps, within_reach
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.separate import Separate
from linkcount.pipeline.population.strata import Strata, label_order

if TYPE_CHECKING:
    from linkcount.pipeline.core.work import Mapper

THIN = 300  # people on two lists or more: a stratum with fewer cannot choose its own model
SEVERAL = 4  # strata; fewer say too little about how strata differ


@dataclass(frozen=True)
class Estimated:
    figures: dict[str, Any]
    joint: Callable[[], Joint | None]  # draws cost time, and are not always wanted


def estimate_population(
    strata: Strata, options: Options, mapper: "Mapper", saved: Saved, say: Callable[[str], None]
) -> Estimated:
    """Raises NotEstimable if no stratum has an estimate."""
    options = checked(options, strata.lists)
    strata, warnings = (strata, []) if strata.complete else completed(strata, options)
    joint: Callable[[], Joint | None]
    whole = None  # the figures with the strata pooled
    if _is_pooled(strata, options):
        population, each, drawn = estimate_pooled(strata, options)
        labels = drawn.labels
        whole = population
        joint = lambda: drawn  # noqa: E731
    else:
        separate = Separate.of(strata, options, mapper, saved, say)
        population = separate.total()
        labels = separate.strata.groups(strata.by)[0]
        each = separate.each() if strata.by else []
        joint = partial(separate.joint, population)
        if strata.by and strata.complete:
            with suppress(NotEstimable):
                whole = estimate_population(strata.grouped(()), options, mapper, saved, say).figures
    population["warnings"] += warnings
    population.pop("tilted", None)
    if strata.by:
        labelled = sorted(zip(labels, each, strict=True), key=lambda pair: label_order(pair[0]))
        rows = [{"stratum": dict(zip(strata.by, label, strict=True))} | row for label, row in labelled]
        population["by"] = list(strata.by)
        population["strata"] = rows
        population["strata_lacking"] = [row["stratum"] for row in rows if row["estimate"] is None]
        if whole:
            population["pooled"] = {key: whole[key] for key in ("estimate", "lower", "upper", "weak")}
        if scenarios := _if_blanks_not_random(strata, rows):
            population["if_blanks_not_random"] = scenarios
    return Estimated(population, joint)


def completed(strata: Strata, options: Options) -> tuple[Strata, list[str]]:
    """Do for a capture table what a run has done for its own. Also returns warnings."""
    gaps = find_gaps(strata, strata.by) if options.pooling == "partial" else {}
    warnings = []
    if blank := float(strata.sums(strata.versions[0]) @ [None in label for label in strata.labels]):
        strata = impute(strata, options.seed, gaps)
        if not any(None in label for label in strata.labels):
            warnings.append(
                f"The {blank:,.0f} people with a blank {' or '.join(strata.by)} were shared among the strata, as the "
                "others with the same lists and labels suggest."
            )
    return within_reach(strata, gaps)[0], warnings


def _is_pooled(strata: Strata, options: Options) -> bool:
    if strata.suspect and (options.model != "average" or options.pooling == "none"):
        raise InputError("Only the default model, with partial pooling, allows for the outsiders that the study names.")
    if options.pooling != "auto" or options.model != "average" or not strata.complete:
        return options.pooling == "partial"
    shared = strata.sums(strata.versions[0] * (np.bitwise_count(strata.history) > 1))
    are_thin = len(shared) >= SEVERAL and np.quantile(shared, 0.25) < THIN
    return bool(are_thin or any(strata.absent) or strata.copies or strata.suspect)


def _if_blanks_not_random(strata: Strata, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each tilt, the population with that label: as estimated, and under the tilt."""
    tilted = [row.pop("tilted", None) for row in rows]
    scenarios = []
    for at, (column, label, factor) in enumerate(strata.tilts):
        if column in strata.by and strata.linked:
            own = [(row, sizes) for row, sizes in zip(rows, tilted, strict=True) if row["stratum"][column] == label]
            reported = sum(row["estimate"] or row["seen"] for row, _ in own)
            moved = sum((sizes and sizes[at]) or row["seen"] for row, sizes in own)
            scenarios.append(
                {"column": column, "label": label, "odds": factor, "reported": reported, "estimate": moved}
            )
    return scenarios
