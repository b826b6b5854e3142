"""Compare a batch of pairs, field by field.

The batch falls into runs, in which one record meets records that lie side by side. For each field the sieve settles
the pairs of a run that are missing, equal or plainly different, several at a time. Only the rest are read closely.
"""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U
from linkcount.pipeline.comparison.row_kernel import ALIAS, CONTENT, FACTS, IDENTITY, Records
from linkcount.pipeline.comparison.scheme import Plan
from linkcount.pipeline.comparison.sieve_kernel import byte, may_resemble, slack
from linkcount.pipeline.comparison.value_kernel import compare_closely, compare_crossed, same_ends
from linkcount.pipeline.core.jit import inline, inner

# The rows of a batch, which needs one column more than it has pairs. The caller fills the first two.
FIRST, SECOND, _RUNS, _LEVELS, _OPEN, BATCH_ROWS = range(6)
_UNSETTLED = 255


@inline
def _sieve(comparator: int, cells: np.ndarray, plan: Plan, f: np.uint64, batch: np.ndarray, runs: int) -> None:
    room = slack(plan.bounds[f, 2])
    different = np.int32(plan.level_of[f, o.DIFFERENT, 0])
    same_letter = np.int32(plan.level_of[f, o.SAME_LETTER, 0])
    for run in range(runs):
        start = U(batch[_RUNS, U(run)])
        a = U(batch[FIRST, start])
        first_b = U(batch[SECOND, start])
        identity = cells[f, IDENTITY, a]
        value = (cells[f, CONTENT, a], cells[f, ALIAS, a], cells[f, FACTS, a])
        same = np.int32(plan.level_of[f, o.SAME, value[2] & U(0xFF)])
        if_alike = same_letter if byte(value[2], 5) < 0x80 else np.int32(_UNSETTLED)  # past ASCII, letters share bytes
        for step in range(U(batch[_RUNS, U(run + 1)]) - start):
            b = first_b + step
            other = (cells[f, CONTENT, b], cells[f, ALIAS, b], cells[f, FACTS, b])
            level = if_alike if (comparator == o.NAME) & (byte(value[2] ^ other[2], 5) == 0) else different
            level = np.int32(_UNSETTLED) if may_resemble(comparator, value, other, room) else level
            level = same if cells[f, IDENTITY, b] == identity else level
            batch[_LEVELS, start + step] = level if (cells[f, IDENTITY, b] != 0) & (identity != 0) else np.int32(0)


@inline
def _level(cells: np.ndarray, plan: Plan, f: np.uint64, a: np.uint64, b: np.uint64, outcome: int) -> int:
    return plan.level_of[f, U(outcome), max(cells[f, FACTS, a] & U(0xFF), cells[f, FACTS, b] & U(0xFF))]


@inline
def _is_crossed(cells: np.ndarray, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> bool:
    return (cells[given, IDENTITY, a] == cells[family, IDENTITY, b]) & (cells[given, IDENTITY, a] != 0)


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
        patterns[k, 0] = plan.list_pair[records.source[U(first)], records.source[U(second)]]
        batch[_RUNS, U(runs)] = k
        runs += (first != last_a) | (second != next_b)
        last_a = first
        next_b = second + 1
    batch[_RUNS, runs] = count
    for f in range(U(len(plan.comparator))):
        # A constant comparator gives each kind of field a loop of its own.
        if plan.comparator[f] == o.NAME:
            _sieve(o.NAME, cells, plan, f, batch, runs)
        elif plan.comparator[f] == o.TEXT:
            _sieve(o.TEXT, cells, plan, f, batch, runs)
        elif plan.comparator[f] == o.CODE:
            _sieve(o.CODE, cells, plan, f, batch, runs)
        else:
            _sieve(plan.comparator[f], cells, plan, f, batch, runs)
        unsettled = U(0)
        for k in range(U(count)):
            level = batch[_LEVELS, k]
            patterns[k, f + U(1)] = level
            batch[_OPEN, unsettled] = k
            unsettled += U(level == _UNSETTLED)
        for index in range(unsettled):
            k = U(batch[_OPEN, index])
            a = U(batch[FIRST, k])
            b = U(batch[SECOND, k])
            outcome = compare_closely(records, plan, f, a, b)
            if (cells[f, FACTS, a] | cells[f, FACTS, b]) >> U(56) and o.DIFFERENT < outcome <= o.ONE_WORD_WITHIN:
                outcome += o.OUTCOMES * same_ends(records, f, a, b)
            patterns[k, f + U(1)] = _level(cells, plan, f, a, b, outcome)
    given = U(plan.swap[0])
    family = U(plan.swap[1])
    for k in range(U(count if plan.swap[0] >= 0 else 0)):
        a = U(batch[FIRST, k])
        b = U(batch[SECOND, k])
        if not _is_crossed(cells, given, family, a, b):
            a, b = b, a
        if _is_crossed(cells, given, family, a, b):
            in_given = patterns[k, given + U(1)]
            in_family = patterns[k, family + U(1)]
            if not (plan.is_alike[given, in_given] | plan.is_alike[family, in_family]):
                # Either record may be the swapped one, so the shared name counts as the one that relatives share.
                rest = compare_crossed(records, given, family, a, b)
                patterns[k, given + U(1)] = _level(cells, plan, given, a, b, rest)
                patterns[k, family + U(1)] = _level(cells, plan, family, a, b, o.SWAPPED)
