"""Bands of numbers and dates, and conditions on a column's labels."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.settings import Condition, Limits, Value
from linkcount.pipeline.records.cleaning import codings
from linkcount.pipeline.records.cleaning.values import Values

_DATE = re.compile(r"(\d{4})(?:-(\d\d))?(?:-(\d\d))?")
_LEADING_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def banded(values: Values, starts: Sequence[Value], is_date: bool, setting: str) -> Values:
    """Put each value in the last band that starts at or below it. A value that is no number becomes blank."""
    edges = [_bound(start, is_date, setting) for start in starts]
    if any(first >= second for first, second in pairwise(edges)):
        raise InputError(f"{setting}: each band must start after the one before it.")
    are_whole = all(isinstance(start, int) for start in starts)
    between = [f"{start}–{int(end) - 1}" if are_whole else f"{start}–<{end}" for start, end in pairwise(starts)]
    names = [f"<{starts[0]}", *between, f"{starts[-1]}+"]

    def band(label: str) -> str:
        first, last = _span(label, is_date)
        place = bisect_right(edges, first)
        return names[place] if not math.isnan(first) and place == bisect_right(edges, last) else ""

    return values.replaced(pa.array(map(band, values.distinct.to_pylist()), pa.string()))


def meets(labels: Sequence[str], condition: Condition, is_date: bool, setting: str) -> np.ndarray:
    """Whether each label meets the condition. Case, accents and spacing do not matter."""
    limits = condition if isinstance(condition, Limits) else Limits(exclude=condition)
    named = codings.fold([str(value) for value in limits.exclude or ()])
    is_named = np.isin(codings.fold(list(labels)), named)
    if not isinstance(condition, Limits):
        return is_named
    first, last = np.reshape([_span(label, is_date) for label in labels], (-1, 2)).T
    is_met = ~is_named
    if limits.min is not None:
        is_met &= last >= _bound(limits.min, is_date, setting)
    if limits.max is not None:
        is_met &= first <= _bound(limits.max, is_date, setting, fill="99")
    return is_met


def refuse_unknown(labels: Sequence[str], condition: Condition, setting: str) -> None:
    """A misspelt label would silently leave people out."""
    named = (condition.exclude or []) if isinstance(condition, Limits) else condition
    known = set(codings.fold(list(labels)))
    for value, folded in zip(named, codings.fold([str(value) for value in named]), strict=True):
        if folded not in known:
            raise InputError(f"{setting}: no record has {value!r}. Spell it as the largest list does, after `recode`.")


def _bound(value: Value, is_date: bool, setting: str, fill: str = "00") -> float:
    if is_date and (date := _DATE.fullmatch(str(value))):
        return float("".join(date.groups(fill)))
    if is_date or isinstance(value, str):
        raise InputError(
            f"{setting}: {value!r} is not {'a year or a date such as 2001-06-30' if is_date else 'a number'}."
        )
    return float(value)


def _span(label: str, is_date: bool) -> tuple[float, float]:
    """The least and the greatest value that a label may stand for. A band stands for its start."""
    if label.startswith("<"):
        return -math.inf, -math.inf
    if is_date and len(label) == 8 and label.isdecimal():
        year, month, day = label[:4], label[4:6], label[6:]
        if year == "0000":
            return math.nan, math.nan
        return float(year + max(month, "01") + max(day, "01")), float(
            year + month.replace("00", "12") + day.replace("00", "31")
        )
    if is_date and (date := _DATE.match(label)):
        return (float("".join(date.groups("01"))),) * 2
    number = _LEADING_NUMBER.match(label)
    return (float(number[0]) if number else math.nan,) * 2
