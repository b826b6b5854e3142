"""Hand the previous run's entity ids to the new entities, in three shuffles.

1. By record: join the two runs, and count the records that each old entity shares with each new one. Old records
   first take the ids that they have now; see `follow`.
2. By old entity: it offers its id to the new entity that holds most of its records.
3. By part of the new entities: each takes the offer that shares most records, or else gets an id that was never used.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.register.follow import Moves, follow_records, id_buckets

ENTITIES = "entities.parquet"
BYTES_PER_RECORD = 500  # at a task's peak: both runs' rows, the join's table and its output
RECORD = ["source", "record_id"]
COUNTS = ("kept", "new", "retired", "merges", "splits", "records_added", "records_removed")


@dataclass(frozen=True)
class _Plan:
    previous: Folder
    moves: Moves | None
    old_pieces: list[tuple[str, list[int]]]  # a file and some of its row groups
    current: Folder
    new_parts: list[str]  # each holds whole entities
    buckets: int
    scratch: Folder
    publish: Folder
    generation: int


def inherit_ids(
    work: Work, previous: Folder, current: Folder, generation: int, earlier: Folder | None = None
) -> dict[str, int]:
    """Publish `entities.parquet` with lasting ids, and `changes.parquet`. Returns the counts of what changed.

    `earlier` is the previous run's prepare stage. Without it, the records' ids are taken on trust.
    """
    if not previous.exists(ENTITIES):
        raise InputError(f"The previous run {previous.url} has lost its {ENTITIES}. Name another run, or none.")
    most = max(1, work.task_bytes // BYTES_PER_RECORD)
    new_parts = _files(current)
    old_groups = [(file, _row_groups(previous, file)) for file in _files(previous)]
    rows = max(sum(sum(groups) for _, groups in old_groups), sum(sum(_row_groups(current, file)) for file in new_parts))
    # The previous run may have had more memory, so its files are read in pieces.
    pieces = [(file, list(groups)) for file, sizes in old_groups for groups in shuffle.runs(sizes, most)]
    buckets = max(math.ceil(rows / most), work.workers if rows > 100_000 else 1)
    moves = follow_records(work, earlier, buckets) if earlier else None
    plan = _Plan(
        previous, moves, pieces, current, new_parts, buckets, work.scratch, work.folder / "publish", generation
    )

    work.map(partial(_send_old, plan), range(len(pieces)), "read previous entities")
    if moves:
        work.map(partial(_rename, plan, moves), range(buckets), "give records their new ids")
    work.map(partial(_send_new, plan), range(len(new_parts)), "read new entities")
    counts = sum(
        [
            *work.map(partial(_overlap, plan), range(buckets), "join records"),
            *work.map(partial(_offer, plan), range(buckets), "offer ids"),
            *work.map(partial(_accept, plan), range(len(new_parts)), "write entities"),
        ],
        Counter(),
    )
    counts["retired"] = counts["old"] - counts["kept"]
    return {name: counts[name] for name in COUNTS}


def _files(run: Folder) -> list[str]:
    files, path = run.locate(ENTITIES)
    if files.isfile(path):
        return [ENTITIES]
    return [f"{ENTITIES}/{name}" for name in (run / ENTITIES).names() if name.endswith(".parquet")]


def _row_groups(run: Folder, file: str) -> list[int]:
    with run.open_arrow(file) as source:
        metadata = pq.read_metadata(source)
    return [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]


def _read(run: Folder, file: str, groups: list[int] | None = None) -> pa.Table:
    with run.open_arrow(file) as source:
        reader = pq.ParquetFile(source)
        return reader.read(use_threads=False) if groups is None else reader.read_row_groups(groups, use_threads=False)


def _as_text(table: pa.Table, entity: str) -> pa.Table:
    return pa.table([table[name].cast(pa.string()) for name in (*RECORD, "entity_id")], [*RECORD, entity])


def _send(table: pa.Table, key: str, folder: Folder, sender: int, buckets: int) -> None:
    shuffle.send(folder, sender, table.schema, shuffle.split(table, id_buckets(table[key], buckets), buckets))


def _send_old(plan: _Plan, piece: int) -> None:
    records = _as_text(_read(plan.previous, *plan.old_pieces[piece]), "old")
    _send(records, "record_id", plan.scratch / "old", piece, plan.buckets)


def _rename(plan: _Plan, moves: Moves, bucket: int) -> None:
    records = shuffle.receive(plan.scratch / "old", len(plan.old_pieces), bucket)
    moved = moves.of(bucket)
    moved = moved.append_column("is_gone", moved["now"].is_null())
    records = records.join(moved, RECORD, join_type="left outer", use_threads=False)
    # A record that is gone must meet no record of the new run, whoever has its id there.
    source = pc.if_else(records["is_gone"].fill_null(False), "", records["source"])
    renamed = pa.table([source, pc.coalesce(records["now"], records["record_id"]), records["old"]], [*RECORD, "old"])
    _send(renamed, "record_id", plan.scratch / "renamed", bucket, plan.buckets)


def _send_new(plan: _Plan, part: int) -> None:
    records = _as_text(_read(plan.current, plan.new_parts[part]), "new")
    records = records.append_column("size", pa.array(_group_sizes(records["new"])))
    records = records.append_column("part", pa.array(np.full(len(records), part, np.int32)))
    _send(records, "record_id", plan.scratch / "new", part, plan.buckets)


def _overlap(plan: _Plan, bucket: int) -> Counter[str]:
    name, senders = ("renamed", plan.buckets) if plan.moves else ("old", len(plan.old_pieces))
    old = shuffle.receive(plan.scratch / name, senders, bucket)
    new = shuffle.receive(plan.scratch / "new", len(plan.new_parts), bucket)
    joined = old.join(new, RECORD, join_type="left outer", use_threads=False).drop_columns(RECORD)
    _send(joined, "old", plan.scratch / "overlap", bucket, plan.buckets)
    removed = joined["new"].null_count
    return Counter(records_removed=removed, records_added=len(new) - (len(old) - removed))


def _offer(plan: _Plan, bucket: int) -> Counter[str]:
    records = shuffle.receive(plan.scratch / "overlap", plan.buckets, bucket)
    edges = records.group_by(records.column_names, use_threads=False).aggregate([([], "count_all")])
    edges = edges.rename_columns({"count_all": "records"})
    heirs = edges.filter(edges["new"].is_valid())
    gone = edges.filter(pc.invert(pc.is_in(edges["old"], heirs["old"].combine_chunks())))
    # On a tie the smaller heir wins: the larger one has records of other entities, and so other offers.
    offered = _is_best(heirs, "old", [("records", "descending"), ("size", "ascending"), ("new", "ascending")])
    split = _group_sizes(heirs["old"]) > 1
    heirs = heirs.append_column("offered", pa.array(offered)).append_column("split", pa.array(split))
    # An entity that lost all its records has no part, so any part's changes may list it.
    for name in ("offered", "split"):
        gone = gone.append_column(name, pa.array(np.zeros(len(gone), bool)))
    edges = pa.concat_tables([heirs, gone])
    parts = edges["part"].fill_null(bucket % len(plan.new_parts)).to_numpy()
    shuffle.send(plan.scratch / "offers", bucket, edges.schema, shuffle.split(edges, parts, len(plan.new_parts)))
    return Counter(old=int(offered.sum()) + len(gone), splits=int((offered & split).sum()))


def _accept(plan: _Plan, part: int) -> Counter[str]:
    edges = shuffle.receive(plan.scratch / "offers", plan.buckets, part)
    gone = edges.filter(edges["new"].is_null())
    edges = edges.filter(edges["new"].is_valid())
    offers = edges.filter(edges["offered"])
    taken = offers.filter(_is_best(offers, "new", [("records", "descending"), ("old", "ascending")]))

    def lasting(ids: pa.ChunkedArray) -> pa.ChunkedArray:
        # The run's own ids are unique within it, and no earlier run had this generation.
        fresh = pc.binary_join_element_wise(ids, str(plan.generation), "-")
        return pc.coalesce(taken["old"].take(pc.index_in(ids, taken["new"].combine_chunks())), fresh)

    entities = _read(plan.current, plan.new_parts[part])
    ids = entities["entity_id"].cast(pa.string())
    entities = entities.set_column(entities.column_names.index("entity_id"), "entity_id", lasting(ids))
    merged = edges.filter(_group_sizes(edges["new"]) > 1)
    changes = [
        pa.table(
            {
                "change": pa.repeat(change, len(rows)),
                "previous_entity_id": rows["old"],
                "entity_id": lasting(rows["new"]),
                "records": rows["records"],
            }
        ).sort_by([("previous_entity_id", "ascending"), ("entity_id", "ascending")])
        for change, rows in (("merge", merged), ("split", edges.filter(edges["split"])), ("removed", gone))
    ]
    for name, table in ((ENTITIES, entities), ("changes.parquet", pa.concat_tables(changes))):
        with plan.publish.create(f"{name}/part-{part}.parquet") as file:
            pq.write_table(table, file, use_dictionary=["source", "change"])
    return Counter(kept=len(taken), new=len(pc.unique(ids)) - len(taken), merges=len(pc.unique(merged["new"])))


def _codes(ids: pa.ChunkedArray) -> np.ndarray:
    return ids.combine_chunks().dictionary_encode().indices.to_numpy()


def _group_sizes(ids: pa.ChunkedArray) -> np.ndarray:
    codes = _codes(ids)
    return np.bincount(codes)[codes]


def _is_best(table: pa.Table, group: str, order: list[tuple[str, str]]) -> np.ndarray:
    """Mark the first row of each group in the given order. Only the few groups of several rows need sorting."""
    codes = _codes(table[group])
    best = np.bincount(codes)[codes] == 1
    rivals = np.flatnonzero(~best)
    ranked = rivals[pc.sort_indices(table.take(rivals), order).to_numpy()]
    best[ranked[np.unique(codes[ranked], return_index=True)[1]]] = True
    return best
