"""Warnings for changes since the previous run that new records alone would not explain."""

from collections.abc import Iterator
from typing import Any

from linkcount.pipeline.core.errors import InputError

ESTIMATE_JUMP = 0.05
RETIRED_SHARE = 0.02
MOST_SPLIT = 0.1
WEIGHT_JUMP = 2.0  # bits
RATE_JUMP = 0.01

Summary = dict[str, Any]


def drift_warnings(before: Summary, now: Summary, changes: Summary) -> list[str]:
    return [*_lists(before, now), *_ids(before, changes), *_model(before, now), *_estimate(before, now)]


def ids_on_trust(before: Summary, changes: Summary) -> str:
    """Without the previous run's values, only its entities can show that the records have been renumbered."""
    linked = sum(before["linkage"]["entity_sizes"][1:])
    if changes["splits"] > max(MOST_SPLIT * linked, 1):
        raise InputError(
            f"{changes['splits']:,} of the previous run's {linked:,} entities with several records have come apart, as "
            "happens when a list's ids are given out afresh. That run has lost its folder `stages`, so its records "
            "cannot be followed by their values. Give the lists their earlier ids, or leave out --previous."
        )
    return "The previous run has lost its folder `stages`, so each record was taken to have kept its id."


def _lists(before: Summary, now: Summary) -> Iterator[str]:
    for name, earlier in before["records"].items():
        if name not in now["records"]:
            yield f"The list {name} was in the previous run and is missing from this one."
        elif now["records"][name] < earlier:
            yield f"The list {name} shrank from {earlier:,} to {now['records'][name]:,} records since the previous run."


def _ids(before: Summary, changes: Summary) -> Iterator[str]:
    if changes["retired"] > RETIRED_SHARE * before["entities"]:
        yield (
            f"{changes['retired']:,} of the previous run's {before['entities']:,} entity ids were retired. "
            "Check that the lists have kept their names and their record ids."
        )


def _model(before: Summary, now: Summary) -> Iterator[str]:
    earlier = _weights(before)
    later = _weights(now)
    moved = sorted(name for name in earlier.keys() & later.keys() if abs(earlier[name] - later[name]) > WEIGHT_JUMP)
    if moved:
        yield (
            f"The linkage model jumped since the previous run: the mean weight of {', '.join(moved)} moved by "
            f"more than {WEIGHT_JUMP:g} bits. Check whether the lists are now recorded differently."
        )
    for rate in ("false_match_rate", "missed_match_rate"):
        old, new = ((summary.get("linkage") or {}).get(rate) for summary in (before, now))
        if old is not None and new is not None and new > max(1.5 * old, old + RATE_JUMP):
            yield f"The {rate.replace('_', ' ')} jumped from {old:.1%} to {new:.1%} since the previous run."


def _weights(summary: Summary) -> dict[str, float]:
    """Each field's mean weight among matches. Single levels will not do, since each run draws their bounds anew."""
    return {name: sum(row["m"] * row["weight"] for row in rows) for name, rows in summary["fit"]["fields"].items()}


def _estimate(before: Summary, now: Summary) -> Iterator[str]:
    old = before["population"]
    new = now.get("population")
    if old and not new:
        yield "The previous run estimated the population, and this one cannot."
    elif old and new:
        if abs(new["estimate"] / old["estimate"] - 1) > ESTIMATE_JUMP:
            yield f"The estimate jumped from {old['estimate']:,.0f} to {new['estimate']:,.0f} since the previous run."
        if new["model"] != old["model"]:
            yield f"The population model changed from {old['model']} to {new['model']} since the previous run."
