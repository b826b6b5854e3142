"""PostgreSQL, SQLite and DuckDB: stream a query's rows, and replace a table's rows all at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from linkcount.pipeline.databases.base import Connection
from linkcount.pipeline.databases.duck import DuckDb
from linkcount.pipeline.databases.postgres import Postgres
from linkcount.pipeline.databases.sqlite import Sqlite

KINDS: dict[str, type[Connection]] = {"postgresql": Postgres, "sqlite": Sqlite, "duckdb": DuckDb}


@contextmanager
def connect(kind: str, place: str, write: bool = False) -> Iterator[Connection]:
    """`place` is a URL or a file's path. A connection can change nothing unless it is opened to `write`."""
    with closing(KINDS[kind](place, write)) as connection:
        yield connection
