"""What the three databases have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError

BATCH_ROWS = 50_000
# For a database that has information_schema.
TABLES = """
    SELECT table_schema, table_name, table_schema = current_schema() FROM information_schema.tables
    WHERE table_catalog = current_database() AND table_schema NOT IN ('pg_catalog', 'information_schema')
"""


class Connection:
    connection: Any  # the driver's
    errors: tuple[type[Exception], ...]  # those that the driver raises
    tables_query = TABLES  # gives each table's schema and name, and whether that schema is the usual one

    def __init__(self, place: str, write: bool) -> None:
        self.place = place

    def close(self) -> None:
        """Closing undoes a transaction that was not committed."""
        self.connection.close()

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(statement).fetchall()

    def _schema(self, query: str) -> pa.Schema:
        raise NotImplementedError

    def _batches(self, query: str) -> Iterator[pa.RecordBatch]:
        raise NotImplementedError

    def _begin(self, table: str | None) -> None:
        """Start a transaction, in which no one else can write to the table, if there is one yet."""
        raise NotImplementedError

    def _insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        raise NotImplementedError

    def tables(self) -> dict[str, str]:
        """Return each table and view as SQL names it, by the name that a user would give."""
        with self.refusing("its tables cannot be listed"):
            found = self._execute(self.tables_query)
        return {name if usual else f"{schema}.{name}": quoted(schema, name) for schema, name, usual in found}

    def find(self, name: str) -> str | None:
        """Return a table as SQL names it. The name may have its schema before it, and be in another case."""
        tables = self.tables()
        exact = [table for short, table in tables.items() if name == short or quoted(*name.split(".", 1)) == table]
        alike = exact or [table for short, table in tables.items() if short.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def describe(self, query: str) -> pa.Schema:
        with self.refusing("the query was refused"):
            return self._schema(_bare(query))

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        with self.refusing("the query failed while it ran", may_quote_rows=True):
            yield from self._batches(_bare(query))

    def replace_rows(self, name: str, rows: pa.RecordBatchReader, overwrite: bool) -> None:
        """Make `rows`, whose columns are text, the whole content of a table, in one transaction.

        A table that exists is emptied and not dropped, so that its views, indexes and grants stay.
        """
        existing = self.find(name)
        table = existing or quoted(*name.split(".", 1))
        if existing and self.describe(f"SELECT * FROM {table}").names != rows.schema.names:
            raise InputError(f"{self.place} has a table {name!r} with other columns. Choose another name.")
        if existing and not overwrite:
            raise InputError(f"{self.place} has a table {name!r}. Choose another name, or replace it with --overwrite.")
        columns = ", ".join(f"{quoted(column)} TEXT NOT NULL" for column in rows.schema.names)
        with self.refusing(f"the table {name!r} cannot be written"):
            self._begin(existing)
        with self.refusing(f"the table {name!r} cannot be written, and is as it was", may_quote_rows=bool(existing)):
            self._execute(f"DELETE FROM {table}" if existing else f"CREATE TABLE {table} ({columns})")
        with self.refusing(f"the table {name!r} cannot be written, and is as it was", may_quote_rows=True):
            self._insert(table, rows)
            self.connection.commit()

    @contextmanager
    def refusing(self, what: str, may_quote_rows: bool = False) -> Iterator[None]:
        """Once a statement has touched rows, the database's message may quote one, and is withheld."""
        try:
            yield
        except self.errors as error:
            raise self._failure(error, what, may_quote_rows) from None

    def _failure(self, error: Exception, what: str, may_quote_rows: bool) -> Exception:
        if may_quote_rows:
            code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", type(error).__name__)
            return InputError(f"{self.place}: {what} ({code}). Try it in the database's own client, which says why.")
        return InputError(f"{self.place}: {what}. The database said: {str(error).strip().splitlines()[0]}")


def quoted(*names: str) -> str:
    """Write a name so that SQL takes it for nothing else."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def without_rows(query: str) -> str:
    return f"SELECT * FROM (\n{query}\n) AS given LIMIT 0"


def driver(module: str, package: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"This database needs a driver that is not installed. Install linkcount with its extra `{extra}`, or run "
            f"`pip install {package}`."
        ) from None


def _bare(query: str) -> str:
    return query.strip().rstrip(";")
