"""Stream each list's rows as they were given, beside their entity ids, in bounded memory."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, load_study
from linkcount.pipeline.folders.named import is_writable
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER, stage_folders
from linkcount.pipeline.folders.sweep import swept_if_killed
from linkcount.pipeline.records.cleaning.text import hashes
from linkcount.pipeline.records.originals import original_rows
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.readers.base import cells

JOINED_AT_ONCE = 500_000  # records
RECORD = ["source", "record_id"]
ENTITIES = pa.schema(dict.fromkeys((*RECORD, "entity_id"), pa.string()))


@dataclass(frozen=True)
class Block:
    """Consecutive records of one list."""

    source: str
    given: pa.Table  # every column of the file, as text
    prepared: pa.Table  # the columns of a prepared part, and `entity_id`

    def with_ids(self) -> pa.Table:
        names = distinct_names(["entity_id", "record_id", *self.given.column_names])
        return pa.table([self.prepared["entity_id"], self.prepared["record_id"], *self.given.columns], names)


@dataclass(frozen=True)
class Records:
    study: Study
    prepared: Prepared
    stages: dict[str, Folder]
    scratch: Folder

    @property
    def buckets(self) -> int:
        return -(-sum(self.prepared.records.values()) // JOINED_AT_ONCE)

    def blocks(self, source: str) -> Iterator[Block]:
        """Yield a list's records in the order of its files and rows."""
        parts = (self._part(at) for at, part in enumerate(self.prepared.parts) if part.source == source)
        waiting = next(parts)
        left = self.prepared.records[source]
        for _, given in original_rows(self.study, self.stages["prepare"], source):
            while len(waiting) < len(given):
                waiting = pa.concat_tables([waiting, next(parts)])
            yield Block(source, given, waiting.slice(0, len(given)))
            waiting = waiting.slice(len(given))
            left = left - len(given)
        if left:
            raise _edited()

    def find_entities(self) -> None:
        """Send each record's entity id to the prepared part that holds the record."""
        parts = self.prepared.parts
        senders = 0
        for senders, entities in enumerate(entity_batches(self.stages, JOINED_AT_ONCE), 1):
            self._send(pa.table(entities), "entities", senders - 1)
        for at, part in enumerate(parts):
            ids = cells(self.stages["prepare"].read_table(part.file, ["record_id"]), 0)
            places = {"part": np.full(part.rows, at, np.int32), "row": np.arange(part.rows, dtype=np.int32)}
            self._send(pa.table({"source": pa.repeat(part.source, part.rows), "record_id": ids} | places), "places", at)
        for bucket in range(self.buckets):
            entities = shuffle.receive(self.scratch / "entities", senders, bucket)
            joined = shuffle.receive(self.scratch / "places", len(parts), bucket).join(entities, RECORD)
            found = joined.select(["row", "entity_id"])
            batches = shuffle.split(found, joined["part"].to_numpy(), len(parts))
            shuffle.send(self.scratch / "found", bucket, found.schema, batches)
        self.scratch.remove("entities")
        self.scratch.remove("places")

    def _send(self, table: pa.Table, name: str, sender: int) -> None:
        send_by(table, "record_id", self.scratch / name, sender, self.buckets)

    def _part(self, at: int) -> pa.Table:
        found = shuffle.receive(self.scratch / "found", self.buckets, at).sort_by("row")
        part = self.stages["prepare"].read_table(self.prepared.parts[at].file)
        return part.append_column("entity_id", found["entity_id"])


@contextmanager
def open_records(run: Folder, scratch: Folder | None = None, spare: Folder | None = None) -> Iterator[Records]:
    """The temporary files go in the run's own folder by default, since they hold the same personal data.

    If that cannot be written, they go in `spare`, or else in the system's temporary folder.
    """
    stages = stage_folders(run)
    study = load_study(f"{run.url}/study.toml")
    prepared = Prepared.read(stages["prepare"])
    if study.lists.keys() != prepared.records.keys():
        raise _edited()
    if not scratch and not is_writable(run / STAGES_FOLDER):
        scratch = spare or Folder.at(tempfile.gettempdir())
    temporary = (scratch or run / STAGES_FOLDER) / f"export-{uuid.uuid4().hex[:12]}"
    try:
        with swept_if_killed(temporary, remote_tasks=False):
            records = Records(study, prepared, stages, temporary)
            records.find_entities()
            yield records
    finally:
        temporary.remove()


def entity_batches(stages: dict[str, Folder], rows: int) -> Iterator[pa.RecordBatch]:
    """Yield each record's entity id, as the run published it."""
    folders = (stages[stage] / "publish/entities.parquet" for stage in ("identify", "resolve"))
    folder = next(folder for folder in folders if folder.exists())
    for name in folder.names():
        with folder.open_arrow(name) as file:
            for batch in pq.ParquetFile(file).iter_batches(rows):
                yield batch.select(ENTITIES.names).cast(ENTITIES)


def send_by(table: pa.Table, key: str, folder: Folder, sender: int, buckets: int) -> None:
    bucket = hashes(cells(table, key), "export") % np.uint64(buckets)
    shuffle.send(folder, sender, table.schema, shuffle.split(table, bucket, buckets))


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the names that repeat an earlier one, in any letter case."""
    taken: dict[str, str] = {}
    for name in names:
        free = name
        number = 1
        while free.casefold() in taken:
            free = f"{name}_{number + 1}"
            number = number + 1
        taken[free.casefold()] = free
    return list(taken.values())


def _edited() -> InputError:
    return InputError("The run's study.toml has been edited, so the rows no longer match. Run the study again.")
