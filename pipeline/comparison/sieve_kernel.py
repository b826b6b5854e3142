"""Tell, from a few words and without a branch, whether two unequal values could be anything but plainly different.

The processor runs these tests on several pairs at once. They never rule out a pair that is near.
"""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.bits_kernel import U, count_bits
from linkcount.pipeline.core.jit import inline

LONG_CODE = 7  # characters from which codes are also compared by Jaro-Winkler
Value = tuple[np.uint64, np.uint64, np.uint64]  # its CONTENT, ALIAS and FACTS; see `row_kernel`


@inline
def byte(word: np.uint64, at: int) -> int:
    return int(np.int64(word >> U(8 * at) & U(0xFF)))


@inline
def sounds_alike(facts_a: np.uint64, facts_b: np.uint64) -> bool:
    return ((facts_a ^ facts_b) & U(0xFFFF00) == 0) & (facts_a & U(0xFFFF00) != 0)


@inline
def most_in_common(content_a: np.uint64, facts_a: np.uint64, content_b: np.uint64, facts_b: np.uint64) -> int:
    """At least as many letters as two texts share."""
    return count_bits(content_a & content_b) + min(byte(facts_a, 4), byte(facts_b, 4))


@inline
def slack(bound: float) -> int:
    """A Jaro-Winkler bound as `may_exceed` takes it."""
    return int(3000 * (1 - bound)) + 1


@inline
def may_exceed(common: int, facts_a: np.uint64, facts_b: np.uint64, room: int) -> bool:
    """Whether texts that share at most `common` letters can have a Jaro-Winkler similarity above a bound."""
    length_a = byte(facts_a, 3)
    length_b = byte(facts_b, 3)
    unlike = facts_a ^ facts_b
    # Winkler's bonus for a common start shrinks 1 - Jaro by a tenth for each letter, up to four.
    shrunk = 1000 - 100 * (byte(unlike, 5) == 0) - 300 * (unlike >> U(40) & U(0xFFFF) == 0)
    both = length_a * length_b
    return (2 * both - common * (length_a + length_b)) * shrunk <= room * both


@inline
def _codes_may_resemble(a: Value, b: Value, common: int) -> bool:
    length_a = byte(a[2], 3)
    length_b = byte(b[2], 3)
    unlike = a[1] ^ b[1]
    longer = max(length_a, length_b)
    low = U(0x7F7F7F7F7F7F7F7F)
    changed = count_bits((((unlike & low) + low) | unlike) & ~low)  # how many of the first eight characters differ
    one_edit = (longer > 1) & ((changed <= 1) | (common >= longer - (length_a != length_b)))
    same_start = (unlike & U(0xFFFF) == 0) & ((longer < 5) | (byte(unlike, 2) == 0))
    return one_edit | same_start | ((longer >= LONG_CODE) & (common >= longer - 3))


@inline
def may_resemble(comparator: int, a: Value, b: Value, room: int) -> bool:
    content_a, alias_a, facts_a = a
    content_b, alias_b, facts_b = b
    if comparator == o.DATE:
        years = np.int64(content_a >> U(16)) - np.int64(content_b >> U(16))
        no_year = min(content_a, content_b) >> U(16) == 0
        return (abs(years) <= 2) | ((content_a ^ content_b) & U(0xFFFF) == 0) | no_year
    if comparator > o.DATE:
        return comparator != o.CATEGORY
    common = most_in_common(content_a, facts_a, content_b, facts_b)
    if comparator == o.CODE:
        return _codes_may_resemble(a, b, common)
    close = may_exceed(common, facts_a, facts_b, room)
    if comparator == o.TEXT:
        return close
    length_a = byte(facts_a, 3)
    length_b = byte(facts_b, 3)
    alias = alias_a & alias_b
    initial = (byte(facts_a ^ facts_b, 5) == 0) & (min(length_a, length_b) == 1)
    one_edit = common >= max(length_a, length_b) - 1
    words = ((facts_a | facts_b) >> U(56) != 0) & (alias >> U(32) != 0)
    return close | initial | one_edit | words | (alias & U(0xFFFFFFFF) != 0) | sounds_alike(facts_a, facts_b)
