"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.readers.base import NOTE, NOTE_ROWS, Span
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.header import TOP_ROWS, header_row, headings
from linkcount.pipeline.records.readers.lines import MAX_ROW_BYTES, Lines
from linkcount.pipeline.records.readers.text_file import TextFile, Top

MOST_LINES = 20_000  # from which the layout is judged
SEPARATORS = ",;\t|^"
QUOTE = ord('"')


def find_separator(lines: list[str]) -> str | None:
    sample = "".join(line[:2_000].rstrip("\r\n") + "\n" for line in lines[:40])
    present = [mark for mark in SEPARATORS if mark in sample]
    if len(present) == 1 and all(present[0] in line for line in lines[:40]):
        return present[0]  # CleverCSV takes longer to say so than a small file takes to read
    import clevercsv

    sample = re.sub("['~\0]", "", sample)  # CleverCSV would try these as quotation marks, or refuse them
    dialect = clevercsv.Detector().detect(sample, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or None


class Delimited(Lines):
    printed = True

    def __init__(self, text_file: TextFile, top: Top, source: Source, expected: list[str]) -> None:
        super().__init__(text_file, top)
        file = self.file
        most = MOST_LINES + (source.header_row or 0)
        lines = list(islice(io.StringIO(top.content, newline=""), most))
        whole = top.whole and len(lines) < most
        self.separator = source.separator or find_separator(lines) or ","
        csv.field_size_limit(MAX_ROW_BYTES)
        self.escape = "\\" if _needs_escapes(lines[: None if whole else -1], self.separator) else None
        self.marks = (ord(self.separator), QUOTE, ord(self.escape) if self.escape else -1)

        parser = csv.reader(lines, delimiter=self.separator, escapechar=self.escape, skipinitialspace=True)
        parsed = [(row, parser.line_num) for row in islice(parser, max(TOP_ROWS, source.header_row or 0))]
        rows = [row for row, end in parsed if whole or end < len(lines) or len(parsed) == 1]
        self.header_row = header_row(rows, file, source.header_row, expected)
        header_end = parsed[self.header_row - 1][1] if self.header_row else 0
        self.above = len("".join(lines[:header_end]).encode())
        self.padded = f"{self.separator} " in lines[max(header_end - 1, 0)]
        header = headings(rows, self.header_row, expected)
        self.header = column_names(_fitted(header, rows[self.header_row :]), file)
        self.choices |= {"separator": self.separator, "header_row": self.header_row}

    def _tidy(self, data: bytes) -> bytes:
        """Arrow takes a quotation mark after a space for text."""
        return data.replace(f'{self.separator} "'.encode(), f'{self.separator}"'.encode()) if self.padded else data

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        return [Span()] if self.padded else super().spans(size, map_tasks)

    def _parse(self, block: bytes, numbers: np.ndarray) -> pa.Table:
        count = len(numbers)
        blank: list[int] = []
        notes: list[int] = []
        uneven: list[pyarrow.csv.InvalidRow] = []

        def on_uneven(row: pyarrow.csv.InvalidRow) -> str:
            if re.fullmatch(rf'[\s"\x1a{re.escape(self.separator)}]*', row.text):
                blank.append(row.number - 1)
                return "skip"
            if row.number > count - NOTE_ROWS and re.match(NOTE, row.text.lstrip('"')):
                notes.append(row.number - 1)
                return "skip"
            uneven.append(row)
            return "error"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=self.header),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    escape_char=self.escape or False,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_uneven,
                ),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(self.header, pa.string())),
            )
        except pa.ArrowInvalid:
            if not uneven:
                raise
            raise InputError(
                f"{self.file}, row {numbers[uneven[0].number - 1]:,} has {uneven[0].actual_columns} cells where the "
                f"header has {len(self.header)}. Put quotation marks around a value that holds {self.separator!r}, "
                "remove notes below the table, or set `separator` or `header_row` for this list in the study."
            ) from None
        if not blank and not notes:
            return table
        # Put those rows back at full width, so that they are counted and the rest keep their numbers.
        present = ~np.isin(np.arange(count), blank + notes)
        table = table.take(pa.array(np.cumsum(present) - 1, mask=~present))
        return table.set_column(0, self.header[0], pc.if_else(np.isin(np.arange(count), notes), "Note:", table[0]))


def _needs_escapes(lines: list[str], separator: str) -> bool:
    """A backslash is text, as the standard has it, unless more rows come out well formed where it escapes."""

    def well_formed(escape: str | None) -> int:
        widths: Counter[int] = Counter()
        parser = csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True)
        while parser.line_num < len(lines):
            with suppress(csv.Error):
                widths[len(next(parser))] += 1
        return max(widths.values(), default=0)

    return any("\\" in line for line in lines) and well_formed("\\") > well_formed(None)


def _fitted(header: list[str], records: list[list[str]]) -> list[str]:
    """Allow for a separator that ends the header but not the records, or the other way round."""
    records = [row for row in records if any(cell.strip() for cell in row)]
    width = len(records[0]) if records else len(header)
    shared = min(width, len(header))
    if any(len(row) != width for row in records) or any("".join(row[shared:]).strip() for row in [header, *records]):
        return header
    return header[:shared] + [""] * (width - shared)
