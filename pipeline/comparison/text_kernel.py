"""Similarity of two stretches of one array of code points, each given by its start and its length (1 to 63)."""

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U, count_bits, lowest_bit
from linkcount.pipeline.core.jit import inner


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
