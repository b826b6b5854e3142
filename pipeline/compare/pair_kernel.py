"""Compare a batch of pairs, field by field.

For each field a first loop without branches settles the pairs that are missing, equal or plainly different, and notes
the rest. Only those reach the comparators that read characters.
"""

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.bits_kernel import U, as_float, count_bits
from pipeline.compare.row_kernel import ALIAS, CONTENT, FACTS, IDENTITY, Records
from pipeline.compare.scheme import Plan
from pipeline.compare.text_kernel import common_start, compare_words, jaro_winkler, one_edit_apart
from pipeline.jit import inline, inner

_LONG_CODE, _LIKE_CODE = 7, 0.85
_DAYS_BEFORE = (0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334)


@inline
def _byte(word: np.uint64, at: int) -> int:
    return np.int64(word >> U(8 * at) & U(0xFF))


@inline
def _sounds_alike(facts_a: np.uint64, facts_b: np.uint64) -> bool:
    return ((facts_a ^ facts_b) & U(0xFFFF00) == 0) & (facts_a & U(0xFFFF00) != 0)


@inline
def _most_in_common(cells: np.ndarray, f: np.uint64, a: np.uint64, b: np.uint64) -> int:
    """At least as many letters as two texts share."""
    beyond = min(_byte(cells[f, a, FACTS], 4), _byte(cells[f, b, FACTS], 4))
    return count_bits(cells[f, a, CONTENT] & cells[f, b, CONTENT]) + beyond


@inline
def _may_exceed(common: int, facts_a: np.uint64, facts_b: np.uint64, bound: float) -> bool:
    """Whether texts that share at most `common` letters can have a Jaro-Winkler similarity above the bound."""
    length_a, length_b = _byte(facts_a, 3), _byte(facts_b, 3)
    # Winkler's bonus for a common start shrinks 1 - Jaro by a tenth for each letter, up to four.
    shrunk = 1.0 - 0.1 * (_byte(facts_a ^ facts_b, 5) == 0) - 0.3 * ((facts_a ^ facts_b) >> U(40) & U(0xFFFF) == 0)
    both = length_a * length_b
    return (2 * both - common * (length_a + length_b)) * shrunk <= 3.0001 * (1 - bound) * both


@inline
def _may_resemble(comparator: int, cells: np.ndarray, f: np.uint64, a: np.uint64, b: np.uint64, bound: float) -> bool:
    """False only if two unequal values are sure to be plainly different."""
    content_a, content_b = cells[f, a, CONTENT], cells[f, b, CONTENT]
    if comparator == o.DATE:
        years = np.int64(content_a >> U(16)) - np.int64(content_b >> U(16))
        return (
            (abs(years) <= 2) | ((content_a ^ content_b) & U(0xFFFF) == 0) | (min(content_a, content_b) >> U(16) == 0)
        )
    if comparator > o.DATE:
        return comparator == o.NUMBER
    facts_a, facts_b = cells[f, a, FACTS], cells[f, b, FACTS]
    length_a, length_b = _byte(facts_a, 3), _byte(facts_b, 3)
    common = _most_in_common(cells, f, a, b)
    same_first = _byte(facts_a ^ facts_b, 5) == 0
    if comparator == o.CODE:
        longer = max(length_a, length_b)
        return (common >= longer - 1 - 2 * (longer >= _LONG_CODE)) | (same_first & (_byte(facts_a ^ facts_b, 6) == 0))
    close = _may_exceed(common, facts_a, facts_b, bound)
    if comparator == o.TEXT:
        return close
    alias = cells[f, a, ALIAS] & cells[f, b, ALIAS]
    initial = same_first & (min(length_a, length_b) == 1)
    words = ((facts_a | facts_b) >> U(56) != 0) & (alias >> U(32) != 0)
    return (
        close
        | initial
        | (common >= max(length_a, length_b) - 1)
        | words
        | (alias & U(0xFFFFFFFF) != 0)
        | _sounds_alike(facts_a, facts_b)
    )


