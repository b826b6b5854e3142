"""Dates in any spelling, as YYYYMMDD with zeros for unknown parts."""

import datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.prepare import text
from pipeline.prepare.habits import OPTIONS, Habits
from pipeline.prepare.kernels import digit_runs
from pipeline.prepare.values import Values

FIRST_YEAR, LAST_YEAR = 1000, 2200
IMPOSSIBLE = -1
PARTIAL = r"^0000|^....00|00$"
EXCEL_EPOCH = np.datetime64("1899-12-30")
# Where two languages use one word for different months, the earlier wins.
LANGUAGES = (
    "en es fr pt de it nl pl ru uk tr sv da nb fi cs sk ro hu sq sr_Latn sr bs bg el ca id ms sw fil ar ar_SY fa he hi"
)
_DAYS = np.array([31, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_TIDY = (
    (r"(?i)[t\s_,:]\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*(z|utc|gmt)?\s*([+-]\d\d(:?\d\d)?)?", " "),
    (r"^(\d{8})T?\d{6}Z?$", r"\1"),
    (r"^(\d{5})[.,]\d+$|^(\d{4,8})[.,]0$", r"\1\2"),
    (r"^--|(?i)\?{4}|x{4}|y{4}|u{4}", "0000-"),
    (r"(?i)\?\?|xx|\*\*|__|\b(uu|un|unk|nk|na|dd|mm)\b", "00"),
    (r"^0000-(\d{4})$", r"0000\1"),
)


def read_dates(values: Values, habits: Habits, column: str) -> np.ndarray:
    """Return each distinct value as a number YYYYMMDD: 0 where nothing is known, or IMPOSSIBLE."""
    spelt = values.distinct
    _, _, runs, others = digit_runs(*text.buffers(spelt))
    unusual = (others > 0) | (runs == 2)
    spelt = text.changed(spelt, unusual, lambda some: text.substitute(text.plain_letters(some), *_TIDY))
    numbers, widths, runs, others = digit_runs(*text.buffers(spelt))
    named = np.zeros(len(spelt), int)
    if (worded := (others > 0) & (runs < 3)).any():
        named[worded] = month_numbers(spelt.filter(worded))
    _split_compact(numbers, widths, runs, (runs == 1) & (named == 0), values, habits, column)

    (first, second, third), long, short = numbers, widths >= 3, widths <= 2
    dates = np.where(values.filled, IMPOSSIBLE, 0)
    year_last = (runs == 2) & short[0] & long[1]
    for mask, year, month, day in (
        ((runs == 3) & long[0] & short[1] & short[2], first, second, third),
        ((runs == 2) & long[0] & short[1], first, np.where(named, named, second), np.where(named, second, 0)),
        (year_last, second, np.where(named, named, first), np.where(named, first, 0)),
        ((runs == 1) & long[0], first, named, 0),
        ((runs == 1) & short[0] & (named > 0), np.where(first > 31, _with_century(first), 0), named, 0),
    ):
        if mask.any():
            dates = np.where(mask, compose(year, month, day), dates)

    two_digit_year = (runs == 2) & short[0] & short[1] & (named > 0)
    if two_digit_year.any():
        leading = (first > 31) | (habits.settings.get("dates") == "year-first")
        year, day = np.where(leading, first, second), np.where(leading, second, first)
        dates = np.where(two_digit_year, compose(_with_century(year), named, day), dates)
    unordered = (runs == 3) & short[0] & short[1] & (values.counts > 0)
    if unordered.any():
        dates = np.where(unordered, _ordered(numbers, short[2], unordered, values, habits, column), dates)
    habits.note(column, {"two-digit year": values.count((two_digit_year | unordered & short[2]) & (dates > 0))})
    return dates


def _ordered(
    numbers: np.ndarray, short_year: np.ndarray, mask: np.ndarray, values: Values, habits: Habits, column: str
) -> np.ndarray:
    """Read values such as 01/02/1990 in the order that the list's other dates show."""
    first, second, third = numbers
    year = np.where(short_year, _with_century(third), third)
    year_first = np.where(short_year, compose(_with_century(first), second, third), IMPOSSIBLE)
    readings = dict(
        zip(OPTIONS["dates"], (compose(year, second, first), compose(year, first, second), year_first), strict=True)
    )
    latest = np.max(list(readings.values()), axis=0)
    possible = mask & (latest != IMPOSSIBLE)
    habits.note(column, {f"against {order}": values.count(possible & (dates < 0)) for order, dates in readings.items()})
    if order := habits.ask("dates", column):
        return readings[str(order)]
    if any((mask & (dates >= 0) & (dates != latest)).any() for dates in readings.values()):
        habits.doubts.add(("dates", column))
    return latest


def _split_compact(
    numbers: np.ndarray,
    widths: np.ndarray,
    runs: np.ndarray,
    single: np.ndarray,
    values: Values,
    habits: Habits,
    column: str,
) -> None:
    """Turn dates written as one number into their three parts, in place."""
    number, width = numbers[0].copy(), widths[0].copy()

    def holds(habit: str, mask: np.ndarray, support: np.ndarray, against: np.ndarray) -> np.ndarray:
        if not (mask & (values.counts > 0)).any():
            habits.note(column, {f"against {habit}": values.count(against)})
            return np.zeros_like(mask)
        habits.note(column, {f"for {habit}": values.count(support), f"against {habit}": values.count(against)})
        return mask & bool(habits.ask(habit, column))

    def put(mask: np.ndarray, parts: tuple[np.ndarray | int, ...], sizes: tuple[int, ...]) -> None:
        for at in range(3 * mask.any()):
            numbers[at], widths[at] = np.where(mask, parts[at], numbers[at]), np.where(mask, sizes[at], widths[at])
        runs[mask] = 3

    if not single.any():
        return
    eight, six, five = single & (width >= 7) & (width <= 8), single & (width == 6), single & (width == 5)
    ends_in_year = (number % 10_000 >= 1300) & (number % 10_000 <= LAST_YEAR)
    year_last = holds("year last", eight, eight & ends_in_year, eight & ~ends_in_year)
    put(year_last, (number // 10**6, number // 10**4 % 100, number % 10**4), (2, 2, 4))
    put(eight & ~year_last, (number // 10**4, number // 100 % 100, number % 100), (4, 2, 2))

    year_and_month = (number >= 150_000) & (compose(number // 100, number % 100, 0) > 0)
    without_day = holds("no day", six, six & year_and_month, six & ~year_and_month)
    put(without_day, (number // 100, number % 100, 0), (4, 2, 2))
    put(six & ~without_day, (number // 10**4, number // 100 % 100, number % 100), (2, 2, 2))

    serial = holds("serial", single & (width <= 5) & (number > 0), five, single & (width > 3) & ~five)
    days = EXCEL_EPOCH + np.where(serial, number + (number < 61), 0)  # Excel counts a 29 February 1900
    months = days.astype("M8[M]")
    put(
        serial,
        (months.astype(int) // 12 + 1970, months.astype(int) % 12 + 1, (days - months).astype(int) + 1),
        (4, 2, 2),
    )
    put(single & (number == 0), (0, 0, 0), (4, 2, 2))


def compose(year: np.ndarray | int, month: np.ndarray | int, day: np.ndarray | int) -> np.ndarray:
    """Return YYYYMMDD, or IMPOSSIBLE. Both zero and all nines say that a part is unknown."""
    year, month, day = (np.where(part == nines, 0, part) for part, nines in ((year, 9999), (month, 99), (day, 99)))
    leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    valid = ((year == 0) | (year >= FIRST_YEAR) & (year <= LAST_YEAR)) & (month >= 0) & (month <= 12) & (day >= 0)
    valid &= day <= _DAYS[np.clip(month, 0, 12)] + (leap & (month == 2))
    return np.where(valid, year * 10_000 + month * 100 + day, IMPOSSIBLE)


def from_parts(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join three columns, leaving out only the parts that cannot be. Also return which rows had such a part."""
    whole = compose(year, month, day)
    year = np.where(compose(year, 0, 0) < 0, 0, year)
    month = np.where(compose(0, month, 0) < 0, 0, month)
    dates = compose(year, month, day)
    return np.where(dates < 0, compose(year, month, 0), dates), whole < 0


def as_text(dates: np.ndarray) -> pa.Array:
    digits = pc.utf8_slice_codeunits(pa.array(np.maximum(dates, 0) + 10**8).cast(pa.string()), 1)
    return text.blanked(digits, dates <= 0)


def _with_century(year: np.ndarray) -> np.ndarray:
    """Take the latest such year that is not in the future."""
    now = datetime.date.today().year
    return now - (now - year) % 100


def month_numbers(values: pa.Array) -> np.ndarray:
    """Return the month that each value names, or 0."""
    lists = pc.ascii_split_whitespace(text.words(pc.replace_substring_regex(values, r"\d+", " ")))
    words = Values.of(lists.flatten())
    spelt = words.distinct.to_pylist()
    names = _month_names("en")
    if any(len(word) > 2 and word not in names for word in spelt):
        names = _month_names(LANGUAGES)
    months = np.array([names.get(word, 0) for word in spelt])[words.index]
    found = np.zeros(len(values), int)
    found[pc.list_parent_indices(lists).to_numpy()[months > 0]] = months[months > 0]  # the last: a weekday comes first
    return found


@cache
def _month_names(languages: str) -> dict[str, int]:
    from babel.dates import get_month_names

    pairs = [("sept", 9), ("setiembre", 9), *zip(_ROMAN, range(1, 13), strict=True)]
    for language in languages.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                pairs += [(name, month) for month, name in get_month_names(width, context, language).items()]  # type: ignore[arg-type]
    folded = text.words(pa.array([name for name, _ in pairs])).to_pylist()
    return {
        name: month
        for name, (_, month) in reversed(list(zip(folded, pairs, strict=True)))
        if name.isalpha() or not name.isascii()
    }
