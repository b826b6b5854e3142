"""Dates in other calendars, and dates that a program stored as a count, as Gregorian dates."""

import datetime
from collections.abc import Callable
from functools import cache

import numpy as np

from linkcount.pipeline.core.study import Calendar

# When each count starts, and how many of its units make a day.
COUNTS: dict[Calendar, tuple[str, int]] = {
    "excel": ("1899-12-30", 1),
    "stata": ("1960-01-01", 1),
    "sas": ("1960-01-01", 1),
    "r": ("1970-01-01", 1),
    "spss": ("1582-10-14", 86_400),
    "sas-seconds": ("1960-01-01", 86_400),
    "unix": ("1970-01-01", 86_400),
    "stata-clock": ("1960-01-01", 86_400_000),
    "unix-milliseconds": ("1970-01-01", 86_400_000),
}
_BUDDHIST_ERA = 543
_ETHIOPIAN_ERA = 276  # years before the Coptic, whose months it shares
_USUAL_YEARS = range(1700, 2200)  # Gregorian


def _solar_hijri(year: int, month: int) -> datetime.date:
    import jdatetime

    return jdatetime.date(year, month, 1).togregorian()


def _lunar_hijri(year: int, month: int) -> datetime.date:
    from convertdate import islamic

    return datetime.date(*islamic.to_gregorian(year, month, 1))


def _umm_al_qura(year: int, month: int) -> datetime.date:
    from hijridate import Hijri, ummalqura

    first, last = ummalqura.HIJRI_RANGE
    return Hijri(year, month, 1).to_gregorian() if first[0] <= year <= last[0] else _lunar_hijri(year, month)


def _buddhist(year: int, month: int) -> datetime.date:
    return datetime.date(year - _BUDDHIST_ERA, month, 1)


def _ethiopian(year: int, month: int) -> datetime.date:
    from convertdate import coptic

    return datetime.date(*coptic.to_gregorian(year - _ETHIOPIAN_ERA, month, 1))


# Each calendar's first day of a month, the months in its year, and the years that can be meant.
CALENDARS: dict[Calendar, tuple[Callable[[int, int], datetime.date], int, range]] = {
    "solar-hijri": (_solar_hijri, 12, range(1100, 1500)),
    "lunar-hijri": (_lunar_hijri, 12, range(1100, 1500)),
    "umm-al-qura": (_umm_al_qura, 12, range(1100, 1500)),
    "buddhist": (_buddhist, 12, range(2250, 2700)),
    "ethiopian": (_ethiopian, 13, range(1700, 2100)),
}


def from_counts(counts: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Return dates as numbers YYYYMMDD, or -1 for a count that leads to no usual year."""
    start, units = COUNTS[calendar]
    days = np.clip(np.floor(counts / units), -(10**6), 10**6).astype(int)
    dates = _as_numbers(np.datetime64(start) + days)
    return np.where(_within(dates // 10_000, _USUAL_YEARS), dates, -1)


def is_of(calendar: Calendar, year: np.ndarray) -> np.ndarray:
    """Whether each year can be one of this calendar. A list may hold Gregorian dates too."""
    return _within(year, CALENDARS[calendar][2])


def this_year(calendar: Calendar) -> int:
    first_day, _, years = CALENDARS[calendar]
    return next(year for year in reversed(years) if first_day(year, 1) <= datetime.date.today())


def to_gregorian(year: np.ndarray, month: np.ndarray, day: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Return numbers YYYYMMDD, or -1 where there is no such date. All years are of the calendar.

    A zero is an unknown part. A bare year or month becomes the Gregorian one that holds its middle.
    """
    months = CALENDARS[calendar][1]
    is_month = (month >= 1) & (month <= months)
    wanted, at = np.unique(year * months + np.where(is_month, month - 1, 6), return_inverse=True)
    start, end = (
        np.array([_first_day(calendar, one + later) for one in wanted.tolist()], "datetime64[D]")[at]
        for later in (0, 1)
    )
    dates = _as_numbers(start + np.where(day > 0, day - 1, 14))
    dates = np.select([month == 0, day == 0], [dates // 10_000 * 10_000, dates // 100 * 100], dates)
    longest = (end - start).astype(int)
    if calendar in ("lunar-hijri", "umm-al-qura"):  # where the moon was seen late, a short month had a 30th day
        longest = 30
    return np.where((month == 0) | (is_month & (day >= 0) & (day <= longest)), dates, -1)


@cache
def _first_day(calendar: Calendar, months_passed: int) -> datetime.date:
    first_day, months, _ = CALENDARS[calendar]
    return first_day(months_passed // months, months_passed % months + 1)


def _within(year: np.ndarray, years: range) -> np.ndarray:
    return (year >= years.start) & (year < years.stop)


def _as_numbers(days: np.ndarray) -> np.ndarray:
    months = days.astype("datetime64[M]")
    year, month = np.divmod(months.astype(int), 12)
    return (year + 1970) * 10_000 + (month + 1) * 100 + (days - months).astype(int) + 1
