"""Regroup rows between two rounds of tasks: each sender writes one file, with one batch for each bucket."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from pipeline.storage import Folder
from pipeline.work import Work

_CACHE_SIZED, _NOT_WORTH_SPLITTING = 2**25, 2**22


def split(table: pa.Table, bucket: np.ndarray, buckets: int) -> list[pa.RecordBatch]:
    """Return the rows of each bucket, in their first order. Rows whose bucket is negative are left out."""
    small = bucket.astype(np.int16 if buckets < 2**15 else np.int32)  # 16-bit keys get NumPy's radix sort
    order = np.argsort(small, kind="stable")
    edges = np.searchsorted(small[order], np.arange(buckets + 1))
    grouped = table.take(order[edges[0] :])
    rows = pa.record_batch([column.combine_chunks() for column in grouped.columns], schema=table.schema)
    return [rows.slice(start, size) for start, size in zip(edges[:-1] - edges[0], np.diff(edges), strict=True)]


def send(folder: Folder, sender: int, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with folder.create(f"{sender}.arrow") as file, pa.ipc.new_file(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def receive_many(folder: Folder, senders: int, buckets: Sequence[int]) -> list[pa.Table]:
    """Return the rows of each of these buckets, in the order of their senders."""
    batches = []
    for sender in range(senders):
        with folder.open(f"{sender}.arrow") as file:
            reader = pa.ipc.open_file(file)
            batches.append([reader.get_batch(bucket) for bucket in buckets])
    return [pa.Table.from_batches(of_bucket) for of_bucket in zip(*batches, strict=True)]


def receive(folder: Folder, senders: int, bucket: int) -> pa.Table:
    return receive_many(folder, senders, [bucket])[0]


def count_buckets(size: int, work: Work) -> int:
    """How many buckets `size` bytes need: small enough for a task's memory and, if few suffice, for a CPU's cache."""
    target = min(work.task_bytes // 8, max(_CACHE_SIZED, size // 24))
    rounds = -(-size // (target * work.workers))
    return max(rounds * work.workers if size > _NOT_WORTH_SPLITTING else 1, 1)
