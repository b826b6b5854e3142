"""Find named records among a run's packed rows, and compare any pairs of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.scan import patterns_of
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper, map_here
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.records.prepared import Prepared, Record


@dataclass(frozen=True)
class Found:
    """The records that exist, of those that were asked for."""

    asked: np.ndarray  # each one's place in the request
    position: np.ndarray  # and among all records
    rows: pa.Array
    keys: np.ndarray  # [rule, record]: its block, or 0 if it is in none that was compared

    def shared_keys(self, pairs: np.ndarray) -> np.ndarray:
        """[rule, pair]: whether the rule offered the pair. `pairs` is [pair, 2], of places here."""
        a = self.keys[:, pairs[:, 0]]
        b = self.keys[:, pairs[:, 1]]
        return (a == b) & (a != 0)

    def patterns(self, pairs: np.ndarray, model: Model) -> np.ndarray:
        return patterns_of(self.rows, pairs, model)


def request(records: Iterable[Record]) -> pa.Table:
    rows = [{"source": source, "rec_id": record_id} for source, record_id in records]
    return pa.Table.from_pylist(rows, pa.schema({"source": pa.string(), "rec_id": pa.string()}))


def find_records(stages: dict[str, Folder], wanted: pa.Table, map_: Mapper = map_here) -> Found:
    """`wanted` has the columns `source` and `rec_id`, and names no record twice."""
    prepared = Prepared.read(stages["prepare"])
    blocks = Blocks.read(stages["block"])
    numbered = wanted.select(["source", "rec_id"]).append_column("asked", pa.array(np.arange(len(wanted))))
    by_list = {name: numbered.filter(pc.equal(numbered["source"], name)) for name in prepared.records}
    items = [(number, part.file, by_list[part.source]) for number, part in enumerate(prepared.parts)]
    keys = [f"key{rule}" for rule in range(len(blocks.rules))]
    table = pa.concat_tables(map_(partial(_find_in_part, stages, keys), items, "find records"))
    return Found(
        table["asked"].to_numpy(),
        table["position"].to_numpy().astype(np.int64),
        table["row"].combine_chunks(),
        np.array([table[key].to_numpy() for key in keys], np.uint64),
    )


def _find_in_part(stages: dict[str, Folder], keys: list[str], item: tuple[int, str, pa.Table]) -> pa.Table:
    number, file, wanted = item
    ids = stages["prepare"].read_table(file, ["record_id"])["record_id"]
    at = pc.index_in(ids, wanted["rec_id"].combine_chunks()).fill_null(-1).to_numpy()
    rows = np.flatnonzero(at >= 0)
    found = rows_in_order(stages["block"], number, ["row", *keys]).take(rows)
    return found.append_column("asked", wanted["asked"].take(at[rows]))
