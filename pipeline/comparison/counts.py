"""Sparse counts of agreement patterns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.hashing import mix


def patterns_to_arrow(patterns: np.ndarray) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(patterns).reshape(-1))
    return pa.Array.from_buffers(pa.binary(patterns.shape[1]), len(patterns), [None, data])


def patterns_from_arrow(column: pa.ChunkedArray) -> np.ndarray:
    array = column.combine_chunks()
    width = column.type.byte_width
    data = np.frombuffer(array.buffers()[1] or b"", np.uint8)
    return data[array.offset * width : (array.offset + len(array)) * width].reshape(-1, width).copy()


@dataclass(frozen=True)
class Counts:
    patterns: np.ndarray  # uint8 [row, byte]; see `scheme`
    pairs: np.ndarray  # how many pairs of the whole input have the pattern
    seen: np.ndarray  # how many were compared to learn that; fewer where pairs were sampled

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: np.ndarray) -> "Counts":
        return Counts(self.patterns.take(rows, axis=0), self.pairs[rows], self.seen[rows])

    def where(self, wanted: np.ndarray) -> "Counts":
        return self[np.flatnonzero(wanted)]

    @staticmethod
    def join(parts: "list[Counts]") -> "Counts":
        return Counts(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("patterns", "pairs", "seen"))
        )

    @cached_property
    def hashes(self) -> np.ndarray:
        state = np.ones(len(self), np.uint64)
        for words in np.ascontiguousarray(self.patterns).view(np.uint64).T:
            state = mix(state, words)
        return state

    def merged(self) -> "Counts":
        """One row for each pattern, in an order that the patterns alone decide."""
        if not len(self):
            return self
        order = np.argsort(self.hashes)
        ordered = self.hashes[order]
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
        pairs, seen = (np.add.reduceat(column[order], starts) for column in (self.pairs, self.seen))
        return Counts(self.patterns.take(order[starts], axis=0), pairs, seen)

    def thinned(
        self, rows: int, seed: int, favour: np.ndarray | float = 1.0, sorted_by: np.ndarray | None = None
    ) -> "Counts":
        """An unbiased subsample of `rows` rows: patterns seen often, or favoured, stay; the others are sampled.

        They are taken at even steps, so each value of `sorted_by` gets its due to within a row.
        """
        if len(self) <= rows:
            return self
        size = self.seen * favour
        largest = np.sort(np.partition(size, -rows)[-rows:])[::-1]
        steps = (size.sum() - largest.cumsum() + largest) / np.arange(rows, 0, -1)
        chance = np.minimum(size / steps[np.argmax(largest <= steps)], 1)
        order = np.argsort(self.patterns[:, 0] if sorted_by is None else sorted_by, kind="stable")
        reached = np.floor(chance[order].cumsum() + np.random.default_rng(seed).random())
        kept = order[np.diff(reached, prepend=0) > 0]
        chance = chance[kept]
        seen = self.seen[kept]
        # A row that was itself sampled is hardly more certain than one pair.
        return Counts(self.patterns[kept], self.pairs[kept] / chance, seen / (seen * (1 - chance) + chance))

    def to_table(self) -> pa.Table:
        return pa.table({"pattern": patterns_to_arrow(self.patterns), "pairs": self.pairs, "seen": self.seen})

    @staticmethod
    def from_table(table: pa.Table) -> "Counts":
        return Counts(patterns_from_arrow(table["pattern"]), table["pairs"].to_numpy(), table["seen"].to_numpy())
