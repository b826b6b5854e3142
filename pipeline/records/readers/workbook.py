"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source, suggestion
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.readers.base import Reader, Span, cell_as_text, check_width, column_names
from linkcount.pipeline.records.readers.files import File
from linkcount.pipeline.records.readers.header import TOP_ROWS, header_row, headings

Cells = list[list[str]]
BLOCK_ROWS = 50_000


class Workbook(Reader):
    printed = True

    def __init__(self, file: File, source: Source, expected: list[str]) -> None:
        self.file = file
        chosen = source.sheet or file.sheet
        tops = {name: list(islice(rows, max(TOP_ROWS, source.header_row or 0))) for name, rows in self._sheets(chosen)}
        self.sheet = chosen or self._only_list(tops, expected)
        self.header_row = header_row(tops.get(self.sheet, []), file, source.header_row, expected)
        self.header = column_names(headings(tops[self.sheet], self.header_row, expected), file)
        self.choices = {"sheet": self.sheet, "header_row": self.header_row}

    def _sheets(self, chosen: str | None) -> Iterator[tuple[str, Iterator[list[str]]]]:
        """Yield the rows of the chosen sheet, or else of each one that is not hidden."""
        import python_calamine as calamine

        try:
            with self.file.open() as stream:
                book = calamine.load_workbook(io.BytesIO(stream.read()))
            if chosen and chosen not in book.sheet_names:
                raise InputError(f"{self.file} has no sheet {chosen!r}.{suggestion(chosen, book.sheet_names)}")
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
            for name in [chosen] if chosen else shown:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                check_width(sheet.width, self.file)
                rows = sheet.iter_rows() if sheet.start else []
                yield name, ([cell_as_text(cell) or "" for cell in row] for row in rows)
        except calamine.CalamineError as error:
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
            name
            for name, (known, width) in scores.items()
            if width > 1 and ((known >= 2 and 2 * known >= scores[best][0]) or known == scores[best][0])
        ]
        if len(rivals) > 1:
            raise InputError(
                f"{self.file} has tables on several sheets: {', '.join(rivals)}. Name one as "
                f"'{self.file}#{rivals[0]}', or set `sheet` for this list in the study. Each sheet can be a list."
            )
        return best

    def _tables(self, span: Span, wanted: list[str], size: int) -> Iterator[tuple[pa.Table, int]]:
        for _, rows in self._sheets(self.sheet):
            records = islice(rows, self.header_row, None)
            first = self.header_row + 1
            while block := list(islice(records, BLOCK_ROWS)):
                columns = [pa.array(column, pa.string()) for column in zip(*block, strict=True)]
                yield pa.table(columns, names=self.header), first
                first += len(block)
