"""Loops over the bytes of Arrow text. `offsets` has one more entry than there are values."""

import numpy as np

from linkcount.pipeline.core.jit import inline, kernel

VANISH = 0
SPACE = 32


@kernel
def fold_bytes(offsets: np.ndarray, data: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map each byte through `table`, drop those that VANISH, and leave one SPACE between words."""
    ends = np.zeros(len(offsets), np.int32)
    folded = np.empty(offsets[-1] - offsets[0], np.uint8)
    size = 0
    for value in range(len(offsets) - 1):
        gap = False
        for at in range(offsets[value], offsets[value + 1]):
            byte = table[data[at]]
            if byte == SPACE:
                gap = size > ends[value]
            elif byte != VANISH:
                if gap:
                    folded[size] = SPACE
                    size += 1
                    gap = False
                folded[size] = byte
                size += 1
        ends[value + 1] = size
    return ends, folded


@inline
def _mix(state: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def hash_bytes(offsets: np.ndarray, data: np.ndarray, seed: np.uint64) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for value in range(len(hashes)):
        start = offsets[value]
        stop = offsets[value + 1]
        state = _mix(seed + np.uint64(stop - start))
        for first in range(start, stop, 8):
            word = np.uint64(0)
            for at in range(first, min(first + 8, stop)):
                word = (word << np.uint64(8)) | np.uint64(data[at])
            state = _mix(state ^ word)
        hashes[value] = state
    return hashes


@kernel
def count_places(index: np.ndarray, counts: np.ndarray) -> None:
    """Like `np.bincount`, which would first copy 32-bit places to 64 bits and scan them twice."""
    for place in index:
        counts[place] += 1
