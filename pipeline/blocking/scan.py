"""Compare the records that share a key."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking import scan_kernel
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.comparison.values import bytes_of
from linkcount.pipeline.model.mixture import Model

EVERY_PAIR = 2**62


@dataclass(frozen=True)
class Scanned:
    counts: Counts
    kept: np.ndarray  # [pair, 2]: row numbers
    kept_patterns: np.ndarray


def scan_blocks(
    rows: pa.Array,
    keys: list[np.ndarray],
    scheme: Scheme,
    model: Model,
    keep_above: float = np.inf,
    window: int = EVERY_PAIR,
    tile: tuple[int, int] = (0, 1),
) -> Scanned:
    """Compare the packed rows that share the last of `keys` and none of the earlier ones. Key 0 is shared with no one.

    With a `window`, each record meets about half that many of its block, and the counts are weighted to stand for all.
    """
    # A sample must not depend on how a sort breaks ties.
    order = np.argsort(keys[-1], kind="quicksort" if window == EVERY_PAIR else "stable")
    key = keys[-1][order]
    shared = np.concatenate([[False], (key[1:] == key[:-1]) & (key[1:] != 0), [False]])
    in_block = np.flatnonzero(shared[1:] | shared[:-1])
    starts = np.append(np.flatnonzero(~shared[in_block]), len(in_block))
    order = order[in_block]
    earlier = np.empty((len(order), len(keys) - 1), np.uint64)
    for rule, column in enumerate(keys[:-1]):
        earlier[:, rule] = column[order]
    shape = np.array([window, *tile])
    table, kept = scan_kernel.scan(
        *bytes_of(rows), order, starts, earlier, shape, scheme.plan, model.weights, keep_above
    )
    table = table.take(np.flatnonzero(table[:, scan_kernel.SEEN]), axis=0)
    counts = Counts(
        patterns=np.ascontiguousarray(table[:, : scan_kernel.PAIRS]).view(np.uint8),
        pairs=table[:, scan_kernel.PAIRS].astype(float),
        seen=(table[:, scan_kernel.SEEN] // 2).astype(float),
    )
    return Scanned(counts, kept[:, :2].astype(np.int64), np.ascontiguousarray(kept[:, 2:]).view(np.uint8))


def patterns_of(rows: pa.Array, pairs: np.ndarray, model: Model) -> np.ndarray:
    """Compare any `pairs[pair, 2]` of the packed rows."""
    scheme = model.structure.scheme
    patterns = np.zeros((len(pairs), scheme.width), np.uint8)
    if len(pairs):
        # The scan keeps no pair whose prior is zero, as it is within a list that is free of duplicates.
        scheme = scheme.model_copy(update={"duplicates": [True] * len(scheme.lists)})
        lenient = replace(model, structure=replace(model.structure, scheme=scheme))
        own_block = np.repeat(np.arange(1, len(pairs) + 1, dtype=np.uint64), 2)
        scanned = scan_blocks(rows.take(pairs.reshape(-1)), [own_block], scheme, lenient, -np.inf)
        patterns[scanned.kept[:, 0] // 2] = scanned.kept_patterns
    return patterns
