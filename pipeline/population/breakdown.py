"""Tables from the joint draws: margins, shares, rates, comparisons and trends, each with its interval."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.draws import Joint
from linkcount.pipeline.population.strata import Label, add_by, label_order

Interval = dict[str, float | None]
MOST_LABELS = 60  # of a column, for the summary to hold its margin


def margin(joint: Joint, by: Sequence[str], where: Mapping[str, Sequence[str]] | None = None) -> Joint:
    """Add the strata up over the other columns, in the order of their labels. `where` keeps only some labels."""
    for column in [*by, *(where or ())]:
        if column not in joint.by:
            raise InputError(f"The run was not split by {column!r}. Add it to `by` under [population], and run again.")
    is_kept = np.ones(len(joint.labels), bool)
    for column, wanted in (where or {}).items():
        own = [label[joint.by.index(column)] for label in joint.labels]
        spelt = {_spelt(name, own, column) for name in wanted}
        is_kept &= [label in spelt for label in own]
    if not is_kept.any():
        raise InputError("No stratum meets all the conditions. Give fewer.")
    places = [joint.by.index(column) for column in by]
    keys = [tuple(label[place] for place in places) for label, kept in zip(joint.labels, is_kept, strict=True) if kept]
    number = {label: place for place, label in enumerate(sorted(set(keys), key=label_order))}
    group = np.array([number[key] for key in keys])
    arrays = {name: value for name, value in vars(joint).items() if isinstance(value, np.ndarray)}
    sums = {name: add_by(group, value[..., is_kept], len(number)) for name, value in arrays.items()}
    return replace(joint, by=tuple(by), labels=list(number), **sums)  # type: ignore[arg-type]


def rows(
    joint: Joint, level: float, denominators: Mapping[Label, float] | None = None, per: float = 1
) -> list[dict[str, Any]]:
    """For each stratum: its population, the people seen, its share, each list's completeness, and any rate."""
    shares = _ratio(joint.population, joint.population.sum(axis=1, keepdims=True))
    table = []
    for at, label in enumerate(joint.labels):
        size = joint.estimate[at]
        drawn = joint.population[:, at]
        row = {
            "stratum": dict(zip(joint.by, label, strict=True)),
            "population": _interval(size, drawn, level),
            "seen": _interval(joint.seen_estimate[at], joint.seen[:, at], level),
            "share": _interval(_ratio(size, joint.estimate.sum()), shares[:, at], level),
            "completeness": {
                name: _interval(_ratio(listed, size).clip(0, 1), _ratio(listed, drawn).clip(0, 1), level)
                for name, listed in zip(joint.lists, joint.listed[:, at], strict=True)
            },
        }
        if denominators is not None:
            row["rate"] = _interval(per * size / denominators[label], per * drawn / denominators[label], level)
        table.append(row)
    return table


def comparison(joint: Joint, first: str, second: str, level: float) -> dict[str, Any]:
    """Of two labels of a margin that has one column."""
    names = [label for (label,) in joint.labels]
    one, other = (names.index(_spelt(name, names, joint.by[0])) for name in (first, second))
    size = joint.estimate
    drawn = joint.population
    return {
        "first": names[one],
        "second": names[other],
        "difference": _interval(size[one] - size[other], drawn[:, one] - drawn[:, other], level),
        "ratio": _interval(_ratio(size[one], size[other]), _ratio(drawn[:, one], drawn[:, other]), level),
        "probability_first_larger": float(np.mean(drawn[:, one] > drawn[:, other])),
    }


def trend(joint: Joint, level: float) -> dict[str, Any] | None:
    """The slope of the least-squares line through a margin of one column. None unless its labels are numbers."""
    places = [at for at, (label,) in enumerate(joint.labels) if re.fullmatch(r"-?\d+(\.\d+)?", label or "")]
    if len(places) < 2 or any(label and at not in places for at, (label,) in enumerate(joint.labels)):
        return None
    x = np.array([float(str(joint.labels[at][0])) for at in places])
    weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
    slopes = joint.population[:, places] @ weights
    return {
        "slope": _interval(joint.estimate[places] @ weights, slopes, level),
        "probability_rising": float(np.mean(slopes > 0)),
    }


def margins(joint: Joint, level: float) -> dict[str, Any]:
    """The section `breakdowns` of the summary: the total, and the margin of each column that has few labels."""
    of_columns = {column: margin(joint, [column]) for column in joint.by}
    return {
        "total": rows(margin(joint, []), level)[0],
        "by": {
            column: {"rows": rows(one, level), "trend": trend(one, level)}
            for column, one in of_columns.items()
            if len(one.labels) <= MOST_LABELS
        },
    }


def _spelt(name: str, labels: Sequence[str | None], column: str) -> str | None:
    alike = {label for label in labels if label and label.casefold() == str(name).strip().casefold()}
    if name not in labels and len(alike) != 1:
        raise InputError(f"No stratum has {name!r} for {column!r}. `--by {column}` shows its labels.")
    return name if name in labels else alike.pop()


def _ratio(top: Any, bottom: Any) -> np.ndarray:
    return np.asarray(top / np.maximum(bottom, 1e-9))


def _interval(estimate: Any, draws: np.ndarray, level: float) -> Interval:
    lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]).tolist()
    return {"estimate": float(estimate), "lower": min(lower, float(estimate)), "upper": max(upper, float(estimate))}
