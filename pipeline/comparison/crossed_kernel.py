"""Names that two records cut differently into a given and a family name."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, count_bits
from linkcount.pipeline.comparison.row_kernel import ALIAS, FACTS, IDENTITY, Records
from linkcount.pipeline.comparison.sieve_kernel import byte
from linkcount.pipeline.comparison.text_kernel import jaro_winkler
from linkcount.pipeline.comparison.word_kernel import name_at, pair_words
from linkcount.pipeline.core.jit import inline, inner

_LIKE_CROSSED = 0.8
_ONE_FIELD = 0xFFFFFFFF  # a value has at most 32 words


@inline
def is_crossed(cells: np.ndarray, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> bool:
    return (cells[given, IDENTITY, a] == cells[family, IDENTITY, b]) & (cells[given, IDENTITY, a] != 0)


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


@inline
def may_be_cut_elsewhere(cells: np.ndarray, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> bool:
    """Whether a field has several words, and the starts and ends of one record's words all occur in the other's."""
    facts = cells[given, FACTS, a] | cells[family, FACTS, a] | cells[given, FACTS, b] | cells[family, FACTS, b]
    words_a = (cells[given, ALIAS, a] | cells[family, ALIAS, a]) >> U(32)
    words_b = (cells[given, ALIAS, b] | cells[family, ALIAS, b]) >> U(32)
    shared = words_a & words_b
    return (facts >> U(56) != 0) & ((shared == words_a) | (shared == words_b))


@inner
def is_cut_elsewhere(records: Records, given: np.uint64, family: np.uint64, a: np.uint64, b: np.uint64) -> bool:
    """Whether all of one record's words, two or more, are among the other's, and some of them in the other field."""
    cells = records.cells
    if cells[given, IDENTITY, a] - cells[family, IDENTITY, a] > cells[given, IDENTITY, b] - cells[family, IDENTITY, b]:
        a, b = b, a  # pairing words is not symmetric
    taken_a = taken_b = U(0)  # the given name's words are the low half, and the family name's the high
    words_a = words_b = whole = crossed = 0
    for step in range(4):  # the same fields first
        half_a = U(32 * (step & 1))
        half_b = U(32 * ((step ^ step >> 1) & 1))
        one = name_at(records, family if half_a else given, a)
        other = name_at(records, family if half_b else given, b)
        in_a = taken_a >> half_a & U(_ONE_FIELD)
        in_b = taken_b >> half_b & U(_ONE_FIELD)
        in_a, in_b, pairs, _ = pair_words(records.text, one, other, in_a, in_b, step >= 0, records.positions)
        taken_a |= in_a << half_a
        taken_b |= in_b << half_b
        whole += pairs
        crossed += pairs * (step > 1)
        words_a += one[2] * (step < 2)
        words_b += other[2] * (step < 2)
    return crossed > 0 and whole > 1 and (count_bits(taken_a) == words_a or count_bits(taken_b) == words_b)
