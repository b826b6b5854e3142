"""Regroup rows between two rounds of tasks: each sender writes one file, with one batch for each bucket."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pipeline.storage import Folder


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


def receive(folder: Folder, senders: int, bucket: int) -> pa.Table:
    """Return one bucket's rows, in the order of their senders."""
    batches = []
    for sender in range(senders):
        with folder.open(f"{sender}.arrow") as file:
            batches.append(pa.ipc.open_file(file).get_batch(bucket))
    return pa.Table.from_batches(batches)
