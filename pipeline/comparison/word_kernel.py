"""Pair off the words of two names, in any order. A set of a name's words is a bit for each."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, count_bits
from linkcount.pipeline.comparison.row_kernel import FACTS, Records
from linkcount.pipeline.comparison.sieve_kernel import byte
from linkcount.pipeline.comparison.text_kernel import common_start, jaro_winkler, one_edit_apart
from linkcount.pipeline.core.jit import inline, inner

Name = tuple[int, int, int]  # where its letters start, where the summaries of its words start, and how many those are
NOTED_RARITIES = 8  # the first words of a name, whose rarities have a byte each in its word notes
NOTED_FORMS = 4  # and those that have 16 bits each of their hash, if they have other forms
PAIR_FACTOR = 0x9E3779B97F4A7C15
_SAME_WORD = 0.9


@inline
def name_at(records: Records, slot: np.uint64, record: np.uint64) -> Name:
    facts = records.cells[slot, FACTS, record]
    start = int(np.int64(records.start[slot, record]))
    return start, start + byte(facts, 3), (facts != 0) + byte(facts, 7)


@inline
def are_forms_of_one_name(one: np.uint64, other: np.uint64, table: np.ndarray) -> bool:
    """Takes the top 16 bits of each word's hash; see `aliases.nickname_pairs`."""
    entry = (min(one, other) << U(16) | max(one, other)) * U(PAIR_FACTOR)
    slot = entry >> U(48)
    while table[slot] and table[slot] != entry:
        slot += U(1)
    return table[slot] != 0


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
def _is_same_word(text: np.ndarray, a: int, one: int, b: int, other: int) -> bool:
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


@inline
def same_ends(text: np.ndarray, a: Name, b: Name) -> int:
    """See `outcomes.ENDS`."""
    ends = 0
    for last in range(2):
        one = np.int64(text[U(a[1] + last * (a[2] - 1))])
        other = np.int64(text[U(b[1] + last * (b[2] - 1))])
        ends += _is_same_word(text, a[0], one, b[0], other) << last
    return ends


@inner
def _pieces(text: np.ndarray, at: int, size: int, name: Name, taken: np.uint64) -> np.uint64:
    """The name's unpaired words that, run together in some order, spell the word at `at`. Empty if none do."""
    pieces = U(0)
    done = 0
    j = 0
    while j < name[2] and done < size:
        word = int(np.int64(text[U(name[1] + j)]))
        length = word >> 20 & 63
        may_fit = length <= size - done and not (taken | pieces) >> U(j) & U(1)
        j += 1
        if may_fit and common_start(text, at + done, name[0] + (word >> 26), length) == length:
            pieces |= U(1) << U(j - 1)
            done += length
            j = 0
    return pieces if done == size else U(0)


@inner
def pair_words(
    text: np.ndarray, a: Name, b: Name, taken_a: np.uint64, taken_b: np.uint64, joins: bool, positions: np.ndarray
) -> tuple[np.uint64, np.uint64, int, bool]:
    """Pair off the words that are not yet taken: equal ones first, and then joined or close ones.

    Returns the words that are then taken, how many new pairs are more than initials, and whether all are spelt alike.
    """
    whole = 0
    is_exact = True
    for loosely in range(2):
        has_candidates = False
        for i in range(a[2]):
            one = int(np.int64(text[U(a[1] + i)]))
            for j in range(b[2]):
                other = int(np.int64(text[U(b[1] + j)]))
                unlike = one ^ other
                size_a = one >> 20 & 63
                size_b = other >> 20 & 63
                by_initial = (unlike & 31 == 0) & (min(size_a, size_b) == 1)
                if not ((unlike & 0x3FF == 0) | (unlike & 0xFFC00 == 0) | by_initial):
                    continue
                if (taken_a >> U(i) | taken_b >> U(j)) & U(1):
                    continue
                has_candidates = True
                at_a = a[0] + (one >> 26)
                at_b = b[0] + (other >> 26)
                pieces = U(0)
                if loosely and joins and (unlike & 0x3FF == 0 or by_initial) and size_a != size_b:
                    if size_a > size_b:
                        pieces = _pieces(text, at_a, size_a, b, taken_b)
                        taken_a |= U(pieces != 0) << U(i)
                        taken_b |= pieces
                    else:
                        pieces = _pieces(text, at_b, size_b, a, taken_a)
                        taken_a |= pieces
                        taken_b |= U(pieces != 0) << U(j)
                    whole += count_bits(pieces)
                if loosely:
                    is_paired = pieces == 0 and _are_close(text, at_a, size_a, at_b, size_b, positions)
                else:
                    is_paired = _is_same_word(text, a[0], one, b[0], other)
                if is_paired:
                    taken_a |= U(1) << U(i)
                    taken_b |= U(1) << U(j)
                    whole += min(size_a, size_b) > 1
                    is_exact &= loosely == 0
        if not has_candidates:
            break
    return taken_a, taken_b, whole, is_exact


@inline
def pair_nicknames(
    forms_a: np.uint64, forms_b: np.uint64, taken_a: np.uint64, taken_b: np.uint64, table: np.ndarray
) -> tuple[np.uint64, np.uint64]:
    """Pair off, among the words that are not yet taken, the forms of one name."""
    for i in range(NOTED_FORMS):
        one = forms_a >> U(16 * i) & U(0xFFFF)
        for j in range(NOTED_FORMS if one and not taken_a >> U(i) & U(1) else 0):
            other = forms_b >> U(16 * j) & U(0xFFFF)
            if other and not taken_b >> U(j) & U(1) and are_forms_of_one_name(one, other, table):
                taken_a |= U(1) << U(i)
                taken_b |= U(1) << U(j)
                break
    return taken_a, taken_b


@inline
def rarity_of(rarities: np.uint64, taken: np.uint64) -> int:
    total = 0
    for i in range(NOTED_RARITIES):
        total += byte(rarities, i) * int(np.int64(taken >> U(i) & U(1)))
    return total


@inline
def outcome_of_words(taken_a: np.uint64, words_a: int, taken_b: np.uint64, words_b: int, whole: int) -> int:
    if whole == 0:
        return o.DIFFERENT
    covered = (count_bits(taken_a) == words_a) + (count_bits(taken_b) == words_b)
    if covered == 2 and whole >= max(words_a, words_b):
        return o.VERY_CLOSE
    if covered:
        return o.WORDS_WITHIN if whole > 1 else o.ONE_WORD_WITHIN
    if whole == 1:
        return o.ONE_WORD_SHARED
    # Two records of one person lack different words. Relatives have different words in the same place.
    clashes = _gaps(taken_a, words_a) & _gaps(taken_b, words_b)
    return o.WORDS_OVERLAP if not clashes else o.OTHER_FIRST_WORD if clashes & U(1) else o.OTHER_LATER_WORD
