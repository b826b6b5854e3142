"""Pack records into short rows of bytes for the shuffle, and unpack rows into what the comparators read.

A row is the list's number, then for each slot (see `plan`) its length in bytes and, unless that is 0, its notes and
its value. The notes are the frequency band (1 byte), the sound (2) and the nickname bits (4), if the field has them.

Unpacked, a value is four words in `cells[field, :, record]`, and its characters lie in one array of code points:

- IDENTITY: a hash of the value, 0 if it is missing.
- CONTENT: for text, which letters occur once (low half) and twice (high half); else the date or number itself.
- ALIAS: the nickname bits (low half) and bits for the starts and ends of its words (high half); for a code, its
  first eight characters; for what is no text, its second eight bytes.
- FACTS: band (byte 0), sound (1-2), length (3), letters not in CONTENT (4), first and second letter (5, 6), and
  how many words a name has beyond one (7).

After a name's characters comes a summary of each of its words: five bits for each of its first two and last two letters
(bits 0-9 and 10-19), its length (20-25) and its start (26-31).

Values are read eight bytes at a time, since the end of a loop over single bytes is a branch that no processor foresees.
"""

from typing import NamedTuple

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, count_bits, load_word, scramble, store_word
from linkcount.pipeline.core.jit import inline, kernel

IDENTITY, CONTENT, ALIAS, FACTS = range(4)
LONGEST = 63  # characters of a value that are compared: one bit each in a word, and at most 252 bytes
SPACE = 32
_SEED = 0xCBF29CE484222325
_EACH_BYTE = 0x0101010101010101
_HIGH_BITS = 0x8080808080808080


class Records(NamedTuple):
    cells: np.ndarray  # uint64 [field, word, record]
    start: np.ndarray  # uint32 [field, record], in `text`
    text: np.ndarray  # uint32
    source: np.ndarray  # uint8 [record]
    positions: np.ndarray  # uint64 [256]: all zero, lent to `jaro_winkler`


@inline
def _word(data: np.ndarray, at: int, length: int) -> np.uint64:
    """The first `length` bytes from `at` on, or else eight. `data` has eight bytes or more; see `bytes_of`."""
    inside = min(at, len(data) - 8)
    return load_word(data, inside) >> U(8 * (at - inside)) & ~U(0) >> U(64 - 8 * min(length, 8))


@inline
def _hash(data: np.ndarray, at: int, length: int) -> np.uint64:
    state = scramble(U(_SEED) * U(length) ^ _word(data, at, length))
    for k in range(8, length, 8):
        state = scramble(state ^ _word(data, at + k, length - k))
    return state | U(1)


