"""DuckDB."""

from collections.abc import Iterator

import pyarrow as pa

from linkcount.pipeline.databases.base import BATCH_ROWS, Connection, driver, quoted, without_rows

SETTINGS = {"autoinstall_known_extensions": False}  # it would download them
AS_TEXT = (
    "HUGEINT",
    "UHUGEINT",
    "BIGNUM",
    "BIT",
    "UNION",
    "TIME WITH",
)  # Arrow would get these as bytes, or not at all


class DuckDb(Connection):
    def __init__(self, place: str, write: bool) -> None:
        super().__init__(place, write)
        duckdb = driver("duckdb", "duckdb", "duckdb")
        self.errors = (duckdb.Error, OSError)  # an error in mid-stream comes through Arrow
        with self.refusing("it cannot be opened"):
            self.connection = duckdb.connect(place, read_only=not write, config=SETTINGS)

    def _readable(self, query: str) -> str:
        columns = [
            f"{quoted(name)}::VARCHAR AS {quoted(name)}" if kind.startswith(AS_TEXT) else quoted(name)
            for name, kind, *_ in self._execute(f"DESCRIBE {without_rows(query)}")
        ]
        return f"SELECT {', '.join(columns)} FROM (\n{query}\n)"

    def _schema(self, query: str) -> pa.Schema:
        return self.connection.sql(without_rows(self._readable(query))).to_arrow_reader().schema

    def _batches(self, query: str) -> Iterator[pa.RecordBatch]:
        yield from self.connection.sql(self._readable(query)).to_arrow_reader(BATCH_ROWS)

    def _begin(self, table: str | None) -> None:
        self.connection.begin()

    def _insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        for batch in rows:
            self.connection.register("linkcount_rows", batch)
            self._execute(f"INSERT INTO {table} SELECT * FROM linkcount_rows")
