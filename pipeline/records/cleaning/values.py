"""A column as its distinct values, so that each is cleaned once."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.kernels import count_places


@dataclass
class Values:
    distinct: pa.Array  # text, empty where missing; cleaning may make two of them equal
    index: np.ndarray  # for each row, its place in `distinct`

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Values":
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        distinct = pa.concat_arrays([column.dictionary.fill_null(""), pa.array([""])])
        return cls(distinct, column.indices.cast(pa.int32()).fill_null(len(distinct) - 1).to_numpy())

    @classmethod
    def absent(cls, rows: int) -> "Values":
        return cls(pa.array([""]), np.zeros(rows, np.int32))

    @cached_property
    def counts(self) -> np.ndarray:
        return self._counts_in(slice(None))

    def _counts_in(self, rows: slice) -> np.ndarray:
        index = self.index[rows]
        counts = np.zeros(len(self.distinct), np.int64)
        index.flags.writeable = False  # so that the kernel compiles once
        count_places(index, counts)
        return counts

    @property
    def filled(self) -> np.ndarray:
        return text.lengths(self.distinct) > 0

    def count(self, mask: np.ndarray) -> int:
        """Return the number of rows whose value the mask selects."""
        return int(self.counts[mask].sum())

    def replaced(self, distinct: pa.Array) -> "Values":
        values = Values(distinct, self.index)
        values.counts = self.counts
        return values

    def mapped(self, change: Callable[[pa.Array], pa.Array]) -> "Values":
        return self.replaced(change(self.distinct))

    @cached_property
    def _merged(self) -> tuple[pa.Array, np.ndarray]:
        """The values without repeats, and the place of each of `distinct` among them: one past the end if missing."""
        merged = pc.if_else(self.filled, self.distinct, None).dictionary_encode()
        return merged.dictionary, merged.indices.fill_null(len(merged.dictionary)).to_numpy()

    def tally(self, limit: int) -> Counter[str] | None:
        """Count the rows of each value, unless there are more values than the limit."""
        unique, places = self._merged
        totals = np.bincount(places, self.counts, len(unique))[: len(unique)].astype(int)
        if np.count_nonzero(totals) > limit:
            return None
        return Counter(dict(zip(unique.filter(totals > 0).to_pylist(), totals[totals > 0].tolist(), strict=True)))

    def plain(self) -> pa.Array:
        """Return the text of each row, empty where missing."""
        return self.distinct.take(self.index)

    def encoded(self, rows: slice = slice(None)) -> pa.DictionaryArray:
        """Return some rows as a part holds them: null where missing, and each value that they use once."""
        unique, places = self._merged
        index = self.index[rows]
        used = np.zeros(len(unique) + 1, bool)
        used[places[self._counts_in(rows) > 0]] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        renumbered[-1] = -1
        codes = renumbered[places].take(index)
        valid = pa.py_buffer(np.packbits(codes >= 0, bitorder="little"))
        indices = pa.Array.from_buffers(pa.int32(), len(codes), [valid, pa.py_buffer(np.maximum(codes, 0, out=codes))])
        return pa.DictionaryArray.from_arrays(indices, unique.filter(used[:-1]), safe=False)
