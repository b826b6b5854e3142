"""What a name may also be written as: its sound and its nicknames."""

from functools import cache
from itertools import combinations
from zlib import crc32

import jellyfish
import numpy as np
import pyarrow as pa
from nicknames import NickNamer

from pipeline.compare.values import hash_texts


def sound_of(name: str) -> str:
    """The Metaphone code; empty for scripts that it does not cover."""
    return jellyfish.metaphone(name) if name.isascii() else ""


def sound_notes(names: list[str]) -> np.ndarray:
    """16 bits for each name that are equal for names that sound alike, and 0 where the sound is unknown."""
    return np.array([crc32(sound.encode()) % 0xFFFF + 1 if sound else 0 for sound in map(sound_of, names)], np.uint64)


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


def nickname_notes(names: list[str]) -> np.ndarray:
    """32 bits for each name. Names with no bit in common are not forms of one name."""
    bits = _family_bits()
    return np.array([bits.get(name, 0) for name in names], np.uint64)


@cache
def nickname_pairs() -> np.ndarray:
    """The sorted exclusive-or of the hashes of every two forms of one name."""
    first, second = zip(*(pair for family in _families() for pair in combinations(family, 2)), strict=True)
    return np.sort(hash_texts(pa.array(first)) ^ hash_texts(pa.array(second)))
