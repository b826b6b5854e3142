"""Excel and OpenDocument workbooks."""

import io
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, takewhile
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source, suggestion
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.readers.base import Reader, Rows, Span
from linkcount.pipeline.records.readers.columns import check_width, column_names
from linkcount.pipeline.records.readers.endings import printable
from linkcount.pipeline.records.readers.header import TOP_ROWS, header_row, headings
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.sheet_grid import bounded
from linkcount.pipeline.records.readers.value_text import cell_as_text
from linkcount.pipeline.records.readers.workbook_parts import counts_from_1904, sheet_parts

Cells = list[list[str]]
Filled = Iterator[tuple[int, list[str]]]  # the rows that hold anything, each after its number
BLOCK_CELLS = 500_000


class Workbook(Reader):
    printed = True

    def __init__(self, file: File, source: Source, expected: list[str]) -> None:
        self.file = file
        self.sparse_parts: list[str] | None = None
        chosen = source.sheet or file.part
        height = max(TOP_ROWS, source.header_row or 0)
        sheets = {name: (_top(rows, height), positions) for name, rows, positions in self._sheets(chosen)}
        self.sheet = chosen or self._only_list({name: top for name, (top, _) in sheets.items()}, expected)
        top, positions = sheets.get(self.sheet, ([], []))
        self.header_row = header_row(top, file, source.header_row, expected)
        self.header = column_names(headings(top, self.header_row, expected), file, positions)
        self.choices = {"sheet": self.sheet, "header_row": self.header_row}

    def _sheets(self, chosen: str | None) -> Iterator[tuple[str, Filled, list[int]]]:
        """Yield the chosen sheet, or else each one that is not hidden: its name, rows, and columns' positions."""
        import python_calamine as calamine

        try:
            with self.file.open() as stream:
                content, places = bounded(stream.read(), self.file, self.sparse_parts)
            self.sparse_parts = list(places)
            book = calamine.load_workbook(io.BytesIO(content))
            self.epoch_1904 = counts_from_1904(content)
            if chosen and chosen not in book.sheet_names:
                others = map(printable, book.sheet_names)
                raise InputError(f"{self.file} has no sheet {chosen!r}.{suggestion(chosen, others)}")
            shown = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            parts = sheet_parts(content) if places else {}
            for name in [chosen] if chosen else shown:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                check_width(sheet.width, self.file)
                kept = places.get(parts.get(name, ""))
                numbered = zip(kept.rows if kept else count(1), sheet.iter_rows() if sheet.start else [], strict=False)
                rows = (
                    (number, [cell_as_text(cell) or "" for cell in row])
                    for number, row in numbered
                    if row.count("") < len(row)
                )
                yield name, rows, [column - kept.columns[0] + 1 for column in kept.columns] if kept else []
        except (calamine.CalamineError, expat.ExpatError, ElementTree.ParseError) as error:
            raise InputError(
                f"{self.file} is damaged, has a password or is not a workbook ({type(error).__name__}). Save it again."
            ) from None

    def _only_list(self, tops: dict[str, Cells], expected: list[str]) -> str:
        """Choose the sheet that holds records, as opposed to notes or a code book."""
        wanted = {heading_key(name) for name in expected}

        def score(top: Cells) -> tuple[int, int]:
            if not any(cell.strip() for row in top for cell in row):
                return -1, 0
            header = top[max(header_row(top, self.file, None, expected) - 1, 0)]
            known = sum(heading_key(cell) in wanted or bool(meaning(cell).concept) for cell in header)
            return known, sum(bool(cell.strip()) for cell in header)

        scores = {name: score(top) for name, top in tops.items()}
        best = max(scores, key=scores.__getitem__, default="")
        rivals = [
            printable(name)
            for name, (known, width) in scores.items()
            if width > 1 and ((known >= 2 and 2 * known >= scores[best][0]) or known == scores[best][0])
        ]
        if len(rivals) > 1:
            raise InputError(
                f"{self.file} has tables on several sheets: {', '.join(rivals)}. Name one as "
                f"'{self.file}#{rivals[0]}', or set `sheet` for this list in the study. Each sheet can be a list."
            )
        return best

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        for _, rows, _ in self._sheets(self.sheet):
            records = ((number, row) for number, row in rows if number > self.header_row)
            last = self.header_row
            while block := list(islice(records, BLOCK_CELLS // len(self.header))):
                numbers, cells = zip(*block, strict=True)
                columns = [pa.array(column, pa.string()) for column in zip(*cells, strict=True)]
                empty = numbers[-1] - last - len(numbers)
                yield Rows(pa.table(columns, names=self.header), np.array(numbers), Counter(empty_rows=empty))
                last = numbers[-1]


def _top(rows: Filled, height: int) -> Cells:
    """Return a sheet's first rows, with the empty ones."""
    top = dict(takewhile(lambda row: row[0] <= height, rows))
    empty = [""] * max(map(len, top.values()), default=0)
    return [top.get(number, empty) for number in range(1, max(top, default=0) + 1)]
