"""Force links between the rows to which a list gives one person number."""

from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.lookup import Found
from linkcount.pipeline.comparison.counts import patterns_to_arrow
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.records.prepared import Part


def bind_persons(work: Work, parts: list[Part], blocks: Blocks, model: Model, decided: Decided | None) -> None:
    """Add a chain of links through each person's rows to `scratch/weighed/`."""
    numbered = [(number, part) for number, part in enumerate(parts) if work.study.lists[part.source].person]
    if not numbered:
        return
    buckets = shuffle.count_buckets(blocks.size, work)
    named = np.unique(decided.ends) if decided else np.arange(0)
    send = partial(_send_part, work.stages, work.scratch, blocks.starts, buckets, named)
    persons = np.add.reduce(work.map(send, numbered, "gather persons"))
    if decided:
        sources = [parts[number].source for number in np.searchsorted(blocks.starts, named, "right") - 1]
        held_once = [source if not work.study.lists[source].duplicates else None for source in sources]
        _refuse_contradictions(np.searchsorted(named, decided.ends), decided.is_same, persons, held_once)
    senders = [str(number) for number, _ in numbered]
    work.map(partial(_link_bucket, work.scratch, senders, model), range(buckets), "bind persons")


def _send_part(
    stages: dict[str, Folder],
    scratch: Folder,
    starts: list[int],
    buckets: int,
    named: np.ndarray,
    item: tuple[int, Part],
) -> np.ndarray:
    """Returns the person of each of the `named` positions, or 0 where it is in another part or has none."""
    number, part = item
    records = stages["prepare"].read_table(part.file, ["person", "uid"])
    rows = rows_in_order(stages["block"], number, ["row"])
    table = rows.append_column("person", records["person"]).append_column("uid", records["uid"])
    person = records["person"].to_numpy()
    bucket = np.where(person != 0, (person % np.uint64(buckets)).astype(int), -1)
    shuffle.send(scratch / "persons", number, table.schema, shuffle.split(table, bucket, buckets))
    at = named - starts[number]
    return person[at.clip(0, part.rows - 1)] * ((at >= 0) & (at < part.rows))


def _link_bucket(scratch: Folder, senders: list[str], model: Model, bucket: int) -> None:
    records = shuffle.receive(scratch / "persons", senders, bucket)
    person = records["person"].to_numpy()
    order = np.lexsort((records["uid"].to_numpy(), person))
    pairs = np.column_stack([order[:-1], order[1:]])[np.diff(person[order]) == 0]
    if not len(pairs):
        return
    position = records["position"].to_numpy().astype(np.int64)
    patterns = Found(order, position, records["row"].combine_chunks(), np.zeros((0, 0))).patterns(pairs, model)
    columns = {
        "a": position[pairs[:, 0]],
        "b": position[pairs[:, 1]],
        "pattern": patterns_to_arrow(patterns),
        "weight": model.classify(patterns)[0],
        "odds": np.full(len(pairs), FORCED),
    }
    schema = scratch.read_table("weighed/0.arrow").schema
    scratch.write_table(f"weighed/persons-{bucket}.arrow", pa.table(columns, schema))


def _refuse_contradictions(
    ends: np.ndarray, is_same: np.ndarray, persons: np.ndarray, held_once: list[str | None]
) -> None:
    """The decided records are numbered from 0. `held_once` names the list of each, if that is free of duplicates."""
    order = np.argsort(persons)
    numbered_alike = np.column_stack([order[:-1], order[1:]])[
        (np.diff(persons[order]) == 0) & (persons[order][1:] != 0)
    ]
    a, b = np.concatenate([ends[is_same], numbered_alike]).T
    _, group = connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(len(persons),) * 2), directed=False)
    places = [(one, source) for one, source in zip(group.tolist(), held_once, strict=True) if source]
    if (group[ends[~is_same, 0]] == group[ends[~is_same, 1]]).any() or len(set(places)) < len(places):
        raise InputError(
            "The decisions contradict a list's person numbers, which make one person of records that the decisions "
            "keep apart. Correct the decision or the numbers, or leave `person` out of the study."
        )
