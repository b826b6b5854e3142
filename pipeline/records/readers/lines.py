"""Files of text, read in blocks of whole rows."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.readers.base import Reader, Rows, Span
from linkcount.pipeline.records.readers.kernels import join_rows, scan_rows
from linkcount.pipeline.records.readers.text_file import TextFile, Top

MAX_ROW_BYTES = 2**24
MAX_EMPTY_ROWS = 10**9
WINDOW_BYTES = 2**16  # looked at to guess whether a line starts inside quotes
NO_ROWS = np.empty((0, 3), np.int64)


class Scan(NamedTuple):
    """See `scan_rows`."""

    rows: int
    first_end: int
    last_end: int
    ends_quoted: bool
    stray: int
    filled_rows: int


class Lines(Reader):
    typed = False
    above = 0  # bytes of UTF-8 above the first record
    header_row = 0
    marks = (-1, -1, -1)  # the bytes that separate, quote and escape, where the format has them

    def __init__(self, text: TextFile, top: Top) -> None:
        self.text = text
        self.file = text.file
        self.choices = {"encoding": text.encoding}
        # In these a byte below 128 is always the ASCII character, so that a task can start at any line.
        ascii_based = re.match(r"utf-8|ascii|cp125|iso8859|mac-", codecs.lookup(text.encoding).name)
        self.divisible = self.file.seekable and bool(ascii_based) and "\n" in top.content

    def _parse(self, block: bytes, numbers: np.ndarray) -> pa.Table:
        """Return a row for each of the block's rows, which have these numbers. None of them is blank."""
        raise NotImplementedError

    def _as_text(self, table: pa.Table, as_hex: set[str]) -> pa.Table:
        return table

    def _tidy(self, data: bytes) -> bytes:
        return data

    def _scan(self, data: bytes, quoted: bool = False, kept: np.ndarray = NO_ROWS) -> Scan:
        if quoted and (self.marks[1] < 0 or self.marks[1] not in data):
            return Scan(0, 0, 0, True, -1, 0)
        return Scan(*scan_rows(np.frombuffer(data, np.uint8), *self.marks, quoted, kept))

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        empty = 0
        for block, first, scan in self._whole_rows(span, size):
            empty += scan.rows - scan.filled_rows
            if empty > MAX_EMPTY_ROWS:
                raise InputError(
                    f"{self.file} has over {MAX_EMPTY_ROWS:,} empty rows, which is the limit. Remove them."
                )
            if scan.filled_rows == scan.rows:
                numbers = np.arange(first, first + scan.rows)
            else:  # blank rows go before they can take any memory
                kept = np.empty((scan.filled_rows, 3), np.int64)
                joined = np.empty(0, np.uint8)
                if len(kept):
                    self._scan(block, kept=kept)
                    joined = np.empty((kept[:, 2] - kept[:, 1]).sum(), np.uint8)
                    join_rows(np.frombuffer(block, np.uint8), kept, joined)
                block = joined.tobytes()
                numbers = first + kept[:, 0]
            table = self._parse(block, numbers) if block else self._no_rows()
            yield Rows(table, numbers, Counter(empty_rows=scan.rows - scan.filled_rows))

    def _no_rows(self) -> pa.Table:
        return pa.schema((name, pa.string()) for name in self.header).empty_table()

    def _whole_rows(self, span: Span, size: int) -> Iterator[tuple[bytes, int, Scan]]:
        """Yield blocks of whole rows, each with the number of its first row."""
        rest = b""
        skip = 0 if span.start else self.above
        size = size if span.stop else size // 2 + 1  # a stream holds its last block while it decodes the next
        row = 1 + (span.rows_before if span.start else self.header_row)
        for piece in chain(self.text.decoded(span.start, span.stop, size), [None]):
            if piece is not None:
                data = self._tidy(rest + piece[skip:])
                skip = max(0, skip - len(piece))
            else:  # the last row may lack its line end, or be followed by the end mark of DOS
                data = rest.rstrip(b"\x1a")
                data += b"\n" * (data[-1:] not in b"\n")
            if piece is not None and len(data) < size / 2:
                rest = data
                continue
            scan = self._scan(data)
            if scan.stray >= 0 or len(data) - scan.last_end > (0 if piece is None else MAX_ROW_BYTES):
                raise self._unclosed(row + (scan.stray if scan.stray >= 0 else scan.rows))
            if scan.last_end:
                yield data[: scan.last_end], row, scan
            rest = data[scan.last_end :]
            row = row + scan.rows

    def _unclosed(self, row: int) -> InputError:
        return InputError(
            f"{self.file}, row {row:,}: a quotation mark opens a cell and is not closed where the cell ends, or the "
            f"row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. Mend that row."
        )

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        count = min(round(self.file.size / size), self.file.size // (4 * self.above + 1))
        if not self.divisible or count < 2:
            return [Span()]
        edges = [self.file.size * at // count for at in range(count + 1)]
        if self.text.guessed:
            # A stretch that does not end between rows is refused, so if all are read, all were cut rightly.
            starts = dict.fromkeys([0, *map_tasks(self._likely_row, edges[1:-1], "find rows")], 0)
        else:
            starts = self._sure_rows(edges, map_tasks)
        bounds = sorted({*starts, self.file.size})
        return [Span(start, stop, starts[start]) for start, stop in pairwise(bounds)]

    def _likely_row(self, edge: int) -> int:
        with self.file.errors(), self.file.open() as stream:
            start = _next_line(stream, edge)
            inside = self._scan(stream.read(WINDOW_BYTES), quoted=True)
        return start + (inside.first_end if inside.stray < 0 else 0)

    def _sure_rows(self, edges: list[int], map_tasks: Mapper) -> dict[int, int]:
        """Scan every stretch at once, both as if it began inside quotes and as if not; then see which was so.

        Return the place of a row's start in each stretch, and the number of rows before it.
        """
        starts = {0: 0}
        quoted = False
        rows = 0
        for start, scans in map_tasks(self._survey, pairwise(edges), "find rows"):
            scan = scans[quoted]
            if scan.rows and start:
                starts[start + (scan.first_end if quoted else 0)] = rows + quoted
            quoted = scan.ends_quoted
            rows = rows + scan.rows
        return starts

    def _survey(self, edges: tuple[int, int]) -> tuple[int, list[Scan]]:
        with self.file.errors(), self.file.open() as stream:
            start, stop = (_next_line(stream, edge) for edge in edges)
            stream.seek(start)
            data = stream.read(stop - start)
        return start, [self._scan(data), self._scan(data, True)]

    def glimpses(self, count: int, size: int) -> list[Span]:
        if not self.divisible or self.file.size <= count * size:
            return [Span()]
        with self.file.open() as stream:
            starts = [self.file.size * at // count for at in range(count)]
            return [Span(_next_line(stream, start), _next_line(stream, start + size)) for start in starts]


def _next_line(stream: IO[bytes], position: int) -> int:
    if position:
        stream.seek(position - 1)
        stream.readline()
        return stream.tell()
    return 0
