"""Regroup rows between two rounds of tasks: each sender writes one file, with one batch for each bucket."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.storage import Folder, batch_reader
from linkcount.pipeline.core.stores import REQUESTS_AT_ONCE
from linkcount.pipeline.core.work import Work

_CACHE_SIZED = 2**25
_NOT_WORTH_SPLITTING = 2**22
_LARGEST = 2**30  # Arrow's text columns hold 2 GB

Senders = int | Sequence[str]  # how many there are, or the names of some


def split(table: pa.Table, bucket: np.ndarray, buckets: int) -> list[pa.RecordBatch]:
    """Return the rows of each bucket, in their first order. Rows whose bucket is negative are left out."""
    small = bucket.astype(np.int16 if buckets < 2**15 else np.int32, copy=False)  # 16-bit keys get NumPy's radix sort
    order = np.argsort(small, kind="stable")
    edges = np.searchsorted(small[order], np.arange(buckets + 1, dtype=small.dtype))
    grouped = table if buckets == 1 and not edges[0] else table.take(order[edges[0] :])
    rows = pa.record_batch(list(map(whole, grouped.columns)), schema=table.schema)
    return [rows.slice(start, end - start) for start, end in pairwise((edges - edges[0]).tolist())]


def whole(column: pa.ChunkedArray) -> pa.Array:
    """As `combine_chunks`, which copies even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def send(folder: Folder, sender: int | str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with folder.create(f"{sender}.arrow") as file, pa.ipc.new_file(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def stream(folder: Folder, senders: Senders, bucket: int, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    """Yield a bucket's rows from one sender after another."""
    names = range(senders) if isinstance(senders, int) else senders

    def read(sender: int | str) -> pa.RecordBatch:
        with folder.open_arrow(f"{sender}.arrow") as file:
            return batch_reader(file, columns).get_batch(bucket)

    if folder.local:
        yield from map(read, names)
        return
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        for first in range(0, len(names), REQUESTS_AT_ONCE):
            yield from pool.map(read, names[first : first + REQUESTS_AT_ONCE])


def receive(folder: Folder, senders: Senders, bucket: int, columns: list[str] | None = None) -> pa.Table:
    return pa.Table.from_batches(stream(folder, senders, bucket, columns))


def count_buckets(size: int, work: Work) -> int:
    """How many buckets `size` bytes need: small enough for a task's memory and, if few suffice, for a CPU's cache."""
    target = min(work.task_bytes // 8, max(_CACHE_SIZED, size // 24), _LARGEST)
    rounds = -(-size // (target * work.workers))
    return max(rounds * work.workers if size > _NOT_WORTH_SPLITTING else 1, 1)


def runs(sizes: Sequence[int] | np.ndarray, most: int) -> list[range]:
    """Cut a list into runs of neighbours that come to about `most` each: less than that, before their last."""
    run = (np.cumsum(sizes) - sizes) // max(most, 1)
    return [range(*ends) for ends in pairwise([0, *(1 + np.flatnonzero(np.diff(run))).tolist(), len(sizes)])]
