"""Ranges of records, each small enough for one task, and the messages between their tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder

_MOST_RECORDS = 4_000_000  # in a range; a larger one would leave the other workers waiting
_BYTES_PER_RECORD = 100
_BYTES_PER_ROW = 500  # of a task's memory: for its range, and for the messages that it holds

Inbox = list[list[str]]  # the names of the messages for one range, in bundles that a task can read at once


class Message(NamedTuple):
    name: str
    rows: np.ndarray  # [range]


@dataclass(frozen=True)
class Ranges:
    folder: Folder  # for the messages
    starts: np.ndarray  # the position of each range's first record, then the number of records
    parts: list[range]  # of each range
    bundle: int  # rows

    @staticmethod
    def of(rows: list[int], folder: Folder, task_bytes: int) -> "Ranges":
        """`rows` are the records of each prepared part."""
        runs = shuffle.runs(rows, min(task_bytes // _BYTES_PER_RECORD, _MOST_RECORDS))
        starts = np.cumsum([0, *rows])[[0, *(run.stop for run in runs)]]
        return Ranges(folder, starts, runs, max(task_bytes // _BYTES_PER_ROW, 1))

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def records(self) -> int:
        return int(self.starts[-1])

    def size(self, number: int) -> int:
        return int(self.starts[number + 1] - self.starts[number])

    def post(self, name: str, table: pa.Table) -> Message:
        """Send each row to the range that holds the record whose position is in its column `to`."""
        owner = np.searchsorted(self.starts[1:-1], table["to"].to_numpy(), "right")
        batches = shuffle.split(table, owner, len(self))
        shuffle.send(self.folder, name, table.schema, batches)
        return Message(name, np.array([len(batch) for batch in batches]))

    def inboxes(self, posted: Iterable[list[Message]], bundle: int | None = None) -> dict[int, Inbox]:
        """Sort the messages that some tasks returned. A range without any is left out."""
        messages = list(chain.from_iterable(posted))
        inboxes = {}
        for number, rows in enumerate(np.array([message.rows for message in messages]).T):
            if len(held := np.flatnonzero(rows)):
                runs = shuffle.runs(rows[held], bundle or self.bundle)
                inboxes[number] = [[messages[held[k]].name for k in run] for run in runs]
        return inboxes

    def read(self, number: int, names: list[str], columns: list[str] | None = None) -> tuple[np.ndarray, pa.Table]:
        """One bundle of a range's messages, and where in the range each row's record is."""
        table = shuffle.receive(self.folder, names, number, columns and ["to", *columns])
        return table["to"].to_numpy() - self.starts[number], table
