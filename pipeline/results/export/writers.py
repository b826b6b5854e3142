"""Write streams of tables as CSV or Parquet files, or as one workbook. No cell can be run as a formula."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import FORMULA, as_text
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.results.export.records import distinct_names

EXCEL_ROWS = 1_048_575  # under a header
EXCEL_COLUMNS = 16_384
EXCEL_CELL = 32_767  # characters
BYTE_ORDER_MARK = "\ufeff".encode()  # without it, Excel garbles names that are not ASCII
USE_CSV = "Export as CSV instead."


def safe_names(names: Iterable[str], longest: int) -> list[str]:
    """Names that any file system and Excel accept, and that stay distinct."""
    return distinct_names(re.sub(r"[^\w.-]+", "_", name)[: longest - len("_20")] for name in names)


def write_csv(folder: Folder, name: str, tables: Iterable[pa.Table]) -> None:
    with folder.create(name) as file:
        file.write(BYTE_ORDER_MARK)
        for at, table in enumerate(tables):
            guarded = pa.table([*map(_guarded, table.columns)], [*map(as_text, table.column_names)])
            pyarrow.csv.write_csv(guarded, file, pyarrow.csv.WriteOptions(include_header=not at))


def write_parquet(folder: Folder, name: str, tables: Iterable[pa.Table]) -> None:
    tables = iter(tables)
    first = next(tables)
    with folder.create(name) as file, pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _guarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string():
        return column
    risky = pc.match_substring_regex(column, f"(?s){FORMULA}")
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column) if pc.any(risky).as_py() else column


def refuse_many_rows(records: dict[str, int], entities: int) -> None:
    rows = {f"List {name!r}": count for name, count in records.items()} | {"The entities": entities}
    for what, count in rows.items():
        if count > EXCEL_ROWS:
            raise InputError(f"{what} would take {count:,} rows, and a sheet of Excel holds {EXCEL_ROWS:,}. {USE_CSV}")


@contextmanager
def open_workbook(folder: Folder, name: str, sheets: list[str], scratch: Folder) -> Iterator[Any]:
    """Rows wait in temporary files, and not in memory, until the workbook is closed."""
    import xlsxwriter

    scratch.make()
    with tempfile.TemporaryDirectory(dir=scratch.url if scratch.local else None) as rows, folder.create(name) as file:
        workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": rows, "use_zip64": True})
        for sheet in sheets:
            workbook.add_worksheet(sheet)
        yield workbook
        workbook.close()


def write_sheet(workbook: Any, name: str, tables: Iterable[pa.Table]) -> None:
    sheet = workbook.get_worksheet_by_name(name)
    row = 0
    for table in tables:
        if not row:
            sheet.freeze_panes(1, 1)
            sheet.set_column(0, table.num_columns - 1, 19)
            sheet.set_row(0, None, workbook.add_format({"bold": True}))
            _write_row(sheet, 0, table.column_names)
        for batch in table.to_batches(10_000):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                _write_row(sheet, row := row + 1, values)
    sheet.autofilter(0, 0, row, sheet.dim_colmax)


def _write_row(sheet: Any, row: int, values: Iterable[Any]) -> None:
    for column, value in enumerate(values):
        if isinstance(value, int):
            sheet.write_number(row, column, value)
        elif value and value.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        elif value:
            sheet.write_string(row, column, value)


def refuse_long_cells(tables: Iterable[pa.Table], source: str) -> None:
    before = 0
    for table in tables:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if (at := pc.index(pc.greater(pc.utf8_length(column), EXCEL_CELL), True).as_py()) >= 0:
                raise InputError(
                    f"List {source!r}, record {before + at + 1:,}: column {name!r} is longer than Excel's limit of "
                    f"{EXCEL_CELL:,} characters. {USE_CSV}"
                )
        before += len(table)


def refuse_many_columns(count: int) -> None:
    if count > EXCEL_COLUMNS:
        raise InputError(f"The merged rows would take {count:,} columns, and Excel has {EXCEL_COLUMNS:,}. {USE_CSV}")
