"""Numbers, dates and single cells as the text that a person would read."""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

OUT_OF_RANGE = "out of range"  # in place of a date outside the years 1 to 9999, which Arrow would garble
_DAYS = (-719_162, 2_932_896)  # those years, in days from 1970
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_ZERO_FRACTION = r"(\.\d*[1-9])0+$|\.0+$"


def each(values: pa.Array, write: Callable[[Any], str]) -> pa.Array:
    """Call Python once for each distinct value."""
    encoded = values.dictionary_encode()
    return pa.array(map(write, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def floats(values: pa.Array) -> pa.Array:
    """Whole numbers lose their `.0`, since pandas turns a column of ids with gaps into floats."""
    if values.type == pa.float16():
        return floats(each(values.cast(pa.float32()), lambda one: str(np.float16(one))).cast(pa.float64()))
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
    digits = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
    others = pc.if_else(pc.or_(whole, pc.is_nan(values)), None, values).cast(pa.string())
    return pc.coalesce(digits, _without_exponents(others))


def decimals(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(_without_exponents(values.cast(pa.string())), _ZERO_FRACTION, r"\1")


def _without_exponents(numbers: pa.Array) -> pa.Array:
    odd = pc.match_substring(numbers, "e", ignore_case=True).fill_null(False)
    return pc.replace_with_mask(numbers, odd, each(numbers.filter(odd), lambda one: format(Decimal(one), "f")))


def times(values: pa.Array) -> pa.Array:
    kind = values.type
    if types.is_duration(kind):
        return each(values.cast(pa.int64()), lambda count: _duration(count, _PER_SECOND[kind.unit]))
    if types.is_interval(kind):
        return each(values, lambda one: f"{one.months} months {one.days} days {_duration(one.nanoseconds, 10**9)}")
    if types.is_time(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), _ZERO_FRACTION, r"\1")
    per_day = 1 if types.is_date32(kind) else 86_400 * _PER_SECOND[getattr(kind, "unit", "ms")]
    counts = values.view(pa.int32() if types.is_date32(kind) else pa.int64()).cast(pa.int64())
    first = max(_DAYS[0] * per_day, -(2**63))
    last = min((_DAYS[1] + 1) * per_day - 1, 2**63 - 1)
    within = pc.and_(pc.greater_equal(counts, first), pc.less_equal(counts, last))
    values = pc.if_else(within, values, None)
    if not types.is_timestamp(kind):
        return pc.if_else(within, values.cast(pa.string()), OUT_OF_RANGE)
    if kind.tz:  # as the clocks of its own zone showed it
        values = values.cast(pa.timestamp(kind.unit)) if kind.tz == "UTC" else pc.local_timestamp(values)
    written = pc.replace_substring_regex(values.cast(pa.string()), r" 00:00:00(?:\.0+)?$|" + _ZERO_FRACTION, r"\1")
    return pc.if_else(within, written, OUT_OF_RANGE)


def _duration(count: int, per_second: int) -> str:
    seconds, fraction = divmod(abs(count), per_second)
    days, seconds = divmod(seconds, 86_400)
    clock = f"{datetime.timedelta(seconds=seconds)}{format(Decimal(fraction) / per_second, 'f')[1:]}"
    words = [f"{days} days"] * bool(days) + [clock] * bool(seconds or fraction or not days)
    return "-" * (count < 0) + " ".join(words)


def cell_as_text(value: object) -> str | None:
    """Write one value of a workbook, a JSON object or a column of mixed types."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        if value.is_integer():
            return str(int(value))
        return None if value != value else np.format_float_positional(value)
    if isinstance(value, Decimal):
        return re.sub(_ZERO_FRACTION, r"\1", format(value, "f"))
    if isinstance(value, list | tuple | dict | np.ndarray):
        items = value.values() if isinstance(value, dict) else value
        return " ".join(filter(None, map(cell_as_text, items)))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=None)
    return str(value).removesuffix(" 00:00:00")