@inner
def _compare_dates(a: np.uint64, b: np.uint64) -> int:
    """A date is its year, month and day in the bytes 2-3, 1 and 0, with zeros for unknown parts."""
    year_a, month_a, day_a = np.int64(a >> U(16)), _byte(a, 1), _byte(a, 0)
    year_b, month_b, day_b = np.int64(b >> U(16)), _byte(b, 1), _byte(b, 0)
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


@inner
def _is_listed(value: np.uint64, ordered: np.ndarray) -> bool:
    low, size = 0, len(ordered)
    while size > 1:
        low += size // 2 * (ordered[U(low + size // 2)] <= value)
        size -= size // 2
    return ordered[U(low)] == value


@inline
def _compare_closely(records: Records, plan: Plan, f: np.uint64, a: np.uint64, b: np.uint64) -> int:
    cells, text, comparator = records.cells, records.text, plan.comparator[f]
    if comparator == o.DATE:
        return _compare_dates(cells[f, a, CONTENT], cells[f, b, CONTENT])
    if comparator == o.NUMBER:
        steps = abs(as_float(cells[f, a, CONTENT]) - as_float(cells[f, b, CONTENT])) / plan.bounds[f, 3] - 1e-9
        return o.DIFFERENT if steps > 10 else o.WITHIN_1 + (steps > 1) + (steps > 2) + (steps > 5)
    if cells[f, a, IDENTITY] > cells[f, b, IDENTITY]:  # pairing words is not symmetric
        a, b = b, a
    facts_a, facts_b = cells[f, a, FACTS], cells[f, b, FACTS]
    at_a, at_b = np.int64(records.start[f, a]), np.int64(records.start[f, b])
    length_a, length_b = _byte(facts_a, 3), _byte(facts_b, 3)
    shorter, longer, common = min(length_a, length_b), max(length_a, length_b), _most_in_common(cells, f, a, b)
    if comparator == o.CODE:
        if one_edit_apart(text, at_a, length_a, at_b, length_b):
            return o.ONE_EDIT
        is_long = longer >= _LONG_CODE and common >= longer - 3
        if is_long and jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions) > _LIKE_CODE:
            return o.LIKE_CODE
        return o.SAME_START if common_start(text, at_a, at_b, shorter) >= max(2, (longer + 1) // 2) else o.DIFFERENT
    words = o.DIFFERENT
    if comparator == o.NAME:
        if shorter == 1 and text[U(at_a)] < o.FIRST_SYLLABLE:
            return o.INITIAL if text[U(at_a)] == text[U(at_b)] else o.DIFFERENT
        if (facts_a | facts_b) >> U(56):
            words = compare_words(text, at_a, length_a, at_b, length_b, records.positions)
            if words != o.DIFFERENT and words < o.WORDS_SHARED:
                return words
    similarity = 0.0
    if _may_exceed(common, facts_a, facts_b, plan.bounds[f, 2 if words == o.DIFFERENT else 0]):
        similarity = jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions)
    if similarity > plan.bounds[f, 0]:
        return o.VERY_CLOSE
    if comparator == o.NAME:
        if words != o.DIFFERENT:
            return words
        may_be_nickname = cells[f, a, ALIAS] & cells[f, b, ALIAS] & U(0xFFFFFFFF)
        if may_be_nickname and _is_listed(cells[f, a, IDENTITY] ^ cells[f, b, IDENTITY], plan.nicknames):
            return o.NICKNAME
    if similarity > plan.bounds[f, 1]:
        return o.CLOSE
    if comparator == o.NAME and _sounds_alike(facts_a, facts_b):
        return o.SOUNDS_ALIKE
    if similarity > plan.bounds[f, 2]:
        return o.SIMILAR
    if comparator != o.NAME:
        return o.DIFFERENT
    if common >= longer - 1 and one_edit_apart(text, at_a, length_a, at_b, length_b):  # Jaro is harsh on short names
        return o.SIMILAR
    return o.SAME_LETTER if _byte(facts_a ^ facts_b, 5) == 0 else o.DIFFERENT


