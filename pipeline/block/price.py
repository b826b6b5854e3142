"""What a rule costs, from the counts of its keys, before any pair is made."""

from dataclasses import dataclass
from typing import Any

import numpy as np

COSTLIEST = 20


def pairs_in(records: Any) -> Any:
    return records * (records - 1) // 2


def block_sizes(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys that records share, and how many share each."""
    ordered = np.sort(keys)
    ordered = ordered[np.searchsorted(ordered, np.uint64(1)) :]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shared = np.flatnonzero(np.diff(edges) > 1)
    return ordered[edges[shared]], edges[shared + 1] - edges[shared]


def bucket_of(keys: np.ndarray, buckets: int) -> np.ndarray:
    """Where each key's records meet; -1 for the missing key."""
    bucket = ((keys >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(np.int32)
    return np.where(keys == 0, np.int32(-1), bucket)


@dataclass(frozen=True)
class Price:
    pairs: int
    costliest: list[tuple[int, int]]  # records and key
    skipped: np.ndarray  # the keys of the blocks over the cap
    skipped_records: int
    skipped_pairs: int

    @staticmethod
    def of(keys: np.ndarray, cap: int | None) -> "Price":
        shared, sizes = block_sizes(keys)
        pairs = pairs_in(sizes)
        over = pairs > (cap or np.inf)
        top = np.argpartition(-sizes, COSTLIEST)[:COSTLIEST] if len(sizes) > COSTLIEST else slice(None)
        costliest = list(zip(sizes[top].tolist(), shared[top].tolist(), strict=True))
        return Price(int(pairs[~over].sum()), costliest, shared[over], int(sizes[over].sum()), int(pairs[over].sum()))
