"""Pack records into short rows of bytes for the shuffle, and unpack rows into what the comparators read.

A row is the list's number, then for each field its length in bytes and, unless that is 0, its notes and its value.
The notes are the frequency band (1 byte), the sound (2) and the nickname bits (4), as far as the field has them.

Unpacked, a value is four words in `cells[field, :, record]`, and its characters lie in one array of code points:

- IDENTITY: a hash of the value, 0 if it is missing.
- CONTENT: for text, which letters occur once (low half) and twice (high half); else the date or number itself.
- ALIAS: the nickname bits (low half) and bits for the starts and ends of its words (high half); for a code, its
  first eight characters.
- FACTS: band (byte 0), sound (1-2), length (3), letters not in CONTENT (4), first and second letter (5, 6), and
  whether it has several words (7).
"""

from typing import NamedTuple

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.bits_kernel import U, scramble
from pipeline.jit import inline, kernel

IDENTITY, CONTENT, ALIAS, FACTS = range(4)
LONGEST = 63  # characters of a value that are compared: one bit each in a word, and at most 252 bytes
SPACE = 32
_SEED, _PRIME = 0xCBF29CE484222325, 0x100000001B3


class Records(NamedTuple):
    cells: np.ndarray  # uint64 [field, word, record]
    start: np.ndarray  # uint32 [field, record], in `text`
    text: np.ndarray  # uint32
    source: np.ndarray  # uint8 [record]
    positions: np.ndarray  # uint64 [256]: all zero, lent to `jaro_winkler`


@kernel
def hash_values(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for i in range(len(hashes)):
        state = U(_SEED)
        for at in range(offsets[i], offsets[i + 1]):
            state = (state ^ U(data[at])) * U(_PRIME)
        if offsets[i + 1] > offsets[i]:
            hashes[i] = scramble(state) | U(1)
    return hashes


@kernel
def pack(
    source: np.ndarray,
    value_of: np.ndarray,
    offsets: np.ndarray,
    data: np.ndarray,
    notes: np.ndarray,
    note_bytes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`value_of[field, record]` indexes the distinct values of all fields, laid end to end in `offsets` and `data`."""
    fields, records = value_of.shape
    size = records * (1 + fields + note_bytes.sum())
    for value in value_of.ravel():
        size += offsets[value + 1] - offsets[value]
    rows, ends, at = np.empty(size, np.uint8), np.zeros(records + 1, np.int64), 0
    for i in range(records):
        rows[at] = source[i]
        at += 1
        for f in range(fields):
            value = value_of[f, i]
            first, length = offsets[value], offsets[value + 1] - offsets[value]
            rows[at] = length
            at += 1
            if length:
                for k in range(note_bytes[f]):
                    rows[U(at + k)] = notes[value] >> U(8 * k)
                at += note_bytes[f]
                for k in range(length):
                    rows[U(at + k)] = data[U(first + k)]
                at += length
        ends[i + 1] = at
    return ends, rows[:at]


@inline
def _word_bits(text: np.ndarray, first: int, end: int) -> np.uint64:
    second, before_last = min(first + 1, end - 1), max(first, end - 2)
    start_bit = (text[U(first)] * 7 + text[U(second)]) % 16
    end_bit = (text[U(end - 1)] * 5 + text[U(before_last)]) % 16
    return U(1) << U(32 + start_bit) | U(1) << U(48 + end_bit)


@inline
def _utf8_step(unit: int, letter: int, awaited: int) -> tuple[int, int]:
    """Take in a byte of a wide character, and say how many more it has. Python's decoder would need the GIL."""
    if awaited:
        return letter << 6 | unit & 0x3F, awaited - 1
    awaited = 1 + (unit >= 0xE0) + (unit >= 0xF0)
    return unit & (0x3F >> awaited), awaited


@kernel
def unpack(
    offsets: np.ndarray, rows: np.ndarray, which: np.ndarray, comparator: np.ndarray, note_bytes: np.ndarray
) -> Records:
    """Unpack the rows numbered `which`, in that order."""
    fields, size = len(comparator), 2
    source = np.empty(len(which), np.uint8)
    for i, row in enumerate(which):  # a loop of its own, so that the rows are fetched from memory side by side
        size += offsets[row + 1] - offsets[row]
        source[i] = rows[offsets[row]]
    # The padding keeps the rows of a chunk from all falling on the same cache lines.
    cells, start = np.empty((fields, 4, len(which) + 24), np.uint64), np.empty((fields, len(which)), np.uint32)
    text, end = np.empty(size, np.uint32), 0
    for i, row in enumerate(which):
        at = offsets[row] + 1
        for f in range(fields):
            length, first = np.int64(rows[U(at)]), end
            at += 1
            identity = content = alias = facts = U(0)
            if length:
                notes, state = U(0), U(_SEED)
                for k in range(note_bytes[f]):
                    notes |= U(rows[U(at + k)]) << U(8 * k)
                at += note_bytes[f]
                facts, alias = notes & U(0xFFFFFF), notes >> U(24)
                if comparator[f] >= o.DATE:
                    for k in range(length):
                        state = (state ^ U(rows[U(at + k)])) * U(_PRIME)
                        content |= U(rows[U(at + k)]) << U(8 * k % 64)
                else:
                    once = twice = beyond = first_eight = U(0)
                    letter = awaited = spaces = np.int64(0)
                    for k in range(length):  # one loop for all, since each loop's end costs a mispredicted branch
                        unit = np.int64(rows[U(at + k)])
                        state = (state ^ U(unit)) * U(_PRIME)
                        if unit < 0x80:
                            letter = unit
                        else:
                            letter, awaited = _utf8_step(unit, letter, awaited)
                            if awaited:
                                continue
                        bit = U(1) << U(letter & 31)
                        beyond += U(twice & bit != 0)
                        twice |= once & bit
                        once |= bit
                        first_eight |= U(min(letter, 0x80 | letter & 0x7F) * (end - first < 8)) << U(
                            8 * (end - first) & 63
                        )
                        spaces += letter == SPACE
                        text[U(end)] = letter
                        end += 1
                    content = once | twice << U(32)
                    facts |= U(end - first) << U(24) | beyond << U(32) | (first_eight & U(0xFFFF)) << U(40)
                    facts |= U(spaces > 0) << U(56)
                    if comparator[f] == o.CODE:
                        alias = first_eight
                    elif comparator[f] == o.NAME:
                        word = first
                        for k in range(first + 1, end if spaces else first):
                            if text[U(k)] == SPACE:
                                alias |= _word_bits(text, word, k)
                                word = min(k + 1, end - 1)
                        alias |= _word_bits(text, word, end)
                identity = scramble(state) | U(1)
                at += length
            cells[f, IDENTITY, i], cells[f, CONTENT, i] = identity, content
            cells[f, ALIAS, i], cells[f, FACTS, i] = alias, facts
            start[f, i] = first
    return Records(cells, start, text, source, np.zeros(256, np.uint64))
