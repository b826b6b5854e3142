"""PostgreSQL, through ADBC. Its client library takes the password from PGPASSWORD or the user's password file."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import types

from linkcount.pipeline.core.errors import InputError, PassingFault
from linkcount.pipeline.databases.base import Connection, driver, without_rows

BATCH_BYTES = 2**23
SECONDS_TO_CONNECT = 10
PASSING = ("08", "40", "53", "57")  # classes of SQLSTATE: a lost connection, a deadlock, no resources, a shutdown


class Postgres(Connection):
    tables_query = """
        SELECT nspname::text, relname::text, pg_table_is_visible(pg_class.oid)
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind IN ('r', 'v', 'm', 'f', 'p') AND nspname !~ '^pg_|^information_schema$'
    """

    def __init__(self, place: str, write: bool) -> None:
        super().__init__(place, write)
        adbc = driver("adbc_driver_postgresql.dbapi", "adbc-driver-postgresql", "postgresql")
        self.errors = (adbc.Error, OSError, pa.ArrowException)  # an error in mid-stream comes through Arrow
        timeout = f"{'&' if '?' in place else '?'}connect_timeout={SECONDS_TO_CONNECT}"
        try:
            self.connection = adbc.connect(place if "connect_timeout" in place else place + timeout)
        except adbc.Error as error:
            raise _not_connected(place, str(error)) from None
        self._execute("SET DateStyle = ISO")
        if not write:
            self._execute("SET TRANSACTION READ ONLY")

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _schema(self, query: str) -> pa.Schema:
        with self.connection.cursor() as cursor:
            return cursor.adbc_execute_schema(without_rows(query))

    def _batches(self, query: str) -> Iterator[pa.RecordBatch]:
        fields = list(self._schema(query))
        names = [f"c{at}" for at in range(len(fields))]  # a query may give two columns one name
        columns = ", ".join(map(_readable, names, fields))
        with self.connection.cursor() as cursor:
            cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(BATCH_BYTES)})
            cursor.execute(f"SELECT {columns} FROM (\n{query}\n) AS given ({', '.join(names)})")
            yield from cursor.fetch_record_batch()

    def _begin(self, table: str | None) -> None:
        if table:  # readers go on, and see the old rows until the commit
            self._execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")

    def _insert(self, table: str, rows: pa.RecordBatchReader) -> None:
        *schema, name = (name.replace('""', '"') for name in re.findall(r'"((?:[^"]|"")*)"', table))
        with self.connection.cursor() as cursor:
            cursor.adbc_ingest(name, rows, "append", db_schema_name=schema[0] if schema else None)

    def _failure(self, error: Exception, what: str, may_quote_rows: bool) -> Exception:
        if (getattr(error, "sqlstate", None) or "").startswith(PASSING):
            return PassingFault(f"{self.place}: {what}, since the server or the network failed. Run the command again.")
        return super()._failure(error, what, may_quote_rows)


def _readable(name: str, field: pa.Field) -> str:
    """Have the server write as text what the driver would give as raw bytes, or cannot hold, such as 'infinity'."""
    own_type = (field.metadata or {}).get(b"ADBC:postgresql:typname")
    kind = field.type
    if own_type == b"numeric":
        return f"trim_scale({name})::text"
    if types.is_list(kind):
        return f"array_to_string({name}, ' ')"
    if types.is_timestamp(kind):
        return f"regexp_replace({name}::text, ' 00:00:00([+-][0-9:]+)?$', '')"
    is_plain = (
        types.is_integer(kind) or types.is_floating(kind) or (types.is_binary(kind) and own_type in (None, b"bytea"))
    )
    return name if is_plain else f"{name}::text"


def _not_connected(place: str, message: str) -> Exception:
    if re.search("password|authentication|pg_hba|role ", message):
        return InputError(f"{place} refused the user or the password. Set PGPASSWORD, and check the user's name.")
    if re.search("does not exist|invalid|could not translate", message):
        return InputError(f"{place} names no database. Write it as postgresql://USER@HOST:PORT/DATABASE.")
    return PassingFault(f"No PostgreSQL server answered at {place}. Check the address, and that the server is up.")
