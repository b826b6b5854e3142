"""Recognise the columns that are the year, month and day of one date."""

import re
from collections.abc import Callable, Mapping

from linkcount.pipeline.records.cleaning.headings import heading_key, meaning

ROLES = ("year", "month", "day")
_RANGES = {"year": (1000, 2700), "month": (1, 12), "day": (1, 31)}
_UNKNOWN = ("0", "99", "9999")
_EVENTS = {"b": "birth", "d": "death"}


def date_groups(counts: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, str]]:
    """From the counts of each column's numbers, return the columns of each date by role, under the name of its event.

    The event is "birth", say, or whatever else the headings share, or empty. A date may lack some of its parts.
    """
    groups: dict[str, dict[str, str]] = {}
    unnamed: dict[str, list[str]] = {role: [] for role in ROLES}
    for column, numbers in counts.items():
        role, event = _read_heading(column, lambda role, numbers=numbers: _fits(numbers, role))  # type: ignore[misc]
        if role:
            groups.setdefault(event, {}).setdefault(role, column)
        elif not meaning(column).concept and (role := _plain_role(numbers)):
            unnamed[role].append(column)
    # `year` beside `birth_month` and `birth_day` completes them, as do columns known only by their values.
    for event, group in groups.items():
        spare = groups.get("", {})
        if event and spare and len(groups) == 2 and sorted([*group, *spare]) == sorted(ROLES):
            groups = {event: group | spare}
    lone = {role: columns[0] for role, columns in unnamed.items() if len(columns) == 1}
    incomplete = [event for event, group in groups.items() if len(group) < 3]
    event = incomplete[0] if len(incomplete) == 1 else ""
    if len(whole := lone | groups.get(event, {})) == 3:
        groups[event] = whole
    return groups


def event_of(column: str) -> str:
    sense = meaning(column)
    return "_".join(sorted(sense.qualifiers) or sense.rest)


def _read_heading(column: str, fits: Callable[[str], bool]) -> tuple[str | None, str]:
    concept = meaning(column).concept
    if concept in ROLES:
        event = event_of(column)
        return (concept if fits(concept) else None), _EVENTS.get(event, event)
    # Such as by, bm and bd; yb, mb and db; mob and dob; dob_y.
    key = heading_key(column)
    for pattern in (r"(?P<role>[ymd])(?P<event>o?[bd]|birth|)", r"(?P<event>[bd]|do[bd]|birth|death)(?P<role>[ymd])"):
        if match := re.fullmatch(pattern, key):
            role = next(role for role in ROLES if role[0] == match["role"])
            event = match["event"].removeprefix("do").removeprefix("o")
            if fits(role):
                return role, _EVENTS.get(event, event)
    return None, ""


def _inside(numbers: Mapping[str, int], role: str) -> dict[str, int]:
    low, high = _RANGES[role]
    return {number: rows for number, rows in numbers.items() if number.isdigit() and low <= int(number) <= high}


def _fits(numbers: Mapping[str, int], role: str, share: float = 0.9) -> bool:
    known = sum(rows for number, rows in numbers.items() if number not in _UNKNOWN)
    return known > 0 and sum(_inside(numbers, role).values()) >= share * known


def _plain_role(numbers: Mapping[str, int]) -> str | None:
    """Months and days fill their whole range and stop there, and none is rare. Counts and codes seldom do that."""
    if _fits(numbers, "year"):
        return "year" if len(_inside(numbers, "year")) >= 5 else None
    for role in ("month", "day"):
        rows = sorted(_inside(numbers, role).values())
        if len(rows) >= 0.9 * _RANGES[role][1] and _fits(numbers, role, 0.99):
            return role if rows[len(rows) // 4] * len(rows) * 3 > sum(rows) else None
    return None