@kernel
def hash_values(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for i in range(len(hashes)):
        if offsets[i + 1] > offsets[i]:
            hashes[i] = _hash(data, offsets[i], offsets[i + 1] - offsets[i])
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
    size = 24 + records * (1 + fields + note_bytes.sum())
    for value in value_of.ravel():
        size += offsets[value + 1] - offsets[value]
    padded = np.zeros(len(data) + 16, np.uint8)
    for k in range(len(data)):
        padded[k] = data[k]
    rows = np.empty(size, np.uint8)
    ends = np.zeros(records + 1, np.int64)
    at = 0
    for i in range(records):
        rows[U(at)] = source[i]
        at += 1
        for f in range(fields):  # what is written past a value's end, the next overwrites
            value = U(value_of[f, i])
            first = offsets[value]
            length = offsets[value + U(1)] - offsets[value]
            store_word(rows, at, U(length) | notes[value] << U(8))
            at += 1 + note_bytes[f] * (length > 0)
            store_word(rows, at, load_word(padded, first))
            store_word(rows, at + 8, load_word(padded, first + 8))
            for k in range(16, length, 8):
                store_word(rows, at + k, load_word(padded, first + k))
            at += length
        ends[i + 1] = at
    return ends, rows[:at]


@inline
def _note_word(text: np.ndarray, first: int, start: int, end: int, at: int) -> np.uint64:
    """Sum up a word in `text[at]`, and return its bits of ALIAS."""
    head = text[U(start)] & 31 | (text[U(min(start + 1, end - 1))] & 31) << 5
    tail = text[U(end - 1)] & 31 | (text[U(max(start, end - 2))] & 31) << 5
    text[U(at)] = head | tail << 10 | (end - start) << 20 | (start - first) << 26
    return U(1) << U(32 + head % 13) | U(1) << U(45 + tail % 19)


@inline
def _note_words(text: np.ndarray, first: int, end: int, has_spaces: bool) -> tuple[int, np.uint64]:
    """Returns how many words there are, and their bits of ALIAS."""
    alias = U(0)
    start = first
    words = 0
    for k in range(first + 1, end - 1 if has_spaces else first):
        if text[U(k)] == SPACE and k > start:
            alias |= _note_word(text, first, start, k, end + words)
            start = k + 1
            words = words + 1
    return words + 1, alias | _note_word(text, first, start, end, end + words)


@inline
def _decode(rows: np.ndarray, at: int, length: int, text: np.ndarray, first: int) -> tuple[int, np.uint64]:
    """Decode UTF-8, for which Python would need the GIL. Returns how many letters, and the first eight as bytes."""
    letters = 0
    letter = 0
    awaited = 0
    first_eight = U(0)
    for k in range(length):
        unit = int(np.int64(rows[U(at + k)]))
        if awaited:
            letter = letter << 6 | unit & 0x3F
            awaited = awaited - 1
        else:
            awaited = (unit >= 0x80) + (unit >= 0xE0) + (unit >= 0xF0)
            letter = unit & (0x3F >> awaited) if awaited else unit
        if not awaited:
            first_eight |= U(min(letter, 0x80 | letter & 0x7F) * (letters < 8)) << U(8 * letters & 63)
            text[U(first + letters)] = letter
            letters += 1
    return letters, first_eight


@inline
def _spell(rows: np.ndarray, at: int, length: int, text: np.ndarray, first: int) -> tuple[int, np.uint64, bool]:
    """Write a value's code points. Returns what `_decode` does, and whether there is a space."""
    wide = U(0)
    spaces = U(0)
    done = 0
    while done < length:
        word = _word(rows, at + done, length - done)
        for k in range(8):
            text[U(first + done + k)] = word >> U(8 * k) & U(0xFF)
        unlike = word ^ U(SPACE * _EACH_BYTE)
        wide = wide | word
        spaces = spaces | (unlike - U(_EACH_BYTE)) & ~unlike
        done = done + 8
    letters = length
    first_eight = _word(rows, at, length)
    if wide & U(_HIGH_BITS):
        letters, first_eight = _decode(rows, at, length, text, first)
    return letters, first_eight, spaces & U(_HIGH_BITS) != 0


@inline
def _letter_sets(text: np.ndarray, first: int, letters: int) -> np.uint64:
    once = U(0)
    twice = U(0)
    done = 0
    while done < letters:
        is_letter = ~U(0) >> U(64 - min(letters - done, 8))
        for k in range(8):
            bit = (is_letter >> U(k) & U(1)) << U(text[U(first + done + k)] & 31)
            twice |= once & bit
            once |= bit
        done += 8
    return once | twice << U(32)


@kernel
def unpack(
    offsets: np.ndarray, rows: np.ndarray, which: np.ndarray, comparator: np.ndarray, note_bytes: np.ndarray
) -> Records:
    """Unpack the rows numbered `which`, in that order."""
    fields = len(comparator)
    size = 8
    source = np.empty(len(which), np.uint8)
    for i, row in enumerate(which):  # a loop of its own, so that the rows are fetched from memory side by side
        size += offsets[row + 1] - offsets[row]
        source[i] = rows[offsets[row]]
    # The padding keeps the rows of a chunk from all falling on the same cache lines.
    cells = np.empty((fields, 4, len(which) + 24), np.uint64)
    start = np.empty((fields, len(which)), np.uint32)
    text = np.empty(2 * size, np.uint32)
    end = 0
    for i, row in enumerate(which):
        at = offsets[row] + 1
        for f in range(fields):
            length = np.int64(rows[U(at)])
            first = end
            at += 1
            identity = content = alias = facts = U(0)
            if length:
                notes = _word(rows, at, note_bytes[f])
                at += note_bytes[f]
                identity = _hash(rows, at, length)
                facts = notes & U(0xFFFFFF)
                alias = notes >> U(24)
                if comparator[f] >= o.DATE:
                    content = _word(rows, at, length)
                    alias = _word(rows, at + 8, length - 8) if length > 8 else U(0)
                else:
                    letters, first_eight, has_spaces = _spell(rows, at, length, text, first)
                    content = _letter_sets(text, first, letters)
                    end = first + letters
                    facts |= U(letters) << U(24) | U(letters - count_bits(content)) << U(32)
                    facts |= (first_eight & U(0xFFFF)) << U(40)
                    if comparator[f] == o.CODE:
                        alias = first_eight
                    elif comparator[f] == o.NAME:
                        words, bits = _note_words(text, first, end, has_spaces)
                        alias = alias | bits
                        facts = facts | U(words - 1) << U(56)
                        end = end + words
                at += length
            cells[f, IDENTITY, i] = identity
            cells[f, CONTENT, i] = content
            cells[f, ALIAS, i] = alias
            cells[f, FACTS, i] = facts
            start[f, i] = first
    return Records(cells, start, text, source, np.zeros(256, np.uint64))
