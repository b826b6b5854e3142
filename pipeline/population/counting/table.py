"""From corrected counts to the table that is estimated, and an account of what was done on the way."""

from dataclasses import replace
from typing import Any

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.areas import resample_areas
from linkcount.pipeline.population.blanks import blanks_of, impute
from linkcount.pipeline.population.capture_counts import CaptureCounts
from linkcount.pipeline.population.correction import copies_of
from linkcount.pipeline.population.counting.rules import INSIDE, REASONS, Rules
from linkcount.pipeline.population.counting.tally import Counted
from linkcount.pipeline.population.reach import Gaps, find_gaps, unreached, within_reach
from linkcount.pipeline.population.strata import Strata, add_by, label_order

MOST_SHOWN = 60  # labels of a column, for each list to be given by it


def histories(counts: CaptureCounts, lists: int) -> np.ndarray:
    return (copies_of(counts.vector, lists) > 0) @ (1 << np.arange(lists))


def table_to_estimate(
    corrected: CaptureCounts, counted: Counted, rules: Rules, seed: int
) -> tuple[Strata, dict[str, Any]]:
    """Also returns the section `counting` of the summary."""
    strata = _as_strata(corrected, rules)
    for survey, column in rules.areas.items():
        strata = resample_areas(strata, column, survey, seed)
    blanks = [blanks_of(strata, column) for column in strata.by]
    gaps = _gaps(strata, rules)
    strata = impute(strata, seed, gaps, {one.column: one.name for one in rules.hints})
    strata, outside = _filtered(strata, rules.filters)
    needless = [one.name for one in rules.covariates if not any(one.name in some for some in gaps.values())]
    strata = strata.merged([column for column in rules.modelled if column not in needless])
    strata, strays = within_reach(strata, gaps)
    strata = _without_negative_histories(strata)

    records, people = counted.left_out.astype(int)
    left_out = [
        {
            "list": rules.lists[bit],
            "reason": REASONS[why],
            "records": int(records[why, bit]),
            "people": int(people[why, bit]),
        }
        for why, bit in zip(*np.nonzero(records), strict=True)
    ]
    left_out += [
        {"list": name, "reason": "beyond_reach", "records": round(count), "people": round(count)}
        for name, count in strays.items()
        if round(count)
    ]
    labels = zip(strata.by, blanks, counted.contradictions.tolist(), strict=True)
    return replace(strata.rare_last(), complete=True), {
        "left_out": left_out,
        "outside_population": outside,
        "copies": [
            {"list": rules.lists[one.copier], "of": rules.lists[one.original], "direction_known": one.is_clear}
            for one in rules.copying
        ],
        "gaps": gaps,
        "unreached": unreached(strata, gaps),
        "labels": [{"column": name, "blank": round(blank), "contradictory": odd} for name, blank, odd in labels],
        "lists_by": {column: rows for column in strata.columns if (rows := _lists_by(strata, column))},
    }


def _as_strata(corrected: CaptureCounts, rules: Rules) -> Strata:
    linked, best, *rest = corrected.counts.T
    draws, invisible = rest[: -len(INVISIBLE)], rest[-len(INVISIBLE) :]
    by = tuple(rules.study.population.by)
    outsiders = [rules.study.lists[name].outsiders for name in rules.lists]
    suspected = True if True in outsiders or False not in outsiders else None
    return Strata(
        lists=tuple(rules.lists),
        by=by,
        labels=corrected.strata,
        stratum=corrected.stratum,
        history=histories(corrected, len(rules.lists)),
        versions=np.array([best, linked, *invisible, *draws]),
        covariates=tuple(rules.columns[len(by) :]),
        copies=tuple(1 << one.copier | 1 << one.original for one in rules.copying),
        suspect=sum((stated is suspected) << bit for bit, stated in enumerate(outsiders)),
    ).merged()


def _without_negative_histories(strata: Strata) -> Strata:
    """A correction may take more people from a history than it has. Single cells may stay below 0, as they add up."""
    history = np.unique(strata.history, return_inverse=True)[1]
    totals = add_by(history, strata.versions, history.max() + 1)
    return replace(strata, versions=strata.versions * (totals >= 0)[:, history])


def _gaps(strata: Strata, rules: Rules) -> Gaps:
    stated = {name: reach for name in rules.lists if (reach := rules.study.lists[name].reach) is not None}
    gaps = find_gaps(strata, rules.modelled, stated)
    for name, reach in stated.items():
        for column, condition in reach.items():
            labels = [label for (label,) in strata.groups([column])[0] if label is not None]
            is_reached = rules.meets(labels, column, condition)
            if outside := [label for label, reached in zip(labels, is_reached, strict=True) if not reached]:
                gaps.setdefault(name, {})[column] = outside
    return {
        name: {column: sorted(labels, key=lambda label: label_order((label,))) for column, labels in some.items()}
        for name, some in gaps.items()
    }


def _filtered(strata: Strata, filters: list[str]) -> tuple[Strata, int]:
    """Keep the people who meet the study's conditions. Also returns how many do not."""
    labels, group = strata.groups(filters)
    is_inside = np.array([set(label) <= {INSIDE} for label in labels], bool)[group][strata.stratum]
    if not is_inside.any():
        raise InputError("No record is left to count. Loosen the conditions under `where`.")
    return strata.take(np.flatnonzero(is_inside)), round(strata.as_linked[~is_inside].sum())


def _lists_by(strata: Strata, column: str) -> list[dict[str, Any]]:
    """The people seen with each label, and those on each list."""
    labels, group = strata.groups([column])
    if len(labels) > MOST_SHOWN:
        return []
    seen, *listed = add_by(group, np.vstack([strata.sums(strata.versions[0]), strata.listed()]), len(labels)).clip(0)
    return [
        {
            "label": labels[at][0],
            "seen": seen[at],
            "lists": {name: on[at] for name, on in zip(strata.lists, listed, strict=True)},
        }
        for at in sorted(range(len(labels)), key=lambda at: label_order(labels[at]))
    ]
