"""Similarity of two stretches of one array of code points, each given by its start and its length (1 to 63)."""

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.bits_kernel import U, count_bits, lowest_bit
from pipeline.compare.row_kernel import SPACE
from pipeline.jit import inner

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


@inner
def _word_end(text: np.ndarray, at: int, end: int) -> int:
    while at < end and text[U(at)] != SPACE:
        at += 1
    return at


@inner
def compare_words(text: np.ndarray, a: int, length_a: int, b: int, length_b: int, positions: np.ndarray) -> int:
    """Pair off the words of two names, in any order. Words pair if they are close, or one is the other's initial."""
    taken_a = taken_b = U(0)  # a bit at the start of each paired word
    words_a = words_b = whole = 0
    for exact in (True, False):
        i, words_a = a, 0
        while i < a + length_a:
            size_a, j, words_b = _word_end(text, i, a + length_a) - i, b, 0
            while j < b + length_b:
                size_b = _word_end(text, j, b + length_b) - j
                if size_a and size_b and not (taken_a >> U(i - a) | taken_b >> U(j - b)) & U(1):
                    shorter = min(size_a, size_b)
                    start = common_start(text, i, j, shorter)
                    if exact:
                        paired = start == size_a == size_b
                    elif shorter == 1:
                        paired = start == 1
                    else:
                        same_end = common_start(text, i + size_a - 2, j + size_b - 2, 2) == 2
                        paired = (start >= 2 or same_end) and (
                            (shorter > 3 and one_edit_apart(text, i, size_a, j, size_b))
                            or jaro_winkler(text, i, size_a, j, size_b, positions) > _SAME_WORD
                        )
                    if paired:
                        taken_a |= U(1) << U(i - a)
                        taken_b |= U(1) << U(j - b)
                        whole += shorter > 1
                j += size_b + 1
                words_b += 1
            i += size_a + 1
            words_a += 1
    if whole == 0:
        return o.DIFFERENT
    paired_words = count_bits(taken_a)
    if paired_words == words_a == words_b and whole == paired_words:
        return o.VERY_CLOSE
    if paired_words == min(words_a, words_b):
        return o.WORDS_WITHIN if whole > 1 else o.ONE_WORD_WITHIN
    return o.WORDS_SHARED if whole > 1 else o.ONE_WORD_SHARED
