"""Pair the rows to which a list gives one person number."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.scan import patterns_of
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts, patterns_from_arrow, patterns_to_arrow
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.connected import connected
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.records.prepared import Part, Prepared

PERSONS = "persons"  # in the fit stage's folder: files of pairs, with the positions `a` and `b` and the `pattern`


@dataclass(frozen=True)
class _Reduced(Compared):
    less: Counts

    def counts(self, partition: int) -> Counts:
        less = self.less.where(self.less.hashes % np.uint64(self.partitions) == partition)
        left = Counts.join([super().counts(partition), Counts(less.patterns, -less.pairs, -less.seen)]).merged()
        return left.where(left.pairs > 0)


def pair_persons(work: Work, model: Model, compared: Compared) -> Compared:
    """Write a chain of pairs through each person's rows, and return the comparison without those rows' likely pairs.

    A row under an alias is no mistyped copy of the person, and it may borrow from someone else. A model that learnt
    from such rows would expect gross mistakes of every record.
    """
    parts = Prepared.read(work.stages["prepare"]).parts
    numbered = [(number, part) for number, part in enumerate(parts) if work.study.lists[part.source].person]
    if not numbered:
        return compared
    blocks = Blocks.read(work.stages["block"])
    decided = Decided.read(work.folder)
    buckets = shuffle.count_buckets(blocks.size, work)
    named = np.unique(decided.ends) if decided else np.arange(0)
    send = partial(_send_part, work.stages, work.scratch, blocks.starts, buckets, named)
    persons = np.add.reduce(work.map(send, numbered, "gather persons"))
    if decided:
        sources = [parts[number].source for number in np.searchsorted(blocks.starts, named, "right") - 1]
        held_once = [None if work.study.lists[source].duplicates else source for source in sources]
        _refuse_contradictions(np.searchsorted(named, decided.ends), decided.is_same, persons, held_once)
    senders = [str(number) for number, _ in numbered]
    folder = work.folder / PERSONS
    work.map(partial(_pair_bucket, work.scratch, senders, model, folder), range(buckets), "pair persons")
    less = work.map(partial(_count_pairs, compared, folder, buckets), range(compared.tasks), "set persons aside")
    return _Reduced(**vars(compared), less=Counts.join(less).merged())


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
    shuffle.send(scratch / PERSONS, number, table.schema, shuffle.split(table, bucket, buckets))
    at = named - starts[number]
    return person[at.clip(0, part.rows - 1)] * ((at >= 0) & (at < part.rows))


def chains(keys: np.ndarray, uids: np.ndarray) -> np.ndarray:
    """[pair, 2]: a chain through the records of each key."""
    order = np.lexsort((uids, keys))
    return np.column_stack([order[:-1], order[1:]])[np.diff(keys[order]) == 0]


def _pair_bucket(scratch: Folder, senders: list[str], model: Model, folder: Folder, bucket: int) -> None:
    records = shuffle.receive(scratch / PERSONS, senders, bucket)
    pairs = chains(records["person"].to_numpy(), records["uid"].to_numpy())
    position = records["position"].to_numpy().astype(np.int64)
    patterns = patterns_of(records["row"].combine_chunks(), pairs, model)
    a, b = position[pairs.T]
    folder.write_table(f"{bucket}.arrow", pa.table({"a": a, "b": b, "pattern": patterns_to_arrow(patterns)}))


def _count_pairs(compared: Compared, folder: Folder, buckets: int, task: int) -> Counts:
    """Count the kept pairs that hold a row of a person with several."""
    pairs = compared.pairs(task)
    ends = np.array([pairs["a"], pairs["b"]])
    holds_one = np.zeros(len(pairs), bool)
    for bucket in range(buckets):
        chained = folder.read_table(f"{bucket}.arrow", ["a", "b"])
        holds_one |= np.isin(ends, [chained["a"], chained["b"]]).any(axis=0)
    ones = np.ones(holds_one.sum())
    return Counts(patterns_from_arrow(pairs["pattern"])[holds_one], ones, ones).merged()


def _refuse_contradictions(
    ends: np.ndarray, is_same: np.ndarray, persons: np.ndarray, held_once: list[str | None]
) -> None:
    """The decided records are numbered from 0. `held_once` names the list of each, if that is free of duplicates."""
    order = np.argsort(persons)
    numbered_alike = np.column_stack([order[:-1], order[1:]])[
        (np.diff(persons[order]) == 0) & (persons[order][1:] != 0)
    ]
    a, b = np.concatenate([ends[is_same], numbered_alike]).T
    group = connected(len(persons), a, b)
    places = [(one, source) for one, source in zip(group.tolist(), held_once, strict=True) if source]
    if (group[ends[~is_same, 0]] == group[ends[~is_same, 1]]).any() or len(set(places)) < len(places):
        raise InputError(
            "The decisions contradict a list's person numbers, which make one person of records that the decisions "
            "keep apart. Correct the decision or the numbers, or leave `person` out of the study."
        )
