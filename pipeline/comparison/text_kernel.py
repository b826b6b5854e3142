"""Similarity of two stretches of one array of code points, each given by its start and its length (1 to 63)."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, count_bits, lowest_bit
from linkcount.pipeline.core.jit import inline, inner

_SAME_WORD = 0.9


@inner
def jaro_winkler(text: np.ndarray, a: int, length_a: int, b: int, length_b: int, positions: np.ndarray) -> float:
    """Bit-parallel. `positions` is 256 zero words, and is left so."""
    widest = 0
    for j in range(length_b):
        positions[text[U(b + j)] & 0xFF] |= U(1) << U(j)
        widest |= text[U(b + j)]
    reach = max(max(length_a, length_b) // 2 - 1, 0)
    window = (U(2) << U(reach)) - U(1)
    taken_a = taken_b = U(0)
    for i in range(length_a):
        letter = text[U(a + i)]
        free = positions[letter & 0xFF] & window & ~taken_b
        if widest > 0xFF or letter > 0xFF:  # letters of large scripts share a slot
            while free and text[U(b + lowest_bit(free))] != letter:
                free &= free - U(1)
        taken_b |= free & (~free + U(1))
        taken_a |= U(free != 0) << U(i)
        window = window << U(1) | U(i < reach)
    for j in range(length_b):
        positions[text[U(b + j)] & 0xFF] = 0
    common = count_bits(taken_a)
    crossed = 0
    if common == 0:
        return 0.0
    for _ in range(common):
        crossed += text[U(a + lowest_bit(taken_a))] != text[U(b + lowest_bit(taken_b))]
        taken_a &= taken_a - U(1)
        taken_b &= taken_b - U(1)
    jaro = (common / length_a + common / length_b + (common - crossed // 2) / common) / 3
    if jaro <= 0.7:
        return jaro
    return jaro + common_start(text, a, b, min(length_a, length_b, 4)) * 0.1 * (1 - jaro)


@inner
def common_start(text: np.ndarray, a: int, b: int, most: int) -> int:
    length = 0
    while length < most and text[U(a + length)] == text[U(b + length)]:
        length += 1
    return length


@inner
def one_edit_apart(text: np.ndarray, a: int, length_a: int, b: int, length_b: int) -> bool:
    """Whether one character changed, added or dropped, or two neighbours swapped, makes unequal texts equal."""
    shorter = min(length_a, length_b)
    longer = max(length_a, length_b)
    head = common_start(text, a, b, shorter)
    tail = 0
    while head + tail < shorter and text[U(a + length_a - 1 - tail)] == text[U(b + length_b - 1 - tail)]:
        tail += 1
    if length_a == length_b and head + tail == longer - 2:
        return text[U(a + head)] == text[U(b + head + 1)] and text[U(a + head + 1)] == text[U(b + head)]
    return head + tail == longer - 1 and longer > 1


@inline
def _are_close(text: np.ndarray, a: int, length_a: int, b: int, length_b: int, positions: np.ndarray) -> bool:
    """Whether two unequal words are spellings of one, or one is the other's initial or its start."""
    shorter = min(length_a, length_b)
    start = common_start(text, a, b, min(length_a, length_b))
    if shorter < 4 or start == shorter:
        return start == shorter and shorter not in (2, 3)
    if abs(length_a - length_b) > 2:
        return False
    end = 0
    while end < 3 and text[U(a + length_a - 1 - end)] == text[U(b + length_b - 1 - end)]:
        end += 1
    if start < 2 and end < 2:
        return False
    if one_edit_apart(text, a, length_a, b, length_b):
        return True
    return start + end > 2 and jaro_winkler(text, a, length_a, b, length_b, positions) > _SAME_WORD


@inline
def is_same_word(text: np.ndarray, a: int, one: int, b: int, other: int) -> bool:
    """`one` and `other` sum up a word of the names at `a` and `b`; see `row_kernel`."""
    size = one >> 20 & 63
    return (one ^ other) & 0x3FFFFFF == 0 and common_start(text, a + (one >> 26), b + (other >> 26), size) == size


@inline
def _gaps(taken: np.uint64, words: int) -> np.uint64:
    """A bit for each gap between the paired words, from before the first, in which some word is unpaired."""
    gaps = U(0)
    paired = U(0)
    for i in range(words):
        gaps |= (~taken >> U(i) & U(1)) << paired
        paired += taken >> U(i) & U(1)
    return gaps


@inner
def compare_words(
    text: np.ndarray, a: int, length_a: int, words_a: int, b: int, length_b: int, words_b: int, positions: np.ndarray
) -> int:
    """Pair off the words of two names in any order, equal ones first and then close ones. See `row_kernel`."""
    taken_a = taken_b = U(0)
    whole = 0  # pairs that are more than initials
    for loosely in range(2):
        has_candidates = False
        for i in range(words_a):
            one = int(np.int64(text[U(a + length_a + i)]))
            for j in range(words_b):
                other = int(np.int64(text[U(b + length_b + j)]))
                unlike = one ^ other
                size_a = one >> 20 & 63
                size_b = other >> 20 & 63
                by_initial = (unlike & 31 == 0) & (min(size_a, size_b) == 1)
                if (unlike & 0x3FF == 0) | (unlike & 0xFFC00 == 0) | by_initial:
                    if (taken_a >> U(i) | taken_b >> U(j)) & U(1):
                        continue
                    has_candidates = True
                    at_a = a + (one >> 26)
                    at_b = b + (other >> 26)
                    if loosely:
                        paired = _are_close(text, at_a, size_a, at_b, size_b, positions)
                    else:
                        paired = is_same_word(text, a, one, b, other)
                    if paired:
                        taken_a |= U(1) << U(i)
                        taken_b |= U(1) << U(j)
                        whole += min(size_a, size_b) > 1
        if not has_candidates:
            break
    if whole == 0:
        return o.DIFFERENT
    if whole == words_a == words_b:
        return o.VERY_CLOSE
    if count_bits(taken_a) == min(words_a, words_b):
        return o.WORDS_WITHIN if whole > 1 else o.ONE_WORD_WITHIN
    if whole == 1:
        return o.ONE_WORD_SHARED
    # Two records of one person lack different words. Relatives have different words in the same place.
    clashes = _gaps(taken_a, words_a) & _gaps(taken_b, words_b)
    return o.WORDS_OVERLAP if not clashes else o.OTHER_FIRST_WORD if clashes & U(1) else o.OTHER_LATER_WORD
