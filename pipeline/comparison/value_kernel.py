"""The level of two unequal values that the sieve let through."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, as_float, count_bits
from linkcount.pipeline.comparison.measure_kernel import compare_dates, compare_locations, compare_numbers
from linkcount.pipeline.comparison.plan import JOINS, RARITY_CUTS, STEP, WORD_NOTES, Plan
from linkcount.pipeline.comparison.row_kernel import ALIAS, CONTENT, FACTS, IDENTITY, Records
from linkcount.pipeline.comparison.sieve_kernel import LONG_CODE, byte, may_exceed, most_in_common, slack, sounds_alike
from linkcount.pipeline.comparison.text_kernel import common_start, jaro_winkler, one_edit_apart
from linkcount.pipeline.comparison.word_kernel import (
    are_forms_of_one_name,
    name_at,
    outcome_of_words,
    pair_nicknames,
    pair_words,
    rarity_of,
    same_ends,
)
from linkcount.pipeline.core.jit import inline, merged

Cell = tuple[np.uint64, np.uint64]  # a slot and a record
_LIKE_CODE = 0.85
_NO_BAND = -1


@merged
def _compare_words(records: Records, plan: Plan, row: np.uint64, a: Cell, b: Cell) -> tuple[int, int]:
    """Returns the outcome, and the band of the words that the names share if it depends on them."""
    cells = records.cells
    one = name_at(records, a[0], a[1])
    other = name_at(records, b[0], b[1])
    joins = plan.settings[row, JOINS] != 0
    taken_a, taken_b, whole, is_exact = pair_words(records.text, one, other, U(0), U(0), joins, records.positions)
    notes = U(plan.settings[row, WORD_NOTES])
    nicknames = 0
    if notes and (whole or cells[a[0], ALIAS, a[1]] & cells[b[0], ALIAS, b[1]] & U(0xFFFFFFFF)):
        before = taken_a
        taken_a, taken_b = pair_nicknames(
            cells[notes, ALIAS, a[1]], cells[notes, ALIAS, b[1]], taken_a, taken_b, plan.nicknames
        )
        nicknames = count_bits(taken_a ^ before)
    outcome = outcome_of_words(taken_a, one[2], taken_b, other[2], whole + nicknames)
    if outcome == o.VERY_CLOSE:
        return o.NICKNAME if nicknames else o.REARRANGED if is_exact and joins else o.VERY_CLOSE, _NO_BAND
    if not notes or outcome == o.DIFFERENT:
        return outcome, _NO_BAND
    rarity = min(rarity_of(cells[notes, CONTENT, a[1]], taken_a), rarity_of(cells[notes, CONTENT, b[1]], taken_b))
    cuts = RARITY_CUTS + (o.WORD_BANDS - 1) * (whole + nicknames > 1)
    band = 0
    for k in range(o.WORD_BANDS - 1):
        band += rarity < plan.bounds[row, U(cuts + k)]
    return outcome, band


@merged
def _compare_texts(records: Records, plan: Plan, row: np.uint64, a: Cell, b: Cell) -> tuple[int, int]:
    """Names, texts and codes. Returns what `_compare_words` does."""
    cells = records.cells
    text = records.text
    comparator = plan.comparator[row]
    facts_a = cells[a[0], FACTS, a[1]]
    facts_b = cells[b[0], FACTS, b[1]]
    at_a = np.int64(records.start[a[0], a[1]])
    at_b = np.int64(records.start[b[0], b[1]])
    length_a = byte(facts_a, 3)
    length_b = byte(facts_b, 3)
    shorter = min(length_a, length_b)
    longer = max(length_a, length_b)
    common = most_in_common(cells[a[0], CONTENT, a[1]], facts_a, cells[b[0], CONTENT, b[1]], facts_b)
    if comparator == o.CODE:
        if one_edit_apart(text, at_a, length_a, at_b, length_b):
            return o.ONE_EDIT, _NO_BAND
        is_long = longer >= LONG_CODE and common >= longer - 3
        if is_long and jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions) > _LIKE_CODE:
            return o.LIKE_CODE, _NO_BAND
        starts_alike = common_start(text, at_a, at_b, shorter) >= max(2, (longer + 1) // 2)
        return o.SAME_START if starts_alike else o.DIFFERENT, _NO_BAND
    words = o.DIFFERENT
    band = _NO_BAND
    more_a = byte(facts_a, 7)
    more_b = byte(facts_b, 7)
    if comparator == o.NAME:
        if shorter == 1 and text[U(at_a if length_a == 1 else at_b)] < o.FIRST_SYLLABLE:
            return o.INITIAL if text[U(at_a)] == text[U(at_b)] else o.DIFFERENT, _NO_BAND
        if more_a + more_b:
            words, band = _compare_words(records, plan, row, a, b)
            if words != o.DIFFERENT and not o.OTHER_FIRST_WORD <= words <= o.ONE_WORD_SHARED:
                return words, band
    # Between names of several words, only the closest spelling says more than their words do.
    similarity = 0.0
    is_by_words = words != o.DIFFERENT or min(more_a, more_b) > 0
    if may_exceed(common, facts_a, facts_b, slack(plan.bounds[row, 0 if is_by_words else 2])):
        similarity = jaro_winkler(text, at_a, length_a, at_b, length_b, records.positions)
    if similarity > plan.bounds[row, 0]:
        return o.VERY_CLOSE, _NO_BAND
    if comparator == o.NAME:
        similarity *= not is_by_words
        if words != o.DIFFERENT:
            return words, band
        may_be_nickname = more_a + more_b == 0 and cells[a[0], ALIAS, a[1]] & cells[b[0], ALIAS, b[1]] & U(0xFFFFFFFF)
        if may_be_nickname and are_forms_of_one_name(
            cells[a[0], IDENTITY, a[1]] >> U(48), cells[b[0], IDENTITY, b[1]] >> U(48), plan.nicknames
        ):
            return o.NICKNAME, _NO_BAND
    if similarity > plan.bounds[row, 1]:
        outcome = o.CLOSE
    elif comparator == o.NAME and sounds_alike(facts_a, facts_b):
        outcome = o.SOUNDS_ALIKE
    elif similarity > plan.bounds[row, 2]:
        outcome = o.SIMILAR
    elif comparator != o.NAME:
        outcome = o.DIFFERENT
    elif common >= longer - 1 and one_edit_apart(text, at_a, length_a, at_b, length_b):  # Jaro is harsh on short names
        outcome = o.SIMILAR
    else:
        outcome = o.SAME_LETTER if text[U(at_a)] == text[U(at_b)] else o.DIFFERENT
    return outcome, _NO_BAND


@inline
def compare_closely(records: Records, plan: Plan, row: np.uint64, a: Cell, b: Cell) -> int:
    """`row` is that of the plan."""
    cells = records.cells
    comparator = plan.comparator[row]
    content_a = cells[a[0], CONTENT, a[1]]
    content_b = cells[b[0], CONTENT, b[1]]
    facts_a = cells[a[0], FACTS, a[1]]
    facts_b = cells[b[0], FACTS, b[1]]
    band = _NO_BAND
    if comparator == o.DATE:
        outcome = compare_dates(content_a, content_b)
    elif comparator == o.NUMBER:
        reach = as_float(cells[a[0], ALIAS, a[1]]) + as_float(cells[b[0], ALIAS, b[1]])
        outcome = compare_numbers(abs(as_float(content_a) - as_float(content_b)), reach, plan.bounds[row, STEP])
    elif comparator == o.LOCATION:
        outcome = compare_locations(content_a, content_b)
    else:
        if cells[a[0], IDENTITY, a[1]] > cells[b[0], IDENTITY, b[1]]:  # pairing words is not symmetric
            a, b = b, a
        outcome, band = _compare_texts(records, plan, row, a, b)
        if (facts_a | facts_b) >> U(56) and o.DIFFERENT < outcome <= o.ONE_WORD_WITHIN:
            outcome += o.OUTCOMES * same_ends(records.text, name_at(records, a[0], a[1]), name_at(records, b[0], b[1]))
    if band == _NO_BAND:
        band = max(byte(facts_a, 0), byte(facts_b, 0))
    return plan.level_of[row, U(outcome), U(band)]
