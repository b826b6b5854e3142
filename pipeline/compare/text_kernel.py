"""Similarity of two stretches of one array of code points, each given by its start and its length (1 to 63)."""

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.bits_kernel import U, count_bits, lowest_bit
from pipeline.compare.row_kernel import SPACE
from pipeline.jit import inline, inner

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
    common, crossed = count_bits(taken_a), 0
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
    shorter, longer = min(length_a, length_b), max(length_a, length_b)
    head, tail = common_start(text, a, b, shorter), 0
    while head + tail < shorter and text[U(a + length_a - 1 - tail)] == text[U(b + length_b - 1 - tail)]:
        tail += 1
    if length_a == length_b and head + tail == longer - 2:
        return text[U(a + head)] == text[U(b + head + 1)] and text[U(a + head + 1)] == text[U(b + head)]
    return head + tail == longer - 1 and longer > 1


@inline
def _word_ends(text: np.ndarray, at: int, length: int) -> np.uint64:
    """A bit just past each word."""
    ends = U(1) << U(length)
    for k in range(length):
        ends |= U(text[U(at + k)] == SPACE) << U(k)
    return ends


@inline
def _are_close(text: np.ndarray, a: int, length_a: int, b: int, length_b: int, positions: np.ndarray) -> bool:
    """Whether two unequal words are spellings of one, or one is the other's initial or its start."""
    shorter, start = min(length_a, length_b), common_start(text, a, b, min(length_a, length_b))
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


@inner
def compare_words(text: np.ndarray, a: int, length_a: int, b: int, length_b: int, positions: np.ndarray) -> int:
    """Pair off the words of two names in any order, equal ones first and then close ones."""
    ends_a, ends_b = _word_ends(text, a, length_a), _word_ends(text, b, length_b)
    taken_a = taken_b = U(0)  # a bit at the start of each paired word
    whole = 0  # pairs that are more than initials
    for loosely in range(2):
        left_a, i, has_candidates = ends_a, 0, False
        while left_a:
            size_a, left_b, j = lowest_bit(left_a) - i, ends_b, 0
            while left_b:
                size_b = lowest_bit(left_b) - j
                same_first = text[U(a + i)] == text[U(b + j)]
                same_last = text[U(a + i + size_a - 1)] == text[U(b + j + size_b - 1)]
                is_free = (taken_a >> U(i) | taken_b >> U(j)) & U(1) == 0
                if (same_first | same_last) & is_free & (min(size_a, size_b) > 0):
                    has_candidates = True
                    if loosely:
                        paired = _are_close(text, a + i, size_a, b + j, size_b, positions)
                    else:
                        paired = (
                            same_first & same_last & (size_a == size_b)
                            and common_start(text, a + i, b + j, size_a) == size_a
                        )
                    if paired:
                        taken_a |= U(1) << U(i)
                        taken_b |= U(1) << U(j)
                        whole += min(size_a, size_b) > 1
                left_b, j = left_b & (left_b - U(1)), j + size_b + 1
            left_a, i = left_a & (left_a - U(1)), i + size_a + 1
        if not has_candidates:
            break
    if whole == 0:
        return o.DIFFERENT
    pairs, words_a, words_b = count_bits(taken_a), count_bits(ends_a), count_bits(ends_b)
    if whole == words_a == words_b:
        return o.VERY_CLOSE
    if pairs == min(words_a, words_b):
        return o.WORDS_WITHIN if whole > 1 else o.ONE_WORD_WITHIN
    return o.WORDS_SHARED if whole > 1 else o.ONE_WORD_SHARED
