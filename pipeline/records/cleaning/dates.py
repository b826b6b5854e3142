"""Dates as YYYYMMDD, with zeros for unknown parts.

Arrow's `strptime` reads them and knows the calendar. This module says which formats a value of each shape may have, and
lets the column choose among them. A parser that guesses value by value would read 1990-13-01 as 13 January.
"""

import datetime
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Calendar
from linkcount.pipeline.records.cleaning import calendars, text
from linkcount.pipeline.records.cleaning.conventions import OPTIONS, SHORT_YEAR, UNDECIDED, Conventions
from linkcount.pipeline.records.cleaning.months import month_numbers
from linkcount.pipeline.records.cleaning.values import Values

FIRST_YEAR = 1000
LAST_YEAR = 2200
IMPOSSIBLE = -1
PARTIAL = r"^0000|^....00|00$"
PARTS = {"year": (10_000, 10_000), "month": (100, 100), "day": (1, 100)}  # divisor and modulus in YYYYMMDD
SERIAL = "serial"  # in place of a format: Excel's count of days
EXCEL_EPOCH = np.datetime64("1899-12-30")
DAYS_TO_1904 = 1_462
END_OF_TIME = r"^9999 ?12 ?31$|^(31 ?12|12 ?31) ?9999$|^31 9999 m12$"  # a database's "never", and no partial date

Formats = tuple[str, ...]  # one, or one for each of day, month and year first

# A shape has 9 for each digit. A month that was named comes last, as m and its number.
FORMATS: dict[str, Formats] = {
    "9999 99? 99?": ("%Y %m %d",),
    "99? 99? 9999": ("%d %m %Y", "%m %d %Y"),
    "99? 99? 99": ("%d %m %y", "%m %d %y", "%y %m %d"),
    "9999 99?": ("%Y %m",),
    "99? 9999": ("%m %Y",),
    "99? 9999 m99?": ("%d %Y m%m",),
    "9999 99? m99?": ("%Y %d m%m",),
    "9999 m99?": ("%Y m%m",),
}
# Shapes that one value cannot explain: the question to ask the column about, and the formats with it and without.
AMBIGUOUS: dict[str, tuple[str, Formats, Formats]] = {
    "9{8}": ("year last", ("%d%m%Y", "%m%d%Y"), ("%Y%m%d",)),
    "9{6}": ("no day", ("%Y%m",), ("%d%m%y", "%m%d%y", "%y%m%d")),
    "9{1,5}": ("serial", (SERIAL,), ("%Y",)),
    "99? 99 m99?": ("year before month name", ("%y %d m%m",), ("%d %y m%m",)),
}
_COUNT = r"^-?\d+([.,]\d*)?([eE]\+?\d\d?)?$"
_UNKNOWN = {"%Y": ("0000", "9999"), "%m": ("00", "99", "0"), "%d": ("00", "99", "0")}
_TIDY = (
    (r"(?i)[t\s_,:]\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt)?\s*([+-]\d\d(:?\d\d)?)?", " "),
    (r"^(\d{8})T?\d{6}Z?$", r"\1"),
    (r"^(\d{5})[.,]\d+$|^(\d{4,8})[.,]0$", r"\1\2"),
    (r"^--|(?i)\?{4}|x{4}|y{4}|u{4}", "0000-"),
    (r"(?i)\?\?|xx|\*\*|__|\b(uu|un|unk|nk|na|dd|mm)\b", "00"),
    (r"^0000-(\d{4})$", r"0000\1"),
    (r"^\d{7}$", r"0\0"),  # a spreadsheet dropped the zero
)


