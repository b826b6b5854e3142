"""Several values in one cell, of which any may agree. They are prepared as "first|second"."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text

BAR = "|"


def each_value(
    cells: pa.Array, change: Callable[[pa.Array], pa.Array], separators: str = BAR, has_main: bool = False
) -> pa.Array:
    """Change each value of each cell, and join those that are left, once each and in their order.

    With `has_main`, the first value keeps its place even if it is empty, so that an alias is not taken for the name.
    """
    lists = pc.split_pattern_regex(cells, f"[{re.escape(separators)}]")
    values = change(lists.flatten())
    if len(values) == len(cells):
        return values
    cell = pc.list_parent_indices(lists).to_numpy()
    codes = values.dictionary_encode().indices.to_numpy()
    first = np.sort(np.unique(cell * len(values) + codes, return_index=True)[1])
    is_kept = text.lengths(values) > 0
    if has_main:
        has_value = np.bincount(cell, is_kept) > 0
        is_kept |= (np.diff(cell, prepend=-1) > 0) & has_value[cell]
    kept = first[is_kept[first]]
    ends = np.searchsorted(cell[kept], np.arange(len(cells) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(ends, values.take(kept)), BAR)
