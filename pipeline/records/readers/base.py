"""What the readers of all formats have in common."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.readers.column_text import as_text
from linkcount.pipeline.records.readers.columns import is_unnamed
from linkcount.pipeline.records.readers.list_file import File

TOTALS = ["Total", "TOTAL", "total", "Totals", "TOTALS", "Grand Total", "Grand total", "Total general"]
NOTE = r"(?i)^\s*((sources?|notes?|fuentes?|notas?|fonte|quelle|total)\s*:|\*+ ?[^\x00-\x40]+ |```)"
NOTE_ROWS = 20  # at the end of a table
FEW_ROWS = 5_000  # fewer are not worth a block of their own
ENOUGH_ROWS = 100_000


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
    skipped: Counter[str] = field(default_factory=Counter)  # the rows that are no records, by kind


class Reader:
    """One file's layout. It holds no record, so it can travel with a task."""

    file: File
    header: list[str]
    choices: dict[str, object]  # the settings of `Source` that were worked out from the file
    typed = True  # whether numbers are stored as numbers, so that a point in one is a decimal point
    printed = False  # whether the file was laid out for people, so that it may hold totals and repeated headers
    encoding: str | None = None  # of its columns of bytes
    epoch_1904 = False  # whether it counts days from 1904, as workbooks from a Mac may

    @property
    def columns(self) -> list[str]:
        return self.header + [column for column, _ in self.file.partition if column not in self.header]

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        """Cut the file into stretches of about `size` bytes, where its format allows."""
        return [Span()]

    def glimpses(self, count: int, size: int) -> list[Span]:
        """Return up to `count` stretches spread over the file, cheaply, though one may start inside a row."""
        return [Span()]

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        """Yield the rows in blocks of about `size` bytes, with the columns in the types that the file gives them.

        A block may hold only the `wanted` columns if it has no empty row.
        """
        raise NotImplementedError

    def rows(self, span: Span, wanted: list[str], size: int, as_hex: Collection[str] = ()) -> Iterator[Rows]:
        """Yield the records of a stretch, without the rows that are none.

        Bytes that are no text are refused, but in the columns `as_hex`.
        """
        lenient = {*as_hex, *(set(self.header) - set(wanted))}
        with self.file.errors():
            blocks = self._blocks(span, wanted, size)
            yield from gathered((self._records(block, wanted, lenient) for block in blocks), size)

    def _as_text(self, table: pa.Table, as_hex: set[str]) -> pa.Table:
        return as_text(table, self.file, self.encoding, as_hex)

    def _records(self, block: Rows, wanted: list[str], as_hex: set[str]) -> Rows:
        table = self._as_text(block.table, as_hex)
        keep = np.ones(len(table), bool)
        for kind, positions in self._other_rows(table).items():
            keep[positions] = False
            block.skipped[kind] += len(positions)
        table = table if keep.all() else table.filter(keep)
        for column, value in self.file.partition:
            if column not in self.header:
                table = table.append_column(column, pa.repeat(value, len(table)))
        return Rows(table.select(wanted), block.numbers[keep], block.skipped)

    def _other_rows(self, table: pa.Table) -> dict[str, np.ndarray]:
        others = {"empty_rows": _empty_rows(table) if table.num_columns == len(self.header) else np.arange(0)}
        named = [name for name in self.header if not is_unnamed(name)]
        if not self.printed or len(named) < 2:
            return others
        lead = cells(table, named[0])
        found = pc.index_in(lead, pa.array([named[0], *TOTALS])).fill_null(-1).to_numpy()
        end = max(len(table) - NOTE_ROWS, 0)
        headers = np.flatnonzero(found == 0)
        notes = [end + at for at, cell in enumerate(lead[end:].to_pylist()) if cell and re.match(NOTE, cell)]
        totals = np.union1d(np.flatnonzero(found > 0), np.array(notes, int))
        for name in named[1:] if len(headers) or len(totals) else ():
            values = text.trim(cells(table, name))
            headers = headers[text.among(values.take(headers), [name])]
            totals = totals[~text.matches(values.take(totals), r"\pL")]
        strays = np.setdiff1d(self._stray_rows(table, named[-1]), others["empty_rows"])
        return others | {"header_rows": headers, "total_rows": np.union1d(totals, strays)}

    def _stray_rows(self, table: pa.Table, last_named: str) -> np.ndarray:
        """Find the rows that are empty but for cells well to the right of the last heading."""
        beside = self.header.index(last_named) + 2
        near = [name for name in self.header if not is_unnamed(name) or int(name.split()[1]) <= beside]
        return _empty_rows(table.select(near)) if len(near) < len(self.header) else np.arange(0)


def gathered(blocks: Iterable[Rows], size: int) -> Iterator[Rows]:
    """Join small blocks, so that what follows costs by the record and not by the block."""
    waiting: list[Rows] = []
    rows = 0
    filled = 0
    for block in blocks:
        if waiting and len(block.numbers) >= FEW_ROWS:
            yield _joined(waiting)
            waiting = []
        rows = len(block.numbers) + (rows if waiting else 0)
        filled = block.table.nbytes + (filled if waiting else 0)
        waiting.append(block)
        if len(block.numbers) >= FEW_ROWS or rows >= ENOUGH_ROWS or 4 * filled >= size:
            yield _joined(waiting)
            waiting = []
    if waiting:
        yield _joined(waiting)


def _joined(blocks: list[Rows]) -> Rows:
    if len(blocks) == 1:
        return blocks[0]
    plain = pa.schema((name, pa.string()) for name in blocks[0].table.column_names)
    table = pa.concat_tables(block.table.cast(plain) for block in blocks).combine_chunks()
    skipped = sum((block.skipped for block in blocks), Counter[str]())
    return Rows(table, np.concatenate([block.numbers for block in blocks]), skipped)


def numbered(tables: Iterable[pa.Table], first: int = 1) -> Iterator[Rows]:
    """Number the rows of tables that follow each other without gaps."""
    for table in tables:
        yield Rows(table, np.arange(first, first + len(table)))
        first += len(table)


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
