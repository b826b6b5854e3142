"""Which records follow an anchor, as the pilot stage leaves them in `followers/`; see `anchors`.

A few followers of each anchor are *examples*: they are also compared like any other record, so that the model can learn
the mistakes of such people. The rest are *set aside*, and are in no block. So the fit counts each person about once.
"""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.anchors import Anchors
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.prepared import Part

FREE, EXAMPLE, SET_ASIDE = range(3)  # a record's standing
_EXAMPLES = 3  # for each anchor, on average
_ANCHORS = "followers/anchors.arrow"


@dataclass(frozen=True)
class Followers:
    """Those of one prepared part."""

    row: np.ndarray
    anchor: np.ndarray
    is_example: np.ndarray

    @staticmethod
    def read(pilot: Folder, part: int) -> "Followers":
        if not pilot.exists(_ANCHORS):
            return Followers(np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool))
        return Followers(**pilot.read_arrays(f"followers/{part}.npz"))

    def standing(self, rows: int) -> np.ndarray:
        """For each of the part's records."""
        standing = np.full(rows, FREE, np.int8)
        standing[self.row] = np.where(self.is_example, EXAMPLE, SET_ASIDE)
        return standing


def is_set_aside(pilot: Folder, part: int, rows: int) -> np.ndarray:
    return Followers.read(pilot, part).standing(rows) == SET_ASIDE


@dataclass(frozen=True)
class FrequentPeople:
    anchors: pa.Table  # see `Anchors`; with the `position` of each among all records
    examples: np.ndarray  # their positions

    @staticmethod
    def read(pilot: Folder) -> "FrequentPeople | None":
        if not pilot.exists(_ANCHORS):
            return None
        return FrequentPeople(pilot.read_table(_ANCHORS), pilot.read_arrays("followers/examples.npz")["position"])

    def are_anchors(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        anchors = self.anchors["position"].to_numpy()
        return np.isin(a, anchors) & np.isin(b, anchors)

    def hold_an_example(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.isin(a, self.examples) | np.isin(b, self.examples)


def write_followers(work: Work, parts: list[Part], anchors: Anchors) -> Counter[str]:
    """Return how many records of each list are set aside."""
    task = partial(_follow, work.stages["prepare"], work.folder, anchors, work.seed)
    starts = np.cumsum([0, *(part.rows for part in parts)])
    records = np.ones(len(anchors.table))
    position = np.zeros(len(anchors.table), np.int64)
    examples = []
    set_aside: Counter[str] = Counter()
    by_part = work.map(task, enumerate(parts), "frequent people")
    for part, start, found in zip(parts, starts[:-1], by_part, strict=True):
        records[found.followed] += found.followers
        position[found.anchors] = start + found.anchor_rows
        examples.append(start + found.example_rows)
        set_aside[part.source] += int(found.followers.sum()) - len(found.example_rows)
    work.folder.write_arrays("followers/examples.npz", {"position": np.concatenate(examples)})
    table = anchors.table.drop_columns("records").append_column("records", pa.array(records))
    work.folder.write_table(_ANCHORS, table.append_column("position", pa.array(position)))
    return set_aside


@dataclass(frozen=True)
class _Found:
    followed: np.ndarray  # the anchors that have followers in the part
    followers: np.ndarray  # and how many
    anchors: np.ndarray  # those that are records of the part
    anchor_rows: np.ndarray
    example_rows: np.ndarray


def _follow(prepared: Folder, folder: Folder, anchors: Anchors, seed: int, item: tuple[int, Part]) -> _Found:
    number, part = item
    scheme = anchors.model.structure.scheme
    source = scheme.lists.index(part.source)
    table = prepared.read_table(part.file)
    uid = table["uid"].to_numpy()
    _, own_anchors, anchor_rows = np.intersect1d(anchors.table["uid"].to_numpy(), uid, return_indices=True)
    row, anchor = anchors.followed_by(table.append_column("source", pa.array(np.full(len(uid), source))))
    # In a list free of duplicates, the records compete for the anchor like any others.
    follows = ~np.isin(row, anchor_rows) & scheme.duplicates[source]
    row = row[follows]
    anchor = anchor[follows]
    is_example = mix(uid[row], np.uint64(seed + 4)) / 2**64 < _EXAMPLES / anchors.table["records"].to_numpy()[anchor]
    folder.write_arrays(f"followers/{number}.npz", vars(Followers(row, anchor, is_example)))
    return _Found(*np.unique(anchor, return_counts=True), own_anchors, anchor_rows, row[is_example])
