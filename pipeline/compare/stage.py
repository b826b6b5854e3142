"""The compare stage: bring each block's records together, count their patterns, and keep the plausible pairs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from pipeline import shuffle
from pipeline.block.blocks import Blocks, rows_file
from pipeline.compare.counts import Counts, patterns_to_arrow
from pipeline.compare.scan import scan_blocks
from pipeline.fit.model import Model
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

_PAIRS_PER_TASK, _ROOMY_TASK = 40_000_000, 2**29  # a task with fewer bytes than that takes fewer pairs
_LEAST_PAIRS_PER_TASK = 500_000
_PAIRS_PER_PARTITION = 2**27  # of the counts


class Compared(BaseModel):
    """Beside this lie `counts/N.arrow` for each partition and `pairs/N.arrow` (a, b, pattern) for each task."""

    partitions: int
    tasks: int
    keep_above: float  # the log odds, under the model that chose, of the pairs that were kept

    @classmethod
    def read(cls, folder: Folder) -> "Compared":
        return cls.model_validate(folder.read_json("compared.json"))


def read_counts(folder: Folder, partition: int) -> Counts:
    return Counts.from_table(folder.read_table(f"counts/{partition}.arrow"))


@dataclass(frozen=True)
class _Tile:
    number: int
    route: int
    bucket: int
    tile: tuple[int, int]  # which, and of how many


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    pairs = compare_blocks(work, Model.read(work.stages["pilot"]))
    work.folder.write_json("summary.json", {"pairs_compared": pairs})


def compare_blocks(work: Work, model: Model) -> int:
    """Keep the pairs that `model` finds plausible, in the folder of `work`. Return how many were compared."""
    blocks, scheme = Blocks.read(work.stages["block"]), model.structure.scheme
    work.map(partial(_send_part, work.stages["block"], work.scratch, blocks), range(blocks.parts), "shuffle")
    total = sum(map(sum, blocks.pairs))
    # Partitions follow from the data alone, so that sums over them do not depend on the cluster.
    partitions = 1 + int(total / max(_PAIRS_PER_PARTITION / scheme.pair_cost, 2**21))
    most = min(_PAIRS_PER_TASK / scheme.pair_cost * min(work.task_bytes / _ROOMY_TASK, 1), total / (2 * work.workers))
    tiles = []
    by_route = [np.array(blocks.pairs)[route.rules].sum(axis=0) for route in blocks.routes]
    for (route, bucket), pairs in np.ndenumerate(np.array(by_route)):
        count = int(np.ceil(pairs / max(most, _LEAST_PAIRS_PER_TASK)))
        tiles += [(pairs / count, route, bucket, (tile, count)) for tile in range(count)]
    tasks = [_Tile(number, *tile[1:]) for number, tile in enumerate(sorted(tiles, reverse=True) or [(0, 0, 0, (0, 1))])]
    # Small inputs can afford to keep more, and need to: their first model is less sure.
    keep_above = float(np.log(np.clip(sum(scheme.records) / 1e9, 1e-6, 1e-3)))
    compared = Compared(partitions=partitions, tasks=len(tasks), keep_above=keep_above)
    pairs = work.map(partial(_compare_tile, work.folder, work.scratch, blocks, model, compared), tasks, "compare")
    work.map(partial(_merge_counts, work.folder, work.scratch, len(tasks)), range(partitions), "add counts")
    work.folder.write_json("compared.json", compared.model_dump())
    return sum(pairs)


def _send_part(folder: Folder, scratch: Folder, blocks: Blocks, part: int) -> None:
    stored, skipped = folder.read_table(rows_file(part)), folder.read_arrays("skipped.npz")
    keys = [stored[f"key{rule}"].to_numpy() for rule in range(len(blocks.rules))]
    over_cap = [skipped[f"key{rule}"] for rule in range(len(keys))]
    # With no key under a rule that skipped its block, a pair is still open to the later rules.
    keys = [key * ~np.isin(key, over) if len(over) else key for key, over in zip(keys, over_cap, strict=True)]
    records = {"position": np.arange(blocks.starts[part], blocks.starts[part + 1]), "row": stored["row"]}
    for number, route in enumerate(blocks.routes):
        table = pa.table(records | {f"key{rule}": keys[rule] for rule in range(max(route.rules) + 1)})
        batches = shuffle.split(table, stored[f"bucket{number}"].to_numpy(), len(blocks.pairs[0]))
        shuffle.send(scratch / f"route{number}", part, table.schema, batches)


def _compare_tile(
    folder: Folder, scratch: Folder, blocks: Blocks, model: Model, compared: Compared, task: _Tile
) -> int:
    table, rules = (
        shuffle.receive(scratch / f"route{task.route}", blocks.parts, task.bucket),
        blocks.routes[task.route].rules,
    )
    rows, keys = table["row"].combine_chunks(), [table[f"key{rule}"].to_numpy() for rule in range(max(rules) + 1)]
    scheme = model.structure.scheme
    found = [scan_blocks(rows, keys[: rule + 1], scheme, model, compared.keep_above, tile=task.tile) for rule in rules]
    a, b = table["position"].to_numpy()[np.concatenate([part.kept for part in found]).T]
    patterns = patterns_to_arrow(np.concatenate([part.kept_patterns for part in found]))
    folder.write_table(f"pairs/{task.number}.arrow", pa.table({"a": a, "b": b, "pattern": patterns}))
    counts = Counts.join([part.counts for part in found])
    batches = shuffle.split(counts.to_table(), counts.hashes % np.uint64(compared.partitions), compared.partitions)
    shuffle.send(scratch / "counts", task.number, batches[0].schema, batches)
    return int(counts.seen.sum())


def _merge_counts(folder: Folder, scratch: Folder, tasks: int, partition: int) -> None:
    counts = Counts.from_table(shuffle.receive(scratch / "counts", tasks, partition))
    folder.write_table(f"counts/{partition}.arrow", counts.merged().to_table())
