"""Text whose columns are known by their places in the line."""

from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.readers.base import NOTE
from linkcount.pipeline.records.readers.column_starts import SAMPLE_LINES, column_starts
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.header import TOP_ROWS, header_row, headings
from linkcount.pipeline.records.readers.lines import Lines
from linkcount.pipeline.records.readers.text_file import TextFile, Top

REMEDY = "Set `widths` for this list in the study, such as [6, 20, 20, 8], or save the file as CSV."


def open_fixed_width(text_file: TextFile, top: Top, source: Source, expected: list[str]) -> "FixedWidth | None":
    """Return None if the file is not of fixed width."""
    lines = top.content[: SAMPLE_LINES * 500].encode().splitlines(keepends=True)
    lines = lines[: None if top.whole and len(top.content) <= SAMPLE_LINES * 500 else -1][:SAMPLE_LINES]
    characters = [line.decode() for line in lines]
    # Some programs pad UTF-8 text to a number of bytes, and not of characters.
    by_bytes = _lengths(lines) < _lengths(characters)
    measured = [line.decode("latin-1") for line in lines] if by_bytes else characters
    if source.widths:
        *starts, end = 0, *accumulate(source.widths)
        starts += [end] * any(line[end:].strip() for line in measured)
    elif source.separator or not (starts := column_starts(measured) or []):
        return None
    elif len(starts) == 1:
        raise InputError(f"{text_file.file} has columns of fixed width, with no gaps to show where they are. {REMEDY}")
    return FixedWidth(text_file, top, source, expected, lines, starts, by_bytes)


class FixedWidth(Lines):
    printed = True

    def __init__(
        self,
        text_file: TextFile,
        top: Top,
        source: Source,
        expected: list[str],
        lines: list[bytes],
        starts: list[int],
        by_bytes: bool,
    ) -> None:
        super().__init__(text_file, top)
        self.starts = starts
        self.by_bytes = by_bytes
        self.found = not source.widths  # whether the widths are our own finding, which each row must then bear out
        first = _as_array(lines[: max(TOP_ROWS, source.header_row or 0)])
        rows = [list(row) for row in zip(*(column.to_pylist() for column in self._cut(first)), strict=True)]
        self.header_row = header_row(rows, self.file, source.header_row, expected)
        self.above = sum(map(len, lines[: self.header_row]))
        self.header = column_names(headings(rows, self.header_row, expected), self.file)
        if self.found and not self.header_row and any(map(_mixes_fields, self._cut(first))):
            raise InputError(f"{self.file} has columns of fixed width, and some of them touch. {REMEDY}")
        self.choices |= {"header_row": self.header_row, "widths": tuple(np.diff(starts).tolist()) or None}

    def _slice(self, lines: pa.Array, start: int, stop: int) -> pa.Array:
        if self.by_bytes:
            return pc.binary_slice(lines.cast(pa.binary()), start, stop)
        return pc.utf8_slice_codeunits(lines, start, stop)

    def _cut(self, lines: pa.Array) -> list[pa.Array]:
        cells = (self._slice(lines, start, stop) for start, stop in pairwise([*self.starts, 2**30]))
        try:
            return [text.trim(column.cast(pa.string())) for column in cells]
        except pa.ArrowInvalid:
            raise InputError(f"{self.file}: a column of fixed width ends inside a letter. {REMEDY}") from None

    def _parse(self, block: bytes, numbers: np.ndarray) -> pa.Table:
        lines = _as_array(block.splitlines())
        lines = pc.if_else(text.matches(lines, NOTE), "*", lines)
        for start in self.starts[1:] if self.found else ():
            if len(across := numbers[text.matches(self._slice(lines, start - 1, start + 1), r"^[^ ][^ ]")]):
                raise InputError(
                    f"{self.file}, row {across[0]:,}: a value runs past place {start}, where a column of fixed width "
                    f"seemed to end. {REMEDY}"
                )
        columns = self._cut(lines)
        columns[0] = pc.if_else(pc.equal(lines, "*"), "Note:", columns[0])
        return pa.table(columns, self.header)


def _as_array(lines: list[bytes]) -> pa.Array:
    return pa.array(lines, pa.binary()).cast(pa.string())


def _lengths(lines: list[bytes] | list[str]) -> int:
    return len(set(map(len, lines)))


def _mixes_fields(column: pa.Array) -> bool:
    """Whether most values are a long number and a word run together, as in 00017MARY or 19850315F."""
    return bool(text.matches(column, r"\d\pL{3}|\pL{3}\d{4}|\d{8}\pL|\d\d[-/.]\d{2,4}\pL$").mean() > 0.5)
