"""The stratum of each entity, from the labels of its records."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.values import distinct
from linkcount.pipeline.core.errors import InputError

MOST_STRATA = 100_000
Stratum = tuple[str | None, ...]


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


def strata_of(records: pa.Table, entity: np.ndarray, by: list[str]) -> tuple[list[Stratum], np.ndarray]:
    """The strata that these entities fall in, and each record's index among them."""
    strata: list[Stratum] = [()]
    stratum = np.zeros(len(entity), np.int64)
    for name in by:
        labels, label = _vote(records[f"stratum:{name}"], entity, records["uid"].to_numpy())
        pairs, stratum = factorise(stratum * len(labels) + label)
        strata = [(*strata[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs.tolist()]
    return strata, stratum


def number_strata(strata: Iterable[Stratum]) -> dict[Stratum, int]:
    """Number the distinct strata in the order of their labels, blanks last."""
    found = set(strata)
    if len(found) > MOST_STRATA:
        raise InputError(f"`population.by` makes over {MOST_STRATA:,} strata, which is the limit. Use coarser columns.")
    ordered = sorted(found, key=lambda stratum: [(label is None, label or "") for label in stratum])
    return {stratum: number for number, stratum in enumerate(ordered)}
