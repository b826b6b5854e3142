"""Count one bucket's entities by stratum and capture-count vector, as published and in each draw.

Such a vector says how many records an entity has in each list: three bits a list, so seven stands for seven or more.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkcount.pipeline.entities.strata import Stratum, factorise, number_strata, strata_of

BITS = 3
MOST_COPIES = 7


@dataclass(frozen=True)
class CaptureCounts:
    strata: list[Stratum]
    stratum: np.ndarray  # [cell]
    vector: np.ndarray  # [cell]
    counts: np.ndarray  # [cell, grouping]: the published entities, then each draw


def _vectors(group: np.ndarray, source: np.ndarray, is_counted: np.ndarray, lists: int) -> np.ndarray:
    """By group name; 0 for a name that no group has, and for a group with no record that counts."""
    places = (group * np.int64(lists) + source)[is_counted]
    copies = np.bincount(places, minlength=len(group) * lists).reshape(-1, lists)
    return np.minimum(copies, MOST_COPIES) @ (1 << BITS * np.arange(lists))


def count_vectors(
    records: pa.Table, drawn: dict[str, np.ndarray], is_counted: np.ndarray, lists: int, by: list[str]
) -> CaptureCounts:
    """`records` and `drawn` are a bucket's groups, as the resolve stage leaves them."""
    entity = records["entity"].to_numpy()
    source = records["source"].to_numpy()
    doubtful = drawn["doubtful"]
    strata, stratum = strata_of(records, entity, by)
    blanks = np.array([labels.count(None) for labels in strata], np.int64)[stratum]
    published = _vectors(entity, source, is_counted, lists)
    settled = published.copy()
    settled[doubtful] = 0
    groupings = [(stratum, published), (stratum, settled)]
    # A drawn group takes the stratum of its first member among those with the fewest blanks.
    best_last = np.argsort(blanks[doubtful], kind="stable")[::-1]
    for draw in drawn["draws"].T:
        of_group = np.zeros(len(doubtful), np.int64)
        of_group[draw[best_last]] = stratum[doubtful[best_last]]
        groupings.append((of_group, _vectors(draw, source[doubtful], is_counted[doubtful], lists)))
    groupings = [(where[vector > 0], vector[vector > 0]) for where, vector in groupings]
    vectors, index = factorise(np.concatenate([vector for _, vector in groupings]))
    cells, cell = factorise(np.concatenate([where for where, _ in groupings]) * len(vectors) + index)
    ends = np.cumsum([len(where) for where, _ in groupings])
    counts = np.column_stack([np.bincount(part, minlength=len(cells)) for part in np.split(cell, ends[:-1])])
    counts[:, 2:] += counts[:, 1:2]
    size = max(len(vectors), 1)
    return CaptureCounts(strata, cells // size, vectors[cells % size], np.delete(counts, 1, axis=1))


def add_cells(
    stratum: np.ndarray, key: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Add up the rows of `counts` that have one stratum and key. The last result is where each row went."""
    cells, cell = np.unique(np.column_stack([stratum, key]), axis=0, return_inverse=True)
    total = np.zeros((len(cells), counts.shape[1]), counts.dtype)
    np.add.at(total, cell, counts)
    return cells[:, 0], cells[:, 1], total, cell


def add_counts(parts: list[CaptureCounts]) -> CaptureCounts:
    number = number_strata(stratum for part in parts for stratum in part.strata)
    stratum = np.concatenate([np.array([number[s] for s in part.strata], np.int64)[part.stratum] for part in parts])
    vector = np.concatenate([part.vector for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    return CaptureCounts(list(number), *add_cells(stratum, vector, counts)[:3])
