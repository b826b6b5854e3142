"""§2.2 for the columns of a file: count the records that bear each value, out of core."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.preparation import prepare_lists
from linkcount.pipeline.records.prepared import Part
from linkcount.pipeline.theory.hashes import record_hashes
from linkcount.pipeline.theory.namesakes import Namesakes

BYTES_PER_VALUE = 96  # while a bucket is grouped


def count_namesakes(work: Work) -> Namesakes:
    """Prepare the study's lists and count the values of all its fields together. A blank counts as one more value."""
    prepared = prepare_lists(work)
    records = sum(prepared.records.values())
    buckets = max(work.workers, BYTES_PER_VALUE * records // work.task_bytes + 1)
    counts = work.scratch / "counts"
    work.map(partial(_send, work.folder, list(prepared.fields), counts, buckets), enumerate(prepared.parts), "count")
    return sum(work.map(partial(_total, counts, len(prepared.parts)), range(buckets), "add counts"), Namesakes())


def _send(prepared: Folder, fields: list[str], counts: Folder, buckets: int, task: tuple[int, Part]) -> None:
    number, part = task
    values, count = np.unique(record_hashes(prepared, part, fields), return_counts=True)
    table = pa.table({"value": values, "count": count})
    shuffle.send(counts, number, table.schema, shuffle.split(table, values % np.uint64(buckets), buckets))


def _total(counts: Folder, senders: int, bucket: int) -> Namesakes:
    totals = shuffle.receive(counts, senders, bucket).group_by("value", use_threads=False).aggregate([("count", "sum")])
    return Namesakes.of(totals["count_sum"].to_numpy())
