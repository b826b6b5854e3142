"""The outcome for two unequal values that the sieve let through."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, as_float
from linkcount.pipeline.comparison.row_kernel import ALIAS, CONTENT, FACTS, IDENTITY, Records
from linkcount.pipeline.comparison.scheme import Plan
from linkcount.pipeline.comparison.sieve_kernel import LONG_CODE, byte, may_exceed, most_in_common, slack, sounds_alike
from linkcount.pipeline.comparison.text_kernel import (
    common_start,
    compare_words,
    is_same_word,
    jaro_winkler,
    one_edit_apart,
)
from linkcount.pipeline.core.jit import inline, inner

_LIKE_CODE = 0.85
_LIKE_CROSSED = 0.8
_DAYS_BEFORE = (0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334)


@inner
def _compare_dates(a: np.uint64, b: np.uint64) -> int:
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
def _is_listed(value: np.uint64, table: np.ndarray) -> bool:
    """See `aliases.nickname_pairs`."""
    slot = value >> U(48)
    while table[slot] and table[slot] != value:
        slot += U(1)
    return table[slot] != 0


@inline
def compare_closely(records: Records, plan: Plan, f: np.uint64, a: np.uint64, b: np.uint64) -> int:
    cells = records.cells
    text = records.text
    comparator = plan.comparator[f]
    if comparator == o.DATE:
        return _compare_dates(cells[f, CONTENT, a], cells[f, CONTENT, b])
    if comparator == o.NUMBER:
        steps = abs(as_float(cells[f, CONTENT, a]) - as_float(cells[f, CONTENT, b])) / plan.bounds[f, 3] - 1e-9
        return o.DIFFERENT if steps > 10 else o.WITHIN_1 + (steps > 1) + (steps > 2) + (steps > 5)
    if cells[f, IDENTITY, a] > cells[f, IDENTITY, b]:  # pairing words is not symmetric
        a, b = b, a
    facts_a = cells[f, FACTS, a]
    facts_b = cells[f, FACTS, b]
    at_a = np.int64(records.start[f, a])
    at_b = np.int64(records.start[f, b])
    length_a = byte(facts_a, 3)
    length_b = byte(facts_b, 3)
    shorter = min(length_a, length_b)
    longer = max(length_a, length_b)
    common = most_in_common(cells[f, CONTENT, a], facts_a, cells[f, CONTENT, b], facts_b)
    if comparator == o.CODE:
        if one_edit_apart(text, at_a, length_a, at_b, length_b):
            return o.ONE_EDIT
        is_long = longer >= LONG_CODE and common >= longer - 3
        if is_long and jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions) > _LIKE_CODE:
            return o.LIKE_CODE
        return o.SAME_START if common_start(text, at_a, at_b, shorter) >= max(2, (longer + 1) // 2) else o.DIFFERENT
    words = o.DIFFERENT
    more_a = byte(facts_a, 7)
    more_b = byte(facts_b, 7)
    if comparator == o.NAME:
        if shorter == 1 and text[U(at_a if length_a == 1 else at_b)] < o.FIRST_SYLLABLE:
            return o.INITIAL if text[U(at_a)] == text[U(at_b)] else o.DIFFERENT
        if more_a + more_b:
            words = compare_words(text, at_a, length_a, 1 + more_a, at_b, length_b, 1 + more_b, records.positions)
            if words != o.DIFFERENT and words <= o.WORDS_OVERLAP:
                return words
    # Between names of several words, only the closest spelling says more than their words do.
    similarity = 0.0
    is_by_words = words != o.DIFFERENT or min(more_a, more_b) > 0
    if may_exceed(common, facts_a, facts_b, slack(plan.bounds[f, 0 if is_by_words else 2])):
        similarity = jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions)
    if similarity > plan.bounds[f, 0]:
        return o.VERY_CLOSE
    if comparator == o.NAME:
        similarity *= not is_by_words
        if words != o.DIFFERENT:
            return words
        may_be_nickname = cells[f, ALIAS, a] & cells[f, ALIAS, b] & U(0xFFFFFFFF)
        if may_be_nickname and _is_listed(cells[f, IDENTITY, a] ^ cells[f, IDENTITY, b], plan.nicknames):
            return o.NICKNAME
    if similarity > plan.bounds[f, 1]:
        return o.CLOSE
    if comparator == o.NAME and sounds_alike(facts_a, facts_b):
        return o.SOUNDS_ALIKE
    if similarity > plan.bounds[f, 2]:
        return o.SIMILAR
    if comparator != o.NAME:
        return o.DIFFERENT
    if common >= longer - 1 and one_edit_apart(text, at_a, length_a, at_b, length_b):  # Jaro is harsh on short names
        return o.SIMILAR
    return o.SAME_LETTER if text[U(at_a)] == text[U(at_b)] else o.DIFFERENT


@inline
def same_ends(records: Records, f: np.uint64, a: np.uint64, b: np.uint64) -> int:
    """See `outcomes.ENDS`."""
    text = records.text
    facts_a = records.cells[f, FACTS, a]
    facts_b = records.cells[f, FACTS, b]
    ends = 0
    at_a = np.int64(records.start[f, a])
    at_b = np.int64(records.start[f, b])
    for last in range(2):
        one = text[U(at_a + byte(facts_a, 3) + last * byte(facts_a, 7))]
        other = text[U(at_b + byte(facts_b, 3) + last * byte(facts_b, 7))]
        ends += is_same_word(text, at_a, np.int64(one), at_b, np.int64(other)) << last
    return ends


@inline
def compare_crossed(records: Records, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> int:
    """Where a's given name is b's family name: the outcome for their other two names."""
    length_a = byte(records.cells[family, FACTS, a], 3)
    length_b = byte(records.cells[given, FACTS, b], 3)
    if length_a == 0 or length_b == 0:
        return o.MISSING
    at_a = np.int64(records.start[family, a])
    at_b = np.int64(records.start[given, b])
    is_close = jaro_winkler(records.text, at_a, length_a, at_b, length_b, records.positions) > _LIKE_CROSSED
    return o.VERY_CLOSE if is_close else o.DIFFERENT
