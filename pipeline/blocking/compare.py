"""Bring each block's records together, count their patterns, and keep the plausible pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.blocks import ROWS, Blocks, read_rows
from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts, patterns_to_arrow
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.mixture import Model

_PAIRS_PER_TASK = 20_000_000
_ROOMY_TASK = 2**29  # a task with fewer bytes than that takes fewer pairs
_LEAST_PAIRS_PER_TASK = 500_000
_WORTH_PARTITIONS = 5e6
_PAIRS_PER_PARTITION = 2**25  # of the counts


class _Tile(NamedTuple):
    pairs: float
    route: int
    bucket: int
    share: tuple[int, int]  # which tile of the bucket, and of how many


def compare_blocks(work: Work, packed: Folder, model: Model) -> int:
    """Compare the rows in `packed`, and keep in the folder of `work` the pairs that `model` finds plausible.

    Returns how many pairs were compared.
    """
    blocks = Blocks.read(packed)
    scheme = model.structure.scheme
    total = sum(map(sum, blocks.pairs))
    most = min(_PAIRS_PER_TASK / scheme.pair_cost * min(work.task_bytes / _ROOMY_TASK, 1), total / (2 * work.workers))
    tiles = _tiles(blocks, max(most, _LEAST_PAIRS_PER_TASK / scheme.pair_cost))
    # Small inputs can afford to keep more, and need to: their first model is less sure.
    keep_above = float(np.log(np.clip(sum(scheme.records) / 1e9, 1e-6, 1e-3)))
    compared = Compared(work.folder, _count_partitions(total * scheme.pair_cost), len(tiles), keep_above)
    comparer = _Comparer(packed, work.folder, work.scratch, blocks, model, compared)
    pairs = 0
    for route in range(len(blocks.routes)):
        # Only two routes' rows are on the disk at a time. The next one's short tasks fill the end of this one's.
        tasks: list[Callable[[], int | None]] = [comparer.rows(route - 1).remove] if route > 1 else []
        tasks += [partial(comparer.compare, number, tile) for number, tile in enumerate(tiles) if tile.route == route]
        if route + 1 < len(blocks.routes):
            tasks += [partial(comparer.send, route + 1, part) for part in range(blocks.parts)]
        pairs += sum(filter(None, work.map(call, tasks, f"compare {route + 1}/{len(blocks.routes)}")))
    work.map(comparer.merge_counts, range(compared.partitions), "add counts")
    compared.write()
    return pairs


def _count_partitions(pairs: float) -> int:
    """They follow from the data alone, so that sums over them do not depend on the cluster."""
    return 1 if pairs < _WORTH_PARTITIONS else 4 * int(np.ceil(pairs / _PAIRS_PER_PARTITION / 4))


def _tiles(blocks: Blocks, most: float) -> list[_Tile]:
    """Share out the pairs of each bucket, however large its blocks. The longest tasks come first."""
    tiles = []
    for number, route in enumerate(blocks.routes):
        for bucket, pairs in enumerate(np.array(blocks.pairs)[route.rules].sum(axis=0).tolist()):
            count = int(np.ceil(pairs / most))
            tiles += [_Tile(pairs / count, number, bucket, (tile, count)) for tile in range(count)]
    return sorted(tiles, reverse=True) or [_Tile(0, 0, 0, (0, 1))]


@dataclass(frozen=True)
class _Comparer:
    packed: Folder  # the block stage's
    folder: Folder
    scratch: Folder
    blocks: Blocks
    model: Model
    compared: Compared

    def rows(self, route: int) -> Folder:
        return self.scratch / f"route{route}" if route else self.packed / ROWS

    def send(self, route: int, part: int) -> None:
        columns = ["position", "row", *self.blocks.routes[route].needed_keys]
        stored = read_rows(self.packed, part, [*columns, f"bucket{route}"])
        table = stored.select(columns)
        bucket = stored[f"bucket{route}"].to_numpy()
        shuffle.send(self.rows(route), part, table.schema, shuffle.split(table, bucket, len(self.blocks.pairs[0])))

    def compare(self, number: int, tile: _Tile) -> int:
        route = self.blocks.routes[tile.route]
        scheme = self.model.structure.scheme
        partitions = self.compared.partitions
        table = shuffle.receive(self.rows(tile.route), self.blocks.parts, tile.bucket)
        rows = table["row"].cast(pa.large_binary()).combine_chunks()
        position = table["position"].to_numpy()
        keys = [table[key].to_numpy() for key in route.needed_keys]
        del table
        found = [
            scan_blocks(rows, keys[: rule + 1], scheme, self.model, self.compared.keep_above, tile=tile.share)
            for rule in route.rules
        ]
        a, b = position[np.concatenate([part.kept for part in found]).T].astype(np.int64)
        patterns = patterns_to_arrow(np.concatenate([part.kept_patterns for part in found]))
        self.folder.write_table(f"pairs/{number}.arrow", pa.table({"a": a, "b": b, "pattern": patterns}))
        counts = Counts.join([part.counts for part in found])
        batches = shuffle.split(counts.to_table(), counts.hashes % np.uint64(partitions), partitions)
        shuffle.send(self.scratch / "counts", number, batches[0].schema, batches)
        return int(counts.seen.sum())

    def merge_counts(self, partition: int) -> None:
        counts = Counts.from_table(shuffle.receive(self.scratch / "counts", self.compared.tasks, partition))
        self.folder.write_table(f"counts/{partition}.arrow", counts.merged().to_table())