def read_dates(values: Values, conventions: Conventions, column: str, calendar: Calendar | None = None) -> np.ndarray:
    """Return each distinct value as a Gregorian number YYYYMMDD: 0 where nothing is known, or IMPOSSIBLE."""
    if calendar in calendars.COUNTS:
        is_count = text.matches(values.distinct, _COUNT)
        counts = text.substitute(pc.if_else(is_count, values.distinct, "0"), (",", ".")).cast(pa.float64()).to_numpy()
        others = read_dates(values.replaced(text.blanked(values.distinct, is_count)), conventions, column)
        return np.where(is_count, calendars.from_counts(counts, calendar), others)
    spelt = _spelt_plainly(values.distinct, calendar)
    parse = partial(_parse, calendar=calendar)
    shapes = Values.of(text.shapes(spelt))
    dates = np.where(values.filled, IMPOSSIBLE, 0)
    conventions.note(column, {"dates": values.count(values.filled)})

    def of_shape(shape: str) -> np.ndarray:
        return text.matches(shapes.distinct, f"^{shape}$")[shapes.index] & (values.counts > 0)

    for shape in (*FORMATS, *AMBIGUOUS):
        if (mask := of_shape(shape)).any():
            some = spelt.filter(mask)
            rows = values.counts[mask]
            formats = FORMATS.get(shape) or _by_convention(some, rows, parse, conventions, column, *AMBIGUOUS[shape])
            if formats == (SERIAL,) and conventions.epoch_1904:
                some = pc.add(some.cast(pa.int64()), DAYS_TO_1904).cast(pa.string())
            dates[mask] = _in_order([parse(some, one) for one in formats], rows, conventions, column)
            conventions.note(column, {SHORT_YEAR: int(rows[dates[mask] > 0].sum()) * ("%y" in formats[0])})
    if (mask := of_shape("99? m99?")).any():  # Mar-15 may give a day or a year
        month, year = (parse(spelt.filter(mask), one) for one in ("%d m%m", "%y m%m"))
        dates[mask] = np.where(month > 0, month // 100 * 100, year)
    if (late := np.flatnonzero(dates == 1231)).size:
        dates[late[text.matches(spelt.take(late), END_OF_TIME)]] = IMPOSSIBLE
    return np.where(text.among(spelt, ["0"]), 0, dates)


def _spelt_plainly(values: pa.Array, calendar: Calendar | None) -> pa.Array:
    """Leave only a date's numbers, one space apart, and the month that it names."""

    def tidied(some: pa.Array) -> pa.Array:
        some = text.substitute(text.plain_letters(some), *_TIDY)
        numbers = text.words(text.substitute(some, (r"\D+", " ")))
        months = month_numbers(some, calendar) * ~text.matches(numbers, " .* ")
        named = pc.binary_join_element_wise(numbers, pa.array(months).cast(pa.string()), " m")
        mistyped = text.matches(some, r"\d[A-Za-z]\d") & (months == 0)
        return pc.if_else(mistyped, "", pc.if_else(months > 0, named, numbers))

    shapes = Values.of(text.shapes(values))
    plain = text.matches(shapes.distinct, r"^(9+[-/. ]9+[-/. ]9+|9{8}|9{0,6})$")[shapes.index]
    return text.words(text.changed(values, ~plain, tidied))


def _by_convention(
    spelt: pa.Array,
    rows: np.ndarray,
    parse: Callable[[pa.Array, str], np.ndarray],
    conventions: Conventions,
    column: str,
    question: str,
    *options: Formats,
) -> Formats:
    """The values that only one of the options can read vote for it."""
    with_it, without = (np.any([parse(spelt, one) >= 0 for one in formats], axis=0) for formats in options)
    if question == "serial":  # any year is also a count of days
        with_it = text.lengths(spelt) == 5
    elif question == "no day":  # and most months since 1900 are also a date of the 19th or 20th
        with_it &= pc.greater(spelt, "15").to_numpy(zero_copy_only=False)
        without &= ~with_it
    votes = {f"for {question}": with_it & ~without, f"against {question}": without & ~with_it}
    conventions.note(column, {fact: int(rows[mask].sum()) for fact, mask in votes.items()})
    return options[0] if conventions.ask(question, column) else options[1]


def _in_order(readings: list[np.ndarray], rows: np.ndarray, conventions: Conventions, column: str) -> np.ndarray:
    """Read values such as 01/02/1990 in the order that the list's other dates show."""
    if len(readings) == 1:
        return readings[0]
    by_order = dict(zip(OPTIONS["dates"], [*readings, np.full(len(rows), IMPOSSIBLE)], strict=False))
    latest = np.max(readings, axis=0)
    ruled_out = {f"against {order}": (latest >= 0) & (dates < 0) for order, dates in by_order.items()}
    conventions.note(column, {fact: int(rows[mask].sum()) for fact, mask in ruled_out.items()})
    if order := conventions.ask("dates", column):
        return by_order[str(order)]
    undecided = np.any([(dates >= 0) & (dates != latest) for dates in readings], axis=0)
    conventions.note(column, {f"{UNDECIDED} dates": int(rows[undecided].sum())})
    return latest if conventions.tentative else np.where(undecided, IMPOSSIBLE, latest)


def _parse(spelt: pa.Array, layout: str, calendar: Calendar | None = None) -> np.ndarray:
    """Read values in one format, in which zeros or nines may stand for an unknown part."""
    if calendar and layout != SERIAL:
        year, month, day = _numbers(spelt, layout, calendar)
        is_foreign = calendars.is_of(calendar, year)
        dates = _parse(spelt, layout)
        dates[is_foreign] = calendars.to_gregorian(year[is_foreign], month[is_foreign], day[is_foreign], calendar)
        return dates
    dates = _whole(spelt, layout)
    if layout != SERIAL and (left := np.flatnonzero(dates < 0)).size:
        left = left[text.matches(spelt.take(left), r"00|99|\b0\b")]
        for partial_layout in _with_unknown_parts(layout):
            if left.size:
                dates[left] = _whole(spelt.take(left), partial_layout)
                left = left[dates[left] < 0]
    return dates


def _numbers(spelt: pa.Array, layout: str, calendar: Calendar) -> list[np.ndarray]:
    """Return the year, month and day as they are written, since `strptime` knows only the Gregorian months."""
    digits = r"\d\d?" if " " in layout else r"\d\d"
    groups = {"%Y": r"(?P<y>\d{4})", "%y": r"(?P<y>\d\d)", "%m": f"(?P<m>{digits})", "%d": f"(?P<d>{digits})"}
    found = pc.extract_regex(spelt, "^" + re.sub("%.", lambda match: groups[match[0]], layout) + "$")
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    nothing = pa.nulls(len(spelt), pa.string())
    year, month, day = (parts.get(part, nothing).fill_null("0").cast(pa.int64()).to_numpy() for part in "ymd")
    if "%y" in layout:
        year = _with_century(year, calendars.this_year(calendar)) * found.is_valid().to_numpy(zero_copy_only=False)
    return [year, month * (month != 99), day * (day != 99)]


def _with_unknown_parts(layout: str) -> Iterator[str]:
    parts = [part for part in _UNKNOWN if part in layout]
    for words in product(*((part, *_UNKNOWN[part][: None if " " in layout else 2]) for part in parts)):
        changed = layout
        for part, word in zip(parts, words, strict=True):
            changed = changed.replace(part, word)
        if changed != layout:
            yield changed


def _whole(spelt: pa.Array, layout: str) -> np.ndarray:
    if layout == SERIAL:
        count = spelt.cast(pa.int64()).to_numpy()
        times = pa.array(EXCEL_EPOCH + count + (count < 61))  # Excel counts a 29 February 1900
    else:
        times = pc.strptime(spelt, layout, "s", error_is_null=True)
    valid = times.is_valid().to_numpy(zero_copy_only=False)
    year, month, day = (part(times).fill_null(0).to_numpy() for part in (pc.year, pc.month, pc.day))
    if layout != SERIAL:
        year = _with_century(year, datetime.date.today().year) if "%y" in layout else year * ("%Y" in layout)
        month = month * ("%m" in layout)
        day = day * ("%d" in layout)
        valid &= (year >= FIRST_YEAR) & (year <= LAST_YEAR) | ("%Y" not in layout)
    return np.where(valid, year * 10_000 + month * 100 + day, IMPOSSIBLE)


def from_parts(
    year: np.ndarray, month: np.ndarray, day: np.ndarray, calendar: Calendar | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Join three columns, leaving out only the parts that cannot be. Also return which rows had such a part."""
    year, month, day = (np.where(part == nines, 0, part) for part, nines in ((year, 9999), (month, 99), (day, 99)))
    months, years = calendars.CALENDARS[calendar][1:] if calendar else (12, range(LAST_YEAR))
    ranges = ((year, FIRST_YEAR, max(LAST_YEAR, years.stop)), (month, 1, months), (day, 1, 31))
    kept = [part * ((part >= low) & (part <= high)) for part, low, high in ranges]
    joined = pa.array(kept[0] * 10_000 + kept[1] * 100 + kept[2]).dictionary_encode()
    distinct = joined.dictionary.to_numpy()
    dates = _parse(_digits(distinct), "%Y%m%d", calendar)
    lacks_day = dates < 0
    dates[lacks_day] = np.maximum(_parse(_digits(distinct[lacks_day] // 100 * 100), "%Y%m%d", calendar), 0)
    at = joined.indices.to_numpy()
    return dates[at], (kept[0] != year) | (kept[1] != month) | (kept[2] != day) | lacks_day[at]


def as_text(dates: np.ndarray) -> pa.Array:
    return text.blanked(_digits(np.maximum(dates, 0)), dates <= 0)


def _digits(dates: np.ndarray) -> pa.Array:
    return pc.ascii_lpad(pa.array(dates).cast(pa.string()), 8, "0")


def _with_century(year: np.ndarray, now: int) -> np.ndarray:
    """Take the latest year with these last digits that is not in the future."""
    return now - (now - year) % 100
