"""Look up a few records in a run's lists, by their ids or by their fingerprints."""

import base64
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper, map_here
from linkcount.pipeline.records import fingerprints
from linkcount.pipeline.records.fingerprints import Likeness
from linkcount.pipeline.records.prepared import Part, Prepared, Record

_FIELD = np.dtype([("name", "<u2"), ("value", "<u4")])
_ALIKE = np.log(10)  # the log likelihood ratio from which a record might be the one that is sought
_MOST_ALIKE = 20  # for each record that is sought, from each part


class Known(NamedTuple):
    """A record as it was when someone last saw it."""

    record: Record
    fingerprint: str
    was_gone: bool = False


class Row(NamedTuple):
    record_id: str
    number: int  # in its list
    values: np.ndarray


def _tag(name: str) -> int:
    return zlib.crc32(name.encode()) & 0xFFFF


def belongs_to(fingerprint: str, record: Record) -> bool:
    """False if someone has typed another id into the row, or spoilt the cell."""
    body, _, check = fingerprint.rpartition(".")
    return check == f"{_tag(repr((body, *record))):04x}"


@dataclass(frozen=True)
class Lists:
    """A run's prepared lists."""

    folder: Folder
    prepared: Prepared
    map: Mapper = map_here

    @staticmethod
    def at(folder: Folder, map_: Mapper = map_here) -> "Lists":
        return Lists(folder, Prepared.read(folder), map_)

    @cached_property
    def fields(self) -> list[str]:
        return list(self.prepared.fields)

    def likeness(self, name: str) -> Likeness:
        return Likeness.of(self.folder, self.prepared, name, self.fields)

    def fingerprint(self, record: Record, row: Row) -> str:
        """A hash of each field's name and of its value, then a check on the whole that takes in the id."""
        fields = np.array(list(zip(map(_tag, self.fields), row.values, strict=True)), _FIELD)
        body = f"f:{base64.urlsafe_b64encode(fields.tobytes()).decode()}"
        return f"{body}.{_tag(repr((body, *record))):04x}"

    def values(self, fingerprint: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a fingerprint's values for these lists' fields, and which of the fields it knows."""
        held = dict(np.frombuffer(base64.urlsafe_b64decode(fingerprint[2:-5]), _FIELD).tolist())
        tags = list(map(_tag, self.fields))
        return np.array([held.get(tag, 0) for tag in tags], np.uint32), np.array([tag in held for tag in tags])

    def is_same(self, fingerprint: str, row: Row | None) -> bool:
        values, is_known = self.values(fingerprint)
        return row is not None and bool((values == row.values)[is_known].all())

    def rows(self, records: Iterable[Record]) -> dict[Record, Row]:
        """Those of the records that exist."""
        ids = defaultdict(set)
        for source, record_id in records:
            ids[source].add(record_id)
        items = [(part, start, pa.array(ids[part.source])) for part, start in self.parts(*ids)]
        found = self.map(partial(_rows_named, self.folder, self.prepared), items, "find records") if items else []
        return {(item[0].source, row.record_id): row for item, rows in zip(items, found, strict=True) for row in rows}

    def known(self, records: Iterable[Record]) -> dict[Record, Known]:
        return {record: Known(record, self.fingerprint(record, row)) for record, row in self.rows(records).items()}

    def alike(self, name: str, sought: list[str]) -> list[list[Row]]:
        """For each fingerprint, the list's rows that equal it, and the best of those that resemble it."""
        task = partial(_rows_alike, self.folder, self.prepared, self.likeness(name), list(map(self.values, sought)))
        found = self.map(task, self.parts(name), "find records by their values") if sought else []
        return [[row for rows in found for row in rows[at]] for at in range(len(sought))]

    def id_at(self, name: str, number: int) -> str:
        part, start = [(part, start) for part, start in self.parts(name) if start <= number][-1]
        return fingerprints.record_ids(self.folder, part)[number - start].as_py()

    def parts(self, *names: str) -> list[tuple[Part, int]]:
        """The parts of some lists, each with the number of its first row in its list."""
        rows: Counter[str] = Counter()
        found = []
        for part in self.prepared.parts:
            if part.source in names:
                found.append((part, rows[part.source]))
                rows[part.source] += part.rows
        return found


def _rows_named(folder: Folder, prepared: Prepared, item: tuple[Part, int, pa.Array]) -> list[Row]:
    part, start, wanted = item
    ids = fingerprints.record_ids(folder, part)
    rows = np.flatnonzero(pc.is_in(ids, wanted).to_numpy(zero_copy_only=False))
    values = fingerprints.hashed_values(folder, prepared, part, list(prepared.fields))[rows]
    return list(map(Row, ids.take(rows).to_pylist(), (start + rows).tolist(), values))


def _rows_alike(
    folder: Folder,
    prepared: Prepared,
    likeness: Likeness,
    sought: list[tuple[np.ndarray, np.ndarray]],
    item: tuple[Part, int],
) -> list[list[Row]]:
    part, start = item
    ids = fingerprints.record_ids(folder, part)
    values = fingerprints.hashed_values(folder, prepared, part, list(prepared.fields))
    order = np.argsort(values, axis=0).T
    ordered = np.take_along_axis(values.T, order, axis=1)
    found = []
    for wanted, is_known in sought:
        starts, ends = (
            np.array([np.searchsorted(column, value, side) for column, value in zip(ordered, wanted, strict=True)])
            for side in ("left", "right")
        )
        # Only rows that share one of its rarest values, or a personal one, are worth comparing.
        rarest = [at for at in np.argsort(ends - starts) if wanted[at] and ends[at] > starts[at]]
        keys = [at for rank, at in enumerate(rarest) if rank < 1 or likeness.is_personal[at]]
        rows = np.unique(np.concatenate([np.arange(0), *(order[at, starts[at] : ends[at]] for at in keys)]))
        ratio = likeness.log_ratio(values[rows], wanted)
        ratio[(values[rows] == wanted)[:, is_known].all(axis=1)] = np.inf
        best = np.argsort(-ratio, kind="stable")[: min(_MOST_ALIKE, (ratio > _ALIKE).sum())]
        found.append([Row(ids[row].as_py(), start + row, values[row].copy()) for row in rows[best].tolist()])
    return found
