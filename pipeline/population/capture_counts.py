"""Count one bucket's entities by stratum and capture-count vector, as published and in each draw.

Such a vector says how many records an entity has in each list: three bits a list, so seven stands for seven or more.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.values import distinct
from linkcount.pipeline.core.storage import Folder

BITS = 3
MOST_COPIES = 7
Stratum = tuple[str | None, ...]


@dataclass(frozen=True)
class CaptureCounts:
    strata: list[Stratum]
    stratum: np.ndarray  # [cell]
    vector: np.ndarray  # [cell]
    counts: np.ndarray  # [cell, grouping]: the published entities, then each draw


def factorise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each value's index among them."""
    coded = pa.array(values).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy().astype(np.int64)


def _vote(labels: pa.ChunkedArray, entity: np.ndarray, uid: np.ndarray) -> tuple[list[str | None], np.ndarray]:
    """Each record's entity's label: the commonest among its records that have one. The least uid breaks a tie."""
    values, index = distinct(labels)
    blank = len(values) - 1
    vote = factorise(entity * len(values) + index)[1]
    order = np.lexsort((uid, -np.bincount(vote)[vote] * (index != blank), entity))
    winners = order[np.diff(entity[order], prepend=-1) != 0]
    chosen = np.full(len(entity), blank)
    chosen[entity[winners]] = index[winners]
    return [*values[:-1].to_pylist(), None], chosen[entity]


def _vectors(group: np.ndarray, source: np.ndarray, lists: int) -> np.ndarray:
    """By group name; 0 for a name that no group has."""
    copies = np.bincount(group * np.int64(lists) + source, minlength=len(group) * lists).reshape(-1, lists)
    return np.minimum(copies, MOST_COPIES) @ (1 << BITS * np.arange(lists))


def count_vectors(resolved: Folder, lists: int, by: list[str], bucket: int) -> CaptureCounts:
    records = resolved.read_table(f"groups/{bucket}.arrow")
    drawn = resolved.read_arrays(f"groups/{bucket}.npz")
    entity = records["entity"].to_numpy()
    source = records["source"].to_numpy()
    doubtful = drawn["doubtful"]
    strata: list[Stratum] = [()]
    stratum = np.zeros(len(entity), np.int64)
    blanks = np.zeros(len(entity), np.int64)
    for name in by:
        labels, label = _vote(records[f"stratum:{name}"], entity, records["uid"].to_numpy())
        pairs, stratum = factorise(stratum * len(labels) + label)
        strata = [(*strata[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs.tolist()]
        blanks += label == len(labels) - 1
    published = _vectors(entity, source, lists)
    settled = published.copy()
    settled[doubtful] = 0
    groupings = [(stratum, published), (stratum, settled)]
    # A drawn group takes the stratum of its first member among those with the fewest blanks.
    best_last = np.argsort(blanks[doubtful], kind="stable")[::-1]
    for draw in drawn["draws"].T:
        of_group = np.zeros(len(doubtful), np.int64)
        of_group[draw[best_last]] = stratum[doubtful[best_last]]
        groupings.append((of_group, _vectors(draw, source[doubtful], lists)))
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
    strata = sorted(
        {stratum for part in parts for stratum in part.strata}, key=lambda s: [(v is None, v or "") for v in s]
    )
    number = {stratum: index for index, stratum in enumerate(strata)}
    stratum = np.concatenate([np.array([number[s] for s in part.strata], np.int64)[part.stratum] for part in parts])
    vector = np.concatenate([part.vector for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    return CaptureCounts(strata, *add_cells(stratum, vector, counts)[:3])
