"""Read a small table that is not a list, such as labels or decisions, with the lists' readers."""

from typing import Any

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source, absolute
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.frames import is_path, text_tables
from linkcount.pipeline.records.plan import find_columns, lacks
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.base import Span, cells
from linkcount.pipeline.records.readers.files import find_files


def read_text_table(
    source: Any, columns: list[str], optional: tuple[str, ...] = (), row: str | None = None
) -> pa.Table:
    """Return columns of a file or frame as trimmed text, empty where blank. An absent `optional` one is all blank.

    If `row` is given, a column of that name holds each row's number as a spreadsheet shows it.
    """
    names = [*columns, *optional]

    def select(table: pa.Table, found: dict[str, str], numbers: Any) -> pa.Table:
        blank = pa.repeat("", len(numbers))
        chosen = {name: text.trim(cells(table, found[name])) if name in found else blank for name in names}
        return pa.table(chosen | ({row: pa.array(numbers, pa.int64())} if row else {}))

    def located(headings: list[str], origin: object) -> dict[str, str]:
        found = find_columns(headings, names, origin)
        if absent := [name for name in columns if name not in found]:
            raise InputError(f"{lacks(headings, absent[0], origin)} It needs the columns {', '.join(columns)}.")
        return found

    tables = [select(pa.table({}), {}, [])]
    if not is_path(source):
        for table in text_tables(source, "table"):
            before = sum(map(len, tables))
            tables.append(
                select(table, located(table.column_names, "the table"), range(before + 1, before + len(table) + 1))
            )
        return pa.concat_tables(tables)
    for file in find_files(absolute(source)):
        reader = open_reader(file, Source(path=file.url), names)
        found = located(reader.columns, file)
        tables += [select(rows.table, found, rows.numbers) for rows in reader.rows(Span(), list(found.values()), 2**26)]
    return pa.concat_tables(tables)
