"""Compare a batch of pairs, field by field.

The batch falls into runs, in which one record meets records that lie side by side. For each field the sieve settles
the pairs of a run that are missing, equal or plainly different, several at a time. Only the rest are read closely.
"""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U
from linkcount.pipeline.comparison.crossed_kernel import (
    compare_crossed,
    is_crossed,
    is_cut_elsewhere,
    may_be_cut_elsewhere,
)
from linkcount.pipeline.comparison.plan import GENERATION, OTHER_GENERATION, RECUTS, Plan
from linkcount.pipeline.comparison.row_kernel import ALIAS, CONTENT, FACTS, IDENTITY, Records
from linkcount.pipeline.comparison.sieve_kernel import byte, may_resemble, slack
from linkcount.pipeline.comparison.value_kernel import compare_closely
from linkcount.pipeline.core.jit import inline, inner, merged

# The rows of a batch, which needs one column more than it has pairs. The caller fills the first two.
FIRST, SECOND, _RUNS, _LEVELS, _OPEN, BATCH_ROWS = range(6)
_UNSETTLED = 255


@inline
def _sieve(
    comparator: int, cells: np.ndarray, plan: Plan, slot_a: np.uint64, slot_b: np.uint64, batch: np.ndarray, runs: int
) -> None:
    row = max(slot_a, slot_b)
    room = slack(plan.bounds[row, 2])
    different = np.int32(plan.level_of[row, o.DIFFERENT, 0])
    same_letter = np.int32(plan.level_of[row, o.SAME_LETTER, 0])
    for run in range(runs):
        start = U(batch[_RUNS, U(run)])
        a = U(batch[FIRST, start])
        first_b = U(batch[SECOND, start])
        identity = cells[slot_a, IDENTITY, a]
        value = (cells[slot_a, CONTENT, a], cells[slot_a, ALIAS, a], cells[slot_a, FACTS, a])
        same = np.int32(plan.level_of[row, o.SAME, value[2] & U(0xFF)])
        if_alike = same_letter if byte(value[2], 5) < 0x80 else np.int32(_UNSETTLED)  # past ASCII, letters share bytes
        for step in range(U(batch[_RUNS, U(run + 1)]) - start):
            b = first_b + step
            other_identity = cells[slot_b, IDENTITY, b]
            other = (cells[slot_b, CONTENT, b], cells[slot_b, ALIAS, b], cells[slot_b, FACTS, b])
            level = if_alike if (comparator == o.NAME) & (byte(value[2] ^ other[2], 5) == 0) else different
            level = np.int32(_UNSETTLED) if may_resemble(comparator, value, other, room) else level
            level = same if other_identity == identity else level
            batch[_LEVELS, start + step] = level if (other_identity != 0) & (identity != 0) else np.int32(0)


@inline
def _level(cells: np.ndarray, plan: Plan, f: np.uint64, a: np.uint64, b: np.uint64, outcome: int) -> int:
    return plan.level_of[f, U(outcome), max(cells[f, FACTS, a] & U(0xFF), cells[f, FACTS, b] & U(0xFF))]


@merged
def _cross_names(records: Records, plan: Plan, batch: np.ndarray, count: int, patterns: np.ndarray) -> None:
    """Mend the levels of the given and the family name where words stand in each other's field."""
    cells = records.cells
    given = U(plan.swap[0])
    family = U(plan.swap[1])
    by_words = plan.settings[given, RECUTS] != 0
    for k in range(U(count)):
        a = U(batch[FIRST, k])
        b = U(batch[SECOND, k])
        is_reversed = is_crossed(cells, given, family, b, a)
        is_swapped = is_reversed | is_crossed(cells, given, family, a, b)
        if not (is_swapped or (by_words and may_be_cut_elsewhere(cells, given, family, a, b))):
            continue
        if not is_crossed(cells, given, family, a, b):
            a, b = b, a
        given_is_alike = plan.rank[given, patterns[k, given + U(1)]] != 0
        family_is_alike = plan.rank[family, patterns[k, family + U(1)]] != 0
        if given_is_alike & family_is_alike:
            continue
        if by_words and is_cut_elsewhere(records, given, family, a, b):
            rest = o.VERY_CLOSE
        elif is_swapped and not (given_is_alike | family_is_alike):
            rest = compare_crossed(records, given, family, a, b)
        else:
            continue
        # Either record may be the swapped one, so the shared name counts as the one that relatives share.
        patterns[k, given + U(1)] = _level(cells, plan, given, a, b, rest)
        patterns[k, family + U(1)] = _level(cells, plan, family, a, b, o.SWAPPED)


@inner
def compare_pairs(records: Records, plan: Plan, batch: np.ndarray, count: int, patterns: np.ndarray) -> None:
    """Write the patterns of the first `count` pairs of the batch."""
    cells = records.cells
    runs = 0
    last_a = -1
    next_b = -1
    for k in range(U(count)):
        first = batch[FIRST, k]
        second = batch[SECOND, k]
        batch[_RUNS, U(runs)] = k
        runs += (first != last_a) | (second != next_b)
        last_a = first
        next_b = second + 1
    batch[_RUNS, runs] = count
    for turn in range(len(plan.turns)):
        f = U(plan.turns[turn, 0])
        slot_a = U(plan.turns[turn, 1])
        slot_b = U(plan.turns[turn, 2])
        row = max(slot_a, slot_b)
        # A constant comparator gives each kind of field a loop of its own.
        if plan.comparator[f] == o.NAME:
            _sieve(o.NAME, cells, plan, slot_a, slot_b, batch, runs)
        elif plan.comparator[f] == o.TEXT:
            _sieve(o.TEXT, cells, plan, slot_a, slot_b, batch, runs)
        elif plan.comparator[f] == o.CODE:
            _sieve(o.CODE, cells, plan, slot_a, slot_b, batch, runs)
        else:
            _sieve(plan.comparator[f], cells, plan, slot_a, slot_b, batch, runs)
        unsettled = U(0)
        target = f + U(1) if row == f else U(0)  # the levels of further values wait in the first byte
        for k in range(U(count)):
            level = batch[_LEVELS, k]
            patterns[k, target] = level
            batch[_OPEN, unsettled] = k
            unsettled += U(level == _UNSETTLED)
        for index in range(unsettled):
            k = U(batch[_OPEN, index])
            a = (slot_a, U(batch[FIRST, k]))
            b = (slot_b, U(batch[SECOND, k]))
            patterns[k, target] = compare_closely(records, plan, row, a, b)
        for k in range(U(0 if target else count)):
            if plan.rank[f, patterns[k, 0]] > plan.rank[f, patterns[k, f + U(1)]]:
                patterns[k, f + U(1)] = patterns[k, 0]
    for k in range(U(count)):
        patterns[k, 0] = plan.list_pair[records.source[U(batch[FIRST, k])], records.source[U(batch[SECOND, k])]]
    if plan.swap[0] >= 0:
        _cross_names(records, plan, batch, count, patterns)
    for f in range(U(len(plan.rank))):
        slot = U(plan.settings[f, GENERATION])
        for k in range(U(count if slot else 0)):
            one = cells[slot, CONTENT, U(batch[FIRST, k])]
            other = cells[slot, CONTENT, U(batch[SECOND, k])]
            if one and other and one != other and plan.rank[f, patterns[k, f + U(1)]]:
                patterns[k, f + U(1)] = plan.settings[f, OTHER_GENERATION]
