"""What the readers of all formats have in common."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import MAX_COLUMNS
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.readers.files import File

TOTALS = ["Total", "TOTAL", "total", "Totals", "TOTALS", "Grand Total", "Grand total", "Total general"]
NOTE = r"(?i)^\s*((sources?|notes?|fuentes?|notas?|fonte|quelle|total)\s*:|\*+ ?\pL+ )"
NOTE_ROWS = 20  # at the end of a table


@dataclass(frozen=True)
class Span:
    """A stretch of a file that starts and stops between rows: bytes of text, or Parquet's row groups."""

    start: int = 0
    stop: int | None = None
    rows_before: int = 0


@dataclass
class Rows:
    table: pa.Table  # every column is text, or a dictionary of text
    numbers: np.ndarray  # as a spreadsheet would show them
    skipped: Counter[str]


class Reader:
    """One file's layout. It holds no record, so it can travel with a task."""

    file: File
    header: list[str]
    choices: dict[str, str | int]  # the settings of `Source` that were worked out from the file
    typed = True  # whether numbers are stored as numbers, so that a point in one is a decimal point
    printed = False  # whether the file was laid out for people, so that it may hold totals and repeated headers

    @property
    def columns(self) -> list[str]:
        return self.header + [column for column, _ in self.file.partition if column not in self.header]

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        """Cut the file into stretches of about `size` bytes, where its format allows."""
        return [Span()]

    def glimpses(self, count: int, size: int) -> list[Span]:
        """Return up to `count` stretches spread over the file, cheaply, though one may start inside a row."""
        return [Span()]

    def _tables(self, span: Span, wanted: list[str], size: int) -> Iterator[tuple[pa.Table, int]]:
        """Yield tables of about `size` bytes, each with the number of its first row.

        A table may hold only the `wanted` columns if it has no empty row.
        """
        raise NotImplementedError

    def rows(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        """Yield the records of a stretch, without the rows that are none."""
        with self.file.errors():
            for table, first in self._tables(span, wanted, size):
                others = self._other_rows(table)
                keep = np.ones(len(table), bool)
                for positions in others.values():
                    keep[positions] = False
                table = table if keep.all() else table.filter(keep)
                for column, value in self.file.partition:
                    if column not in self.header:
                        table = table.append_column(column, pa.repeat(value, len(table)))
                skipped = Counter({what: len(positions) for what, positions in others.items()})
                yield Rows(table.select(wanted), np.flatnonzero(keep) + first, skipped)

    def _other_rows(self, table: pa.Table) -> dict[str, np.ndarray]:
        others = {"empty_rows": _empty_rows(table) if table.num_columns == len(self.header) else np.arange(0)}
        named = [name for name in self.header if not is_unnamed(name)]
        if not self.printed or len(named) < 2:
            return others
        lead = cells(table, named[0])
        found = pc.index_in(lead, pa.array([named[0], *TOTALS])).fill_null(-1).to_numpy()
        end = max(len(table) - NOTE_ROWS, 0)
        headers = np.flatnonzero(found == 0)
        totals = np.union1d(
            np.flatnonzero(found > 0), end + np.flatnonzero(text.matches(lead[end:].fill_null(""), NOTE))
        )
        for name in named[1:] if len(headers) or len(totals) else ():
            values = text.trim(cells(table, name))
            headers = headers[text.among(values.take(headers), [name])]
            totals = totals[~text.matches(values.take(totals), r"\pL")]
        return others | {"header_rows": headers, "total_rows": totals}


def cells(table: pa.Table, column: str | int) -> pa.Array:
    """Return a column as one array of plain text."""
    return table.column(column).cast(pa.string()).combine_chunks()


def _empty_rows(table: pa.Table) -> np.ndarray:
    empty = np.arange(len(table))
    for at in range(table.num_columns):
        values = cells(table, at) if len(empty) == len(table) else cells(table.select([at]).take(empty), 0)
        if not len(empty := empty[text.lengths(text.trim(values)) == 0]):
            break
    return empty


def column_names(header: list[str], file: File) -> list[str]:
    """Keep the headings as they are written, and tell apart those that are blank or repeated by their position."""
    check_width(len(header), file)
    header = [name.strip().strip("\ufeff") for name in header]
    counts = Counter(header)
    return [
        f"column {at}" if not name else name if counts[name] == 1 else f"{name} (column {at})"
        for at, name in enumerate(header, 1)
    ]


def is_unnamed(column: str) -> bool:
    return column.startswith("column ") and column[7:].isdigit()


def check_width(columns: int, file: File) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save it with fewer.")


def as_text(table: pa.Table) -> pa.Table:
    """Write typed columns as text. A nested column becomes several, named like `name.first`."""
    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    return pa.table([_column_as_text(column) for column in table.columns], names=table.column_names)


def _column_as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column if kind.value_type == pa.string() else _column_as_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):  # pandas turns whole numbers with gaps into these, and Arrow would write 1e+11
        column = column.cast(pa.float64()) if kind == pa.float16() else column
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        digits = pc.if_else(whole, column, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.coalesce(digits, pc.if_else(pc.is_nan(column), None, column).cast(pa.string()))
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r" 00:00:00(\.0+)?$", "")
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, UUIDs, and bytes that are no text
        return pa.chunked_array([[cell_as_text(value) for value in column.to_pylist()]], pa.string())


def cell_as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else None if value != value else repr(value)
    if isinstance(value, list | tuple):
        return " ".join(cell_as_text(item) or "" for item in value)
    if isinstance(value, bytes):
        return value.hex()
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(" 00:00:00")
