"""Pairs of records that are almost surely one person, found by exact agreement alone.

They show how two lists write the same fact, before any model has been fitted.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.study import CODE_KINDS, Kind
from linkcount.pipeline.records.cleaning import text

KEY_KINDS: tuple[Kind, ...] = ("family_name", "given_name", "name", "date", *CODE_KINDS, "text", "number")


def anchor_keys(columns: Iterable[pa.Array]) -> np.ndarray:
    """Hash each row's values; 0 where one is missing."""
    filled = [column.fill_null("") for column in columns]
    keys = np.sum([text.hashes(column, str(at)) for at, column in enumerate(filled)], axis=0, dtype=np.uint64)
    return keys * np.all([text.lengths(column) > 0 for column in filled], axis=0)


def anchor_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows, on each side, of the keys that occur once on both."""
    sides = []
    for keys in (left, right):
        distinct, rows, counts = np.unique(keys, return_index=True, return_counts=True)
        once = (counts == 1) & (distinct != 0)
        sides.append((distinct[once], rows[once]))
    _, on_left, on_right = np.intersect1d(sides[0][0], sides[1][0], assume_unique=True, return_indices=True)
    return sides[0][1][on_left], sides[1][1][on_right]
