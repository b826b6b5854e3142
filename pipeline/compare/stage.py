"""The compare stage: bring each block's records together, count their patterns, and keep the plausible pairs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from pipeline import shuffle
from pipeline.block.blocks import Blocks, rows_file
from pipeline.block.price import bucket_of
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
    rule: int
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
    for (rule, bucket), pairs in np.ndenumerate(np.array(blocks.pairs)):
        count = int(np.ceil(pairs / max(most, _LEAST_PAIRS_PER_TASK)))
        tiles += [(pairs / count, rule, bucket, (tile, count)) for tile in range(count)]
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
    table = pa.table({"position": np.arange(blocks.starts[part], blocks.starts[part + 1]), "row": stored["row"]})
    for rule, by_bucket in enumerate(blocks.pairs):
        key = stored[f"key{rule}"].to_numpy()
        if len(skipped[f"key{rule}"]):  # with no key here, the pair is still open to the later rules
            key = key * ~np.isin(key, skipped[f"key{rule}"])
        table = table.append_column(f"key{rule}", pa.array(key))
        batches = shuffle.split(table, bucket_of(key, len(by_bucket)), len(by_bucket))
        shuffle.send(scratch / f"rule{rule}", part, table.schema, batches)


def _compare_tile(
    folder: Folder, scratch: Folder, blocks: Blocks, model: Model, compared: Compared, task: _Tile
) -> int:
    table = shuffle.receive(scratch / f"rule{task.rule}", blocks.parts, task.bucket)
    keys = [table[f"key{rule}"].to_numpy() for rule in range(task.rule + 1)]
    found = scan_blocks(
        table["row"].combine_chunks(), keys, model.structure.scheme, model, compared.keep_above, tile=task.tile
    )
    a, b = table["position"].to_numpy()[found.kept.T]
    folder.write_table(
        f"pairs/{task.number}.arrow", pa.table({"a": a, "b": b, "pattern": patterns_to_arrow(found.kept_patterns)})
    )
    counts = found.counts.to_table()
    batches = shuffle.split(counts, found.counts.hashes % np.uint64(compared.partitions), compared.partitions)
    shuffle.send(scratch / "counts", task.number, counts.schema, batches)
    return int(found.counts.seen.sum())


def _merge_counts(folder: Folder, scratch: Folder, tasks: int, partition: int) -> None:
    counts = Counts.from_table(shuffle.receive(scratch / "counts", tasks, partition))
    folder.write_table(f"counts/{partition}.arrow", counts.merged().to_table())
