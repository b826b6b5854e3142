"""SQLite, through Python's own driver, which takes a column whose values differ in type."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from linkcount.pipeline.databases.base import Connection, without_rows

BATCH_CELLS = 500_000
SECONDS_FOR_LOCK = 60


class Sqlite(Connection):
    errors = (sqlite3.Error,)
    tables_query = """
        SELECT 'main', name, 1 FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
    """

    def __init__(self, place: str, write: bool) -> None:
        super().__init__(place, write)
        address = f"{Path(place).as_uri()}?mode={'rwc' if write else 'ro'}"
        with self.refusing("it cannot be opened"):
            self.connection = sqlite3.connect(address, SECONDS_FOR_LOCK, isolation_level=None, uri=True)

    def _schema(self, query: str) -> pa.Schema:
        return pa.schema(
            (column[0], pa.binary()) for column in self.connection.execute(without_rows(query)).description
        )

    def _batches(self, query: str) -> Iterator[pa.RecordBatch]:
        names = self._schema(query).names
        self.connection.text_factory = bytes  # SQLite does not check its text, and Python's error would quote it
        cursor = self.connection.execute(query)
        while rows := cursor.fetchmany(max(BATCH_CELLS // len(names), 1)):
            yield pa.record_batch([*map(_column, zip(*rows, strict=True))], names)

    def _begin(self, table: str | None) -> None:
        self.connection.execute("BEGIN IMMEDIATE")

    def _insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        statement = f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows.schema))})"
        for batch in rows:
            self.connection.executemany(statement, zip(*batch.to_pydict().values(), strict=True))


def _column(values: tuple[Any, ...]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1:
        values = tuple(map(_as_bytes, values))
    column = pa.array(values)
    return column.view(pa.string()) if column.type == pa.binary() else column


def _as_bytes(value: bytes | float | None) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    return str(value).removesuffix(".0").encode()
