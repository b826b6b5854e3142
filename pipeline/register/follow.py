"""Find each record of the previous run among this run's, whatever id it has now.

The records of both runs are paired by one key after another. Those left over go on to the next key.
"""

from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records import fingerprints
from linkcount.pipeline.records.cleaning.text import hashes
from linkcount.pipeline.records.fingerprints import Likeness, content_keys
from linkcount.pipeline.records.prepared import Prepared

_RENUMBERED = 0.05  # of a list's changed records: if more have moved to another id, its ids say little
_MOST_STRANGERS = 0.25  # of a list's records


class Key(IntEnum):
    UNCHANGED = 0  # the id and all values; or the row's number, where the files are the same
    VALUES = 1
    PERSON = 2  # the names, dates and identifiers, which outlast a move
    ID = 3


@dataclass(frozen=True)
class Moves:
    """`source`, `record_id` and `now` (its new id, or null if it is gone), for each record that lost its id."""

    folder: Folder
    senders: list[str]

    def of(self, bucket: int) -> pa.Table:
        return shuffle.receive(self.folder, self.senders, bucket)


@dataclass(frozen=True)
class _Plan:
    runs: list[tuple[Folder, Prepared]]  # the prepare stages, the previous run's first
    lists: list[str]  # these and the fields are those of both runs
    fields: list[str]
    likeness: list[Likeness]
    is_unchanged: np.ndarray  # [list]
    is_renumbered: np.ndarray  # [list]
    buckets: int
    scratch: Folder


def id_buckets(ids: pa.ChunkedArray, buckets: int) -> np.ndarray:
    return hashes(ids.combine_chunks(), "identify") % np.uint64(buckets)


def follow_records(work: Work, earlier: Folder, buckets: int) -> Moves | None:
    """`earlier` is the previous run's prepare stage. Warns of lists with fresh ids, or refuses them."""
    runs = [(folder, Prepared.read(folder)) for folder in (earlier, work.stages["prepare"])]
    (_, before), (folder, now) = runs
    lists = [name for name in now.records if name in before.records]
    fields = [field for field in now.fields if field in before.fields]
    if earlier.name == folder.name or not lists or not fields:
        return None
    plan = _Plan(
        runs,
        lists,
        fields,
        [Likeness.of(folder, now, name, fields) for name in lists],
        np.array([fingerprints.is_unchanged(before, now, name) for name in lists]),
        np.zeros(len(lists), bool),
        buckets,
        work.scratch / "follow",
    )
    parts = [
        (side, at) for side, (_, run) in enumerate(runs) for at, one in enumerate(run.parts) if one.source in lists
    ]
    work.map(partial(_send_part, plan), enumerate(parts), "read both runs' records")
    counts: Counter[tuple[str, str]] = Counter()
    for key in Key:
        is_renumbered = [counts["moved", name] > _RENUMBERED * counts["changed", name] for name in lists]
        plan = replace(plan, is_renumbered=np.array(is_renumbered))
        task = partial(_pair_bucket, plan, key, buckets if key else len(parts))
        counts = sum(work.map(task, range(buckets), "follow records"), counts)
    for name in lists:
        work.warnings += _findings(
            name, before.records[name], *(counts[of, name] for of in ("moved", "strangers", "lost"))
        )
    return Moves(plan.scratch / "moves", [f"{key.name}-{bucket}" for key in Key for bucket in range(buckets)])


def _findings(name: str, records: int, moved: int, strangers: int, lost: int) -> list[str]:
    if strangers > max(_MOST_STRANGERS * records, 1):
        raise InputError(
            f"The ids of list {name!r} were given out afresh since the previous run: {strangers:,} of its "
            f"{records:,} ids now belong to other people, and their earlier records cannot be found by their values. "
            "Give the list its earlier ids. If it is another list, give it another name, or leave out --previous."
        )
    if not moved and not strangers:
        return []
    return [
        f"Some ids of list {name!r} have changed since the previous run: {moved:,} record(s) were followed to new ids "
        f"by their values, and {lost:,} that could not be found count as removed."
    ]


def _send_part(plan: _Plan, item: tuple[int, tuple[int, int]]) -> None:
    sender, (side, number) = item
    folder, prepared = plan.runs[side]
    part = prepared.parts[number]
    values = fingerprints.hashed_values(folder, prepared, part, plan.fields)
    first_row = sum(other.rows for other in prepared.parts[:number] if other.source == part.source)
    table = pa.table(
        {
            "is_new": np.full(part.rows, bool(side)),
            "list": np.full(part.rows, plan.lists.index(part.source), np.int8),
            "row": first_row + np.arange(part.rows, dtype=np.uint64),
            "record_id": fingerprints.record_ids(folder, part),
            "values": pa.FixedSizeListArray.from_arrays(values.reshape(-1), len(plan.fields)),
        }
    )
    _send(plan, table, Key.UNCHANGED, sender)


