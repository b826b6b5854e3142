"""What a rule costs, from the counts of its keys, before any pair is made."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

COSTLIEST = 20
_HEAVY = 100  # records of one part that share a key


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
    kind = np.int16 if buckets < 2**15 - 1 else np.int32
    bucket = ((keys >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(kind)
    return np.where(keys == 0, -1, bucket)


@dataclass
class KeyCounter:
    """Gathers a bucket's keys. It only counts those of a huge block, which may be too many to hold."""

    crowded: int  # a batch with more keys than this is searched for such blocks
    batches: list[np.ndarray] = field(default_factory=list)
    further: Counter[int] = field(default_factory=Counter)  # by key: its records beyond those in `batches`

    def add(self, keys: np.ndarray) -> None:
        if len(keys) > self.crowded:
            shared, sizes = block_sizes(keys)
            heavy = shared[sizes > _HEAVY]
            self.further.update(dict(zip(heavy.tolist(), (sizes[sizes > _HEAVY] - 2).tolist(), strict=True)))
            keys = np.concatenate([keys[~np.isin(keys, heavy) & (keys != 0)], heavy, heavy])
        self.batches.append(keys)

    def block_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        shared, sizes = block_sizes(np.concatenate(self.batches))
        sizes[np.searchsorted(shared, np.fromiter(self.further, np.uint64))] += np.fromiter(self.further.values(), int)
        return shared, sizes


@dataclass(frozen=True)
class Price:
    pairs: int
    costliest: list[tuple[int, int]]  # records and key
    skipped_blocks: int  # those over the cap
    skipped_records: int
    skipped_pairs: int

    @staticmethod
    def of(shared: np.ndarray, sizes: np.ndarray, cap: int | None) -> tuple["Price", np.ndarray]:
        """The price of these blocks, and the keys of those over the cap."""
        pairs = pairs_in(sizes)
        over = pairs > (cap or np.inf)
        top = np.argpartition(-sizes, COSTLIEST)[:COSTLIEST] if len(sizes) > COSTLIEST else slice(None)
        costliest = list(zip(sizes[top].tolist(), shared[top].tolist(), strict=True))
        skipped = int(over.sum()), int(sizes[over].sum()), int(pairs[over].sum())
        return Price(int(pairs[~over].sum()), costliest, *skipped), shared[over]

    def __add__(self, other: "Price") -> "Price":
        return Price(
            self.pairs + other.pairs,
            sorted(self.costliest + other.costliest, reverse=True)[:COSTLIEST],
            self.skipped_blocks + other.skipped_blocks,
            self.skipped_records + other.skipped_records,
            self.skipped_pairs + other.skipped_pairs,
        )


FREE = Price(0, [], 0, 0, 0)
