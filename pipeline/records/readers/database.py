"""A table or query of a database, as a stream."""

from collections.abc import Iterator

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source, suggestion
from linkcount.pipeline.databases import connect
from linkcount.pipeline.databases.base import Connection
from linkcount.pipeline.records.readers.base import Reader, Rows, Span, numbered
from linkcount.pipeline.records.readers.column_text import flattened, renamed
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.list_file import File


class Database(Reader):
    def __init__(self, file: File, source: Source, kind: str) -> None:
        if kind != "postgresql" and not (file.local and file.seekable):
            raise InputError(f"{file}: a database must be a plain file on this machine. Copy or unpack it first.")
        self.file = file
        self.kind = kind
        self.encoding = source.encoding
        self.choices = {}
        with connect(kind, file.url) as database:
            self.query = source.query or f"SELECT * FROM {self._table(database, source.table or file.part)}"
            schema = database.describe(self.query)
        self.header = column_names(flattened(pa.Table.from_batches([], schema)).column_names, file)

    def _table(self, database: Connection, name: str | None) -> str:
        tables = database.tables()
        if name is None and len(tables) == 1:
            name = next(iter(tables))
        if name is None:
            raise InputError(
                f"{self.file} has {len(tables):,} tables. Name one as '{self.file}#TABLE', or set `table` or `query` "
                "for this list in the study."
            )
        if not (found := database.find(name)):
            raise InputError(f"{self.file} has no table {name!r}.{suggestion(name, tables) if tables else ''}")
        return found

    def tables(self) -> Iterator[pa.Table]:
        """Yield the rows as the database has typed them, all from one reading of it."""
        with connect(self.kind, self.file.url) as database:
            for batch in database.batches(self.query):
                yield renamed(pa.Table.from_batches([batch]), self.header)

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        return numbered(self.tables())
