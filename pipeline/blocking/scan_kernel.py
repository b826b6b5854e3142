"""The fused kernel: make the pairs of each block, compare them, count their patterns and keep the plausible ones."""

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U, scramble
from linkcount.pipeline.comparison.pair_kernel import BATCH_ROWS, FIRST, SECOND, compare_pairs
from linkcount.pipeline.comparison.plan import Plan
from linkcount.pipeline.comparison.row_kernel import unpack
from linkcount.pipeline.core.jit import inline, inner, kernel
from linkcount.pipeline.model.mixture_kernel import Weights, new_shares, weigh

_BATCH = 1024  # pairs; their patterns stay in the first cache
_CHUNK = 1024  # records unpacked at a time, unless one block has more
_WEIGHT = BATCH_ROWS  # a further row of the batch: how many pairs each stands for
# A table's row is a pattern's words, the pairs it stands for, and twice those seen plus "keep".
PAIRS = -2
SEEN = -1


@inline
def _home(table: np.ndarray, words: np.ndarray, k: int, width: int) -> np.uint64:
    """The first slot to try for row k of `words`."""
    state = U(0)
    for w in range(width):
        state = (state ^ (state >> U(32)) ^ words[U(k), U(w)]) * U(0x9E3779B97F4A7C15)
    return ((state ^ (state >> U(32))) * U(0x9E3779B97F4A7C15)) >> U(32) & U(len(table) - 1)


@inline
def _find(table: np.ndarray, words: np.ndarray, k: int, width: int, slot: np.uint64) -> np.uint64:
    """The slot that holds that row, or the free one where it belongs."""
    last = U(len(table) - 1)
    while table[slot, U(width + 1)]:
        difference = U(0)
        for w in range(width):
            difference |= table[slot, U(w)] ^ words[U(k), U(w)]
        if difference == 0:
            break
        slot = (slot + U(1)) & last
    return slot


@inner
def _move(old: np.ndarray, new: np.ndarray) -> None:
    width = old.shape[1] - 2
    for k in range(len(old)):
        if old[k, width + 1]:
            slot = _find(new, old, k, width, _home(new, old, k, width))
            for w in range(width + 2):
                new[slot, w] = old[k, w]


@inline
def _next_pairs(
    cursor: np.ndarray,
    starts: np.ndarray,
    last_block: int,
    first: int,
    earlier: np.ndarray,
    shape: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Fill `pairs` from `cursor` (block, i, j) on, counting records from `first`."""
    block = cursor[0]
    i = cursor[1]
    j = cursor[2]
    window = shape[0]
    tile = shape[1]
    tiles = shape[2]
    count = 0
    while block < last_block and count < _BATCH:
        end = starts[U(block + 1)]
        stride = 1 + (end - starts[U(block)]) // window if end - starts[U(block)] >= window else 1
        if j == 0:
            j = i + 1 if stride == 1 else i + 1 + np.int64(scramble(U(i + 1)) % U(stride))
            if tiles > 1 and i % tiles != tile:
                j = end
        while j < end and count < _BATCH:
            is_new = True
            for rule in range(earlier.shape[1]):
                key = earlier[U(i), U(rule)]
                is_new &= (key != earlier[U(j), U(rule)]) | (key == 0)
            pairs[FIRST, U(count)] = i - first
            pairs[SECOND, U(count)] = j - first
            pairs[_WEIGHT, U(count)] = stride
            count += is_new
            j += stride
        if j >= end:
            i = i + 1
            j = 0
            if i >= end - 1:
                block = block + 1
                i = end
    cursor[0] = block
    cursor[1] = i
    cursor[2] = j
    return count


@kernel
def scan(
    offsets: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    earlier: np.ndarray,
    shape: np.ndarray,
    plan: Plan,
    weights: Weights,
    keep_above: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Compare within the blocks `order[starts[b] : starts[b + 1]]`, each of two rows or more.

    A pair is skipped if it shares a key of `earlier[position in order, rule]` other than 0. `shape` is (window, tile,
    tiles): blocks larger than the window are sampled, and only one tile of the pairs is made.

    Returns the hash table of patterns, and the pairs whose log odds exceed `keep_above`: two row numbers and a pattern.
    """
    width = (len(plan.rank) + 8) // 8
    pairs = np.empty((BATCH_ROWS + 1, _BATCH + 40), np.int32)
    patterns = np.zeros((_BATCH, 8 * width), np.uint8)
    words = patterns.view(np.uint64)
    shares = new_shares(weights)
    table = np.zeros((8 * _BATCH, width + 2), np.uint64)
    distinct = 0
    kept = np.empty((8 * _BATCH, width + 2), np.uint64)
    kept_count = 0
    cursor = np.zeros(3, np.int64)
    slots = np.empty(_BATCH, np.uint64)
    while cursor[0] < len(starts) - 1:
        first = starts[cursor[0]]
        last_block = cursor[0] + 1
        while last_block < len(starts) - 1 and starts[last_block] - first < _CHUNK:
            last_block += 1
        records = unpack(offsets, rows, order[first : starts[last_block]], plan.comparator, plan.note_bytes)
        while cursor[0] < last_block:
            count = _next_pairs(cursor, starts, last_block, first, earlier, shape, pairs)
            compare_pairs(records, plan, pairs, count, patterns)
            if 2 * (distinct + count) > len(table):
                larger = np.zeros((4 * len(table), width + 2), np.uint64)
                _move(table, larger)
                table = larger
            if kept_count + count > len(kept):
                kept = np.concatenate((kept, kept))
            for k in range(count):  # apart from the probing, whose branches would stall it
                slots[k] = _home(table, words, k, width)
            for k in range(count):
                slot = _find(table, words, k, width, slots[k])
                if table[slot, U(width + 1)] == 0:
                    distinct += 1
                    for w in range(width):
                        table[slot, w] = words[k, w]
                    if keep_above < np.inf:
                        odds = weigh(weights, patterns, k, shares) + weights.log_prior[patterns[k, 0]]
                        table[slot, width + 1] = odds > keep_above
                table[slot, U(width)] += U(pairs[_WEIGHT, U(k)])
                table[slot, U(width + 1)] += U(2)
                if table[slot, U(width + 1)] & U(1):
                    kept[kept_count, 0] = order[first + pairs[FIRST, k]]
                    kept[kept_count, 1] = order[first + pairs[SECOND, k]]
                    for w in range(width):
                        kept[kept_count, 2 + w] = words[k, w]
                    kept_count += 1
    return table, kept[:kept_count]
