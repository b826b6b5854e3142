"""The outcome for two unequal dates, numbers or locations."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U
from linkcount.pipeline.comparison.sieve_kernel import byte
from linkcount.pipeline.core.jit import inline, inner

UNITS_PER_DEGREE = 10**7
_METRES_PER_UNIT = 111_195 / UNITS_PER_DEGREE
_DAYS_BEFORE = (0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334)


@inner
def compare_dates(a: np.uint64, b: np.uint64) -> int:
    """A date is its year, month and day in the bytes 2-3, 1 and 0, with zeros for unknown parts."""
    year_a = np.int64(a >> U(16))
    month_a = byte(a, 1)
    day_a = byte(a, 0)
    year_b = np.int64(b >> U(16))
    month_b = byte(b, 1)
    day_b = byte(b, 0)
    years = abs(year_a - year_b)
    known = (year_a * year_b > 0) + (month_a * month_b > 0) + (day_a * day_b > 0)
    agree = (year_a == year_b > 0) + (month_a == month_b > 0) + (day_a == day_b > 0)
    if known < 3:
        if known == agree:
            return (o.MISSING, o.FITS_ONE_PART, o.FITS_TWO_PARTS)[agree]
        if year_a * year_b == 0:
            return o.DIFFERENT
        if month_a * month_b > 0 and abs((year_a - year_b) * 12 + month_a - month_b) == 1:
            return o.WEEKS_APART
    else:
        if month_a == month_b and day_a == day_b:
            return o.NEAR_YEAR if years <= 2 or years == 10 else o.OTHER_YEAR
        days = abs((year_a - year_b) * 365 + _DAYS_BEFORE[month_a] - _DAYS_BEFORE[month_b] + day_a - day_b)
        if years == 0 and (month_a == day_a == 1 or month_b == day_b == 1):
            return o.FIRST_OF_YEAR
        if days <= 3:
            return o.DAYS_APART
        if years == 0 and month_a == day_b and day_a == month_b:
            return o.DAY_MONTH_SWAPPED
        if years == 0 and agree == 2:
            return o.OTHER_DAY if month_a == month_b else o.OTHER_MONTH
        if days <= 31:
            return o.WEEKS_APART
    return o.SAME_YEAR if years == 0 else o.YEARS_APART if years <= 2 else o.DIFFERENT


@inline
def compare_numbers(gap: float, reach: float, step: float) -> int:
    """`gap` is between their middles, and `reach` is the sum of their half widths, where either is a range."""
    steps = (gap - reach) / step - 1e-9
    if reach:
        return o.FITS_RANGE if steps <= 0 else o.NEAR_RANGE if steps <= 2 else o.DIFFERENT
    return o.DIFFERENT if steps > 10 else o.WITHIN_1 + (steps > 1) + (steps > 2) + (steps > 5)


@inner
def compare_locations(a: np.uint64, b: np.uint64) -> int:
    """The latitude is the low half of a location, and the longitude the high. Within 100 km the earth is flat."""
    north_a = np.int64(a << U(32)) >> 32
    north_b = np.int64(b << U(32)) >> 32
    east = abs((np.int64(a) >> 32) - (np.int64(b) >> 32))
    latitude = (north_a + north_b) * (np.pi / 360 / UNITS_PER_DEGREE)
    across = min(east, 360 * UNITS_PER_DEGREE - east) * np.cos(latitude)
    along = float(north_a - north_b)
    metres = _METRES_PER_UNIT * np.sqrt(across * across + along * along)
    outcome = o.NEAREST
    for bound in o.METRES:
        outcome += metres > bound
    return o.DIFFERENT if metres > o.METRES[-1] else outcome
