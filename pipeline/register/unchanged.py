"""Tell each record that has not changed since the previous run which entity it was in."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.folders.run_folder import RECEIPT, read_summary
from linkcount.pipeline.records.cleaning.text import hashes
from linkcount.pipeline.records.fingerprints import content_keys, hashed_values
from linkcount.pipeline.records.prepared import Prepared

_BYTES_PER_RECORD = 200


@dataclass(frozen=True)
class Unchanged:
    scratch: Folder
    runs: list[tuple[Folder, Prepared]]  # the prepare stages, the previous run's first
    fields: list[str]
    resolved: Folder  # the previous run's resolve stage
    groups: list[str]
    decided: np.ndarray  # the positions of its decided records, whose decisions may have been withdrawn
    buckets: int

    def columns(self, part: int) -> dict[str, np.ndarray]:
        """For the records of a part: `was`, a name of the earlier entity or else 0, and that entity's `was_size`."""
        found = shuffle.receive(self.scratch / "found", self.buckets, part)
        rows = self.runs[1][1].parts[part].rows
        columns = {"was": np.zeros(rows, np.uint64), "was_size": np.zeros(rows, np.int64)}
        for name, values in columns.items():
            values[found["row"].to_numpy()] = found[name].to_numpy()
        return columns


def find_unchanged(work: Work) -> Unchanged | None:
    """None without a previous run that has its stages. A record may have a new id, if no other has its values."""
    if not work.previous:
        return None
    stages = read_summary(work.previous)["stages"]
    earlier, resolved = (work.previous / stages[name] for name in ("prepare", "resolve"))
    if not (earlier.exists(RECEIPT) and resolved.exists(RECEIPT)):
        return None
    runs = [(folder, Prepared.read(folder)) for folder in (earlier, work.stages["prepare"])]
    (_, before), (_, now) = runs
    if before.fields != now.fields:  # a study that compares other things asks for other links
        return None
    groups = [name for name in (resolved / "groups").names() if name.endswith(".arrow")]
    decided = Decided.read(work.previous / stages["fit"])
    buckets = shuffle.count_buckets(_BYTES_PER_RECORD * sum(now.records.values()), work)
    plan = Unchanged(
        work.scratch / "unchanged",
        runs,
        list(now.fields),
        resolved,
        groups,
        decided.ends if decided else np.arange(0),
        buckets,
    )
    work.map(partial(_send_entities, plan), range(len(groups)), "read previous entities")
    parts = [(side, number) for side, (_, run) in enumerate(runs) for number in range(len(run.parts))]
    work.map(partial(_send_part, plan), parts, "read both runs' records")
    work.map(partial(_join, plan), range(buckets), "find unchanged records")
    return plan


def _send_entities(plan: Unchanged, number: int) -> None:
    groups = plan.resolved.read_table(f"groups/{plan.groups[number]}", ["position", "uid", "entity"])
    entity = groups["entity"].to_numpy()
    position = groups["position"].to_numpy().astype(np.int64)
    starts = np.cumsum([0, *(part.rows for part in plan.runs[0][1].parts)])
    part = np.searchsorted(starts, position, "right") - 1
    was = groups["uid"].to_numpy()[entity] | np.uint64(1)
    was[np.isin(position, plan.decided)] = 0
    table = pa.table({"row": position - starts[part], "was": was, "was_size": np.bincount(entity)[entity]})
    shuffle.send(plan.scratch / "entities", number, table.schema, shuffle.split(table, part, len(starts) - 1))


def _send_part(plan: Unchanged, item: tuple[int, int]) -> None:
    side, number = item
    folder, prepared = plan.runs[side]
    part = prepared.parts[number]
    key = mix(content_keys(hashed_values(folder, prepared, part, plan.fields)), hashes(pa.array([part.source]), "list"))
    table = pa.table({"key": key, "uid": folder.read_table(part.file, ["uid"])["uid"]})
    if side:
        table = table.append_column("part", [np.full(part.rows, number)]).append_column("row", [np.arange(part.rows)])
    else:
        entities = shuffle.receive(plan.scratch / "entities", len(plan.groups), number).sort_by("row")
        table = table.append_column("was", entities["was"]).append_column("was_size", entities["was_size"])
    batches = shuffle.split(table, key % np.uint64(plan.buckets), plan.buckets)
    shuffle.send(plan.scratch / f"run{side}", number, table.schema, batches)


def _join(plan: Unchanged, bucket: int) -> None:
    old, new = (
        shuffle.receive(plan.scratch / f"run{side}", len(run.parts), bucket) for side, (_, run) in enumerate(plan.runs)
    )
    keys = np.concatenate([old["key"].to_numpy(), new["key"].to_numpy()])
    uids = np.concatenate([old["uid"].to_numpy(), new["uid"].to_numpy()])
    _, value, copies = np.unique(keys, return_inverse=True, return_counts=True)
    keys = np.where(copies[value] > 2, mix(keys, uids), keys)  # only their ids tell equal records apart
    _, before, now = np.intersect1d(keys[: len(old)], keys[len(old) :], return_indices=True)
    found = old.select(["was", "was_size"]).take(before).append_column("row", new["row"].take(now))
    batches = shuffle.split(found, new["part"].to_numpy()[now], len(plan.runs[1][1].parts))
    shuffle.send(plan.scratch / "found", bucket, found.schema, batches)
