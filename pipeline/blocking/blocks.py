"""What the block stage leaves: the rules with their prices, and the records as packed rows with their keys.

`rows/` has a file for each prepared part, which is that part's share of the first route's shuffle, with one more batch
for the records that the route leaves out. Its columns are `position`, `row`, `keyN` for each rule and `bucketN` for
each route. Key 0 and bucket -1 say that a record is in no block that is compared.
"""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from linkcount.pipeline.blocking.routes import Route
from linkcount.pipeline.comparison.rules import Rule
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder

ROWS = "rows"


class Blocks(BaseModel):
    rules: list[Rule]
    routes: list[Route]
    pairs: list[list[int]]  # [rule][bucket of its route]
    skipped_records: list[int]  # by rule: those in blocks over the cap
    starts: list[int]  # the position of each part's first record among all records, then their number
    size: int  # bytes of packed rows

    @property
    def parts(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def read(cls, folder: Folder) -> "Blocks":
        return cls.model_validate(folder.read_json("blocks.json"))


def write_rows(folder: Folder, part: int, rows: pa.Table, buckets: int) -> None:
    bucket = rows["bucket0"].to_numpy()
    batches = shuffle.split(rows, np.where(bucket < 0, buckets, bucket), buckets + 1)
    shuffle.send(folder / ROWS, part, rows.schema, batches)


def read_rows(folder: Folder, part: int, columns: list[str] | None = None) -> pa.Table:
    """In no useful order."""
    return (folder / ROWS).read_table(f"{part}.arrow", columns)


def rows_in_order(folder: Folder, part: int, columns: list[str]) -> pa.Table:
    """In the order of the prepared part."""
    rows = read_rows(folder, part, ["position", *columns])
    position = rows["position"].to_numpy()
    order = np.empty(len(rows), np.int32)
    order[position - position.min(initial=np.iinfo(position.dtype).max)] = np.arange(len(rows), dtype=np.int32)
    return rows.take(order)
