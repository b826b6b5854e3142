"""What a name may also be written as: its sound and its nicknames."""

from functools import cache
from itertools import combinations

import jellyfish
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from nicknames import NickNamer

from linkcount.pipeline.comparison.values import hash_texts


def sounds_of(names: pa.Array) -> pa.Array:
    """The Metaphone codes; empty for scripts that it does not cover."""
    covered = pc.if_else(pc.string_is_ascii(names), names, "")
    return pa.array(map(jellyfish.metaphone, covered.to_pylist()), pa.string(), size=len(names))


def sound_notes(names: pa.Array) -> np.ndarray:
    """16 bits for each name that are equal for names that sound alike, and 0 where the sound is unknown."""
    hashes = hash_texts(sounds_of(names))
    return (hashes % np.uint64(0xFFFF) + np.uint64(1)) * (hashes != 0)


@cache
def _families() -> list[list[str]]:
    return [sorted({name, *short}) for name, short in sorted(NickNamer().nickname_lookup.items())]


@cache
def _family_bits() -> dict[str, int]:
    bits: dict[str, int] = {}
    for index, family in enumerate(_families()):
        for name in family:
            bits[name] = bits.get(name, 0) | 1 << index % 32
    return bits


def nickname_notes(names: pa.Array) -> np.ndarray:
    """32 bits for each name. Names with no bit in common are not forms of one name."""
    bits = _family_bits()
    listed = pc.index_in(names, pa.array(list(bits))).fill_null(len(bits))
    return np.array([*bits.values(), 0], np.uint64)[listed.to_numpy()]


@cache
def nickname_pairs() -> np.ndarray:
    """A hash table of the exclusive-or of the hashes of every two forms of one name.

    An entry lies at the slot that its top 16 bits name, or in the first free one after it. 0 is free.
    """
    first, second = zip(*(pair for family in _families() for pair in combinations(family, 2)), strict=True)
    entries = np.unique(hash_texts(pa.array(first)) ^ hash_texts(pa.array(second)))
    rank = np.arange(len(entries))
    table = np.zeros(2**16 + len(entries) + 1, np.uint64)
    table[np.maximum.accumulate((entries >> np.uint64(48)).astype(int) - rank) + rank] = entries
    return table