def _values(plan: _Plan, table: pa.Table) -> np.ndarray:
    return table["values"].combine_chunks().flatten().to_numpy().reshape(-1, len(plan.fields))


def _send(plan: _Plan, table: pa.Table, key: Key, sender: int) -> None:
    values = _values(plan, table)
    lists = table["list"].to_numpy()
    keys = hashes(table["record_id"].combine_chunks(), "follow")
    if key == Key.UNCHANGED:
        keys = np.where(plan.is_unchanged[lists], table["row"].to_numpy(), mix(keys, content_keys(values)))
    elif key != Key.ID:
        values = values * plan.likeness[0].is_personal if key == Key.PERSON else values
        keys = np.where(values.any(axis=1), content_keys(values), keys)  # blank records must not fill one bucket
    keys = mix(mix(keys, np.uint64(0)), lists.astype(np.uint64))
    table = table.append_column("key", pa.array(keys))
    batches = shuffle.split(table, keys % np.uint64(plan.buckets), plan.buckets)
    shuffle.send(plan.scratch / key.name, sender, table.schema, batches)


def _pair_bucket(plan: _Plan, key: Key, senders: int, bucket: int) -> Counter[tuple[str, str]]:
    table = shuffle.receive(plan.scratch / key.name, senders, bucket)
    is_new = table["is_new"].to_numpy()
    lists = table["list"].to_numpy()
    old, new, is_alone = _pair_in_order(table["key"].to_numpy(), is_new, table["row"].to_numpy())
    is_sure = np.ones(len(old), bool)
    if key != Key.UNCHANGED:
        values = _values(plan, table)
        for number in range(len(plan.lists)):
            own = lists[old] == number
            is_sure[own] = _is_sure(plan, key, number, values[old[own]], values[new[own]], is_alone[own])
    strangers = old[~is_sure] if key == Key.ID else old[:0]
    old = old[is_sure]
    new = new[is_sure]
    is_left = np.ones(len(table), bool)
    is_left[old] = is_left[new] = False
    left = np.flatnonzero(is_left & ~is_new)
    if key != Key.ID:
        _send(plan, table.drop_columns("key").filter(is_left), Key(key + 1), bucket)

    ids = table["record_id"]
    has_moved = pc.not_equal(ids.take(old), ids.take(new)).to_numpy()
    lost = left if key == Key.ID else left[:0]
    listed = np.concatenate([old[has_moved], lost])
    heirs = pa.array(np.concatenate([new[has_moved], lost]), mask=np.arange(len(listed)) >= has_moved.sum())
    moves = pa.table(
        {"source": pa.array(plan.lists).take(lists[listed]), "record_id": ids.take(listed), "now": ids.take(heirs)}
    )
    batches = shuffle.split(moves, id_buckets(moves["record_id"], plan.buckets), plan.buckets)
    shuffle.send(plan.scratch / "moves", f"{key.name}-{bucket}", moves.schema, batches)
    changed = left if key == Key.UNCHANGED else left[:0]
    counted = {"changed": changed, "moved": old[has_moved], "strangers": strangers, "lost": lost}
    return Counter(
        {
            (what, name): int(count)
            for what, rows in counted.items()
            for name, count in zip(plan.lists, np.bincount(lists[rows], minlength=len(plan.lists)), strict=True)
        }
    )


def _pair_in_order(keys: np.ndarray, is_new: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pair each key's first old record with its first new one, and so on. Also say if a pair has its key to itself."""
    order = np.lexsort((rows, is_new, keys))
    _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    group = np.repeat(np.arange(len(starts)), sizes)
    olds = np.bincount(group[~is_new[order]], minlength=len(starts))[group]
    rank = np.arange(len(order)) - starts[group]
    paired = np.flatnonzero((rank < olds) & (rank + olds < sizes[group]))
    return order[paired], order[paired + olds[paired]], sizes[group[paired]] == 2


def _is_sure(plan: _Plan, key: Key, number: int, old: np.ndarray, new: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
    likeness = plan.likeness[number]
    if key == Key.VALUES:  # copies of one person's record may stand for each other, but namesakes may not
        return is_alone | likeness.is_distinctive(old)
    if key == Key.PERSON:
        return likeness.is_distinctive(old * likeness.is_personal)
    if plan.is_renumbered[number]:
        return (likeness.log_ratio(old, new) > fingerprints.AMONG_FRESH_IDS) & ~likeness.are_relatives(old, new)
    return likeness.log_ratio(old, new) > fingerprints.AMONG_LASTING_IDS