@inline
def _settle(
    comparator: int, records: Records, plan: Plan, f: np.uint64, pairs: np.ndarray, count: int, patterns: np.ndarray
) -> int:
    """Write the levels that need no close look; list the other pairs in `pairs[2]` and return their number."""
    cells, bound, unsettled = records.cells, plan.bounds[f, 2], 0
    for k in range(count):
        a, b = U(pairs[0, U(k)]), U(pairs[1, U(k)])
        identity_a, identity_b = cells[f, a, IDENTITY], cells[f, b, IDENTITY]
        present, same = (identity_a != 0) & (identity_b != 0), identity_a == identity_b
        outcome = o.DIFFERENT
        if comparator == o.NAME:
            outcome += (o.SAME_LETTER - o.DIFFERENT) * (_byte(cells[f, a, FACTS] ^ cells[f, b, FACTS], 5) == 0)
        patterns[U(k), f + U(1)] = plan.level_of[
            f, U(present * (o.SAME if same else outcome)), cells[f, a, FACTS] & U(0xFF)
        ]
        look = ~same & _may_resemble(comparator, cells, f, a, b, bound)
        pairs[2, U(unsettled)] = k
        unsettled += present & look
    return unsettled


@inline
def _are_swapped(records: Records, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> bool:
    """Whether a's given name is b's family name, and their other two names are close or one is missing."""
    cells = records.cells
    if cells[given, a, IDENTITY] != cells[family, b, IDENTITY] or cells[given, a, IDENTITY] == 0:
        return False
    length_a, length_b = _byte(cells[family, a, FACTS], 3), _byte(cells[given, b, FACTS], 3)
    if (
        cells[given, a, IDENTITY] == cells[given, b, IDENTITY]
        or cells[given, a, IDENTITY] == cells[family, a, IDENTITY]
    ):
        return False
    if length_a == 0 or length_b == 0:
        return True
    at_a, at_b = np.int64(records.start[family, a]), np.int64(records.start[given, b])
    return jaro_winkler(records.text, at_a, length_a, at_b, length_b, records.positions) > 0.8


@inner
def compare_pairs(records: Records, plan: Plan, pairs: np.ndarray, count: int, patterns: np.ndarray) -> None:
    """Write the patterns of the first `count` pairs of `pairs[0]` and `pairs[1]`. `pairs[2]` is working space."""
    cells = records.cells
    for field in range(len(plan.comparator)):
        f, comparator = U(field), plan.comparator[field]
        # A constant comparator gives each kind of field a loop of its own.
        if comparator == o.NAME:
            unsettled = _settle(o.NAME, records, plan, f, pairs, count, patterns)
        elif comparator == o.TEXT:
            unsettled = _settle(o.TEXT, records, plan, f, pairs, count, patterns)
        elif comparator == o.CODE:
            unsettled = _settle(o.CODE, records, plan, f, pairs, count, patterns)
        else:
            unsettled = _settle(comparator, records, plan, f, pairs, count, patterns)
        for index in range(unsettled):
            k = U(pairs[2, U(index)])
            a, b = U(pairs[0, k]), U(pairs[1, k])
            band = max(cells[f, a, FACTS] & U(0xFF), cells[f, b, FACTS] & U(0xFF))
            patterns[k, f + U(1)] = plan.level_of[f, U(_compare_closely(records, plan, f, a, b)), band]
    given, family = U(plan.swap[0]), U(plan.swap[1])
    for index in range(count):
        k = U(index)
        a, b = U(pairs[0, k]), U(pairs[1, k])
        patterns[k, 0] = plan.list_pair[records.source[a], records.source[b]]
        if plan.swap[0] >= 0 and (
            _are_swapped(records, given, family, a, b) or _are_swapped(records, given, family, b, a)
        ):
            band = max(cells[given, a, FACTS] & U(0xFF), cells[given, b, FACTS] & U(0xFF))
            patterns[k, given + U(1)] = plan.level_of[given, o.SWAPPED, band]
            patterns[k, family + U(1)] = 0  # the swap is one piece of evidence, not two
