"""What a name may also be written as: its sound and its nicknames."""

from functools import cache

import jellyfish
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from nicknames import NickNamer

from linkcount.pipeline.comparison.values import hash_texts, look_up
from linkcount.pipeline.comparison.word_kernel import PAIR_FACTOR

Variants = tuple[tuple[int, int], ...]  # see `Comparison.variants`


def sounds_of(names: pa.Array) -> pa.Array:
    """The Metaphone codes; empty for scripts that it does not cover."""
    covered = pc.if_else(pc.string_is_ascii(names), names, "")
    return pa.array(map(jellyfish.metaphone, covered.to_pylist()), pa.string(), size=len(names))


def sound_notes(names: pa.Array) -> np.ndarray:
    """16 bits for each name that are equal for names that sound alike, and 0 where the sound is unknown."""
    hashes = hash_texts(sounds_of(names))
    return (hashes % np.uint64(0xFFFF) + np.uint64(1)) * (hashes != 0)


@cache
def _families() -> tuple[np.ndarray, np.ndarray]:
    """The hash of each form of each English name, and the number of that name."""
    families = [sorted({name, *short}) for name, short in sorted(NickNamer().nickname_lookup.items())]
    forms = pa.array(families)
    return hash_texts(forms.flatten()), pc.list_parent_indices(forms).to_numpy()


@cache
def _bits(variants: Variants) -> tuple[np.ndarray, np.ndarray]:
    hashes, family = _families()
    pairs = np.array(variants, np.uint64).reshape(-1, 2)
    family = np.concatenate([[0], family, np.repeat(pairs[:, 0] >> np.uint64(59), 2).astype(int)])
    words, at = np.unique(np.concatenate([np.zeros(1, np.uint64), hashes, pairs.ravel()]), return_inverse=True)
    bits = np.zeros(len(words), np.uint64)
    np.bitwise_or.at(bits, at[1:], (1 << family[1:] % 32).astype(np.uint64))
    return words, bits


def nickname_bits(words: np.ndarray, variants: Variants) -> np.ndarray:
    """32 bits for each word's hash. Words with no bit in common are not forms of one name."""
    return look_up(*_bits(variants), words)


@cache
def nickname_pairs(variants: Variants) -> np.ndarray:
    """A hash table of every two forms of one name, each known by the top 16 bits of its hash.

    An entry lies at the slot that its own top 16 bits name, or in the first free one after it. 0 is free.
    """
    hashes, family = _families()
    found = [np.array(variants, np.uint64).reshape(-1, 2)]
    for gap in range(1, np.bincount(family).max()):
        first = np.flatnonzero(family[gap:] == family[:-gap])
        found.append(hashes[np.column_stack([first, first + gap])])
    pairs = np.sort(np.concatenate(found) >> np.uint64(48), axis=1)
    entries = np.unique((pairs[:, 0] << np.uint64(16) | pairs[:, 1]) * np.uint64(PAIR_FACTOR))
    rank = np.arange(len(entries))
    table = np.zeros(2**16 + len(entries) + 1, np.uint64)
    table[np.maximum.accumulate((entries >> np.uint64(48)).astype(int) - rank) + rank] = entries
    return table
