"""Force a chain of links through the records that a rule of the study makes one person."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.scan import patterns_of
from linkcount.pipeline.comparison.counts import patterns_to_arrow
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.persons import chains
from linkcount.pipeline.decisions.rules import equal_keys
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.records.prepared import Part


def bind_always(work: Work, parts: list[Part], blocks: Blocks, model: Model, least_weight: np.ndarray) -> np.ndarray:
    """Add the chains to the weighed links. Returns, by list pair, how many of their links the model had left out."""
    found = np.zeros(len(least_weight))
    buckets = shuffle.count_buckets(blocks.size, work)
    keys = [f"key{rule}" for rule in range(len(blocks.rules))]
    for number, columns in enumerate(work.study.linkage.always or ()):
        name = f"always{number}"
        send = partial(_send_part, work.stages, work.scratch / name, columns, keys, buckets)
        work.map(send, enumerate(parts), "gather records by rule")
        chain = partial(_chain_bucket, work.scratch, name, len(parts), keys, model, least_weight)
        # Two rules may well find the same pairs.
        found = np.maximum(found, np.sum(work.map(chain, range(buckets), "bind rule"), axis=0))
    return found


def _send_part(
    stages: dict[str, Folder], folder: Folder, columns: list[str], keys: list[str], buckets: int, item: tuple[int, Part]
) -> None:
    number, part = item
    records = stages["prepare"].read_table(part.file)
    value = equal_keys(records, columns)
    table = rows_in_order(stages["block"], number, ["row", *keys])
    table = table.append_column("value", [value]).append_column("uid", records["uid"])
    bucket = np.where(value != 0, (value % np.uint64(buckets)).astype(int), -1)
    shuffle.send(folder, number, table.schema, shuffle.split(table, bucket, buckets))


def _chain_bucket(
    scratch: Folder, name: str, parts: int, keys: list[str], model: Model, least_weight: np.ndarray, bucket: int
) -> np.ndarray:
    records = shuffle.receive(scratch / name, parts, bucket)
    pairs = chains(records["value"].to_numpy(), records["uid"].to_numpy())
    patterns = patterns_of(records["row"].combine_chunks(), pairs, model)
    weight = model.classify(patterns)[0]
    a, b = records["position"].to_numpy().astype(np.int64)[pairs.T]
    links = {"a": a, "b": b, "pattern": patterns_to_arrow(patterns), "weight": weight, "odds": np.full(len(a), FORCED)}
    scratch.write_table(f"weighed/{name}-{bucket}.arrow", pa.table(links))
    first, second = np.array([records[key].to_numpy()[pairs.T] for key in keys]).swapaxes(0, 1)
    was_kept = ((first == second) & (first != 0)).any(axis=0) & (weight >= least_weight[patterns[:, 0]])
    return np.bincount(patterns[~was_kept, 0], minlength=len(least_weight))
