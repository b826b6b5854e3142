"""Keep a workbook's cost to that of its cells.

calamine lays a sheet out as a full grid, so one stray cell at BZ1048576 would cost gigabytes. An .xlsx sheet like that
is rewritten without its empty rows and columns. Other formats are refused.
"""

import io
import re
import shutil
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from xml.parsers import expat

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.readers.list_file import File

FREE_CELLS = 2**20  # a grid of this many takes 32 MB
SPARSE = 4  # a larger one is rewritten if it has this many times as many cells as are filled
TOO_SPARSE = 50
_CELL = re.compile(rb'(<(?:\w+:)?c\s(?:[^>]*?\s)??r=["\'])([A-Z]{1,3})(\d+)(["\'][^>]*>)(?<!/>)')
_LETTERS = re.compile(rb' r="([A-Z]+)')
_ROW = re.compile(rb'<row r="(\d+)')
_XLSB_DIMENSION = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)


@dataclass(frozen=True)
class Places:
    """The true numbers of the rows and columns that a rewritten sheet has kept, counted from 1."""

    rows: list[int]
    columns: list[int]


def bounded(content: bytes, file: File, parts: list[str] | None) -> tuple[bytes, dict[str, Places]]:
    """Return a workbook that is safe to load, and the places of each rewritten sheet by the name of its part.

    `parts` are those that an earlier call rewrote.
    """
    if parts == [] or not zipfile.is_zipfile(io.BytesIO(content)):
        return content, {}  # the grid of an .xls file cannot pass 65,536 rows of 256 cells
    archive = zipfile.ZipFile(io.BytesIO(content))
    places = {}
    for name in parts or archive.namelist():
        if name == "content.xml":
            _check_ods(archive, file)
        elif re.search(r"worksheets/[^/]*\.bin$", name):
            _check_xlsb(archive, name, file)
        elif re.search(r"sheets?/[^/]*\.xml$|/sheet\d*\.xml$", name) and (used := _used(archive, name, file)):
            places[name] = used
    return _rewritten(archive, places) if places else content, places


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield XML in pieces that end between tags."""
    rest = b""
    with archive.open(name) as part:
        while block := part.read(2**20):
            data = rest + block
            end = data.rfind(b"<") if b"<" in block else len(data)
            yield data[:end]
            rest = data[end:]
    yield rest


def _used(archive: zipfile.ZipFile, name: str, file: File) -> Places | None:
    """Return the rows and columns that hold a cell, if the sheet is large and mostly empty."""
    if _is_plainly_small(archive, name):
        return None
    letters: set[bytes] = set()
    numbers: set[bytes] = set()
    filled = 0
    for piece in _pieces(archive, name):
        if cells := _CELL.findall(piece):
            letters.update([cell[1] for cell in cells])
            numbers.update([cell[2] for cell in cells])
            filled += len(cells)
    rows = sorted(map(int, numbers))
    columns = sorted(map(_column_number, letters))
    if not filled or rows[-1] * columns[-1] <= max(FREE_CELLS, SPARSE * filled):
        return None
    _refuse_sparse(len(rows), len(columns), filled, file)
    return Places(rows, columns)


def _is_plainly_small(archive: zipfile.ZipFile, name: str) -> bool:
    """A quick look that settles most sheets. It takes cells that are only formatted for filled ones."""
    letters: set[bytes] = set()
    last_row = 0
    filled = 0
    for piece in _pieces(archive, name):
        letters.update(_LETTERS.findall(piece))
        last_row = max([last_row, *map(int, _ROW.findall(piece))])
        filled += piece.count(b"</c>")
    width = max(map(_column_number, letters), default=0)
    return 0 < last_row * width <= max(FREE_CELLS, SPARSE * filled)


def _rewritten(archive: zipfile.ZipFile, places: dict[str, Places]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            with copy.open(name, "w", force_zip64=True) as part:
                if name in places:
                    part.writelines(_moved(_pieces(archive, name), places[name]))
                else:
                    shutil.copyfileobj(archive.open(name), part)
    return content.getvalue()


def _moved(pieces: Iterator[bytes], places: Places) -> Iterator[bytes]:
    rows = {old: b"%d" % new for new, old in enumerate(places.rows, 1)}
    columns = {_column_letters(old): _column_letters(new) for new, old in enumerate(places.columns, 1)}
    for piece in pieces:
        yield _CELL.sub(lambda cell: cell[1] + columns[cell[2]] + rows[int(cell[3])] + cell[4], piece)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([ord("A") + (number - 1) % 26]) if number else b""


def _check_xlsb(archive: zipfile.ZipFile, name: str, file: File) -> None:
    with archive.open(name) as part:
        found = _XLSB_DIMENSION.search(part.read(1024))
    if found:
        _, last_row, _, last_column = struct.unpack("<4I", found[1])
        _refuse_sparse(last_row + 1, last_column + 1, archive.getinfo(name).file_size // 10, file)


def _check_ods(archive: zipfile.ZipFile, file: File) -> None:
    """OpenDocument writes a run of like rows or cells once, with a count."""
    row = column = last_row = last_column = filled = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, last_row, last_column, filled
        if tag == "table:table":
            row = last_row = last_column = filled = 0
        elif tag == "table:table-row":
            row += int(attributes.get("table:number-rows-repeated", 1))
            column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                last_row = row
                last_column = max(last_column, column)
                filled += 1

    def end(tag: str) -> None:
        if tag == "table:table":
            _refuse_sparse(last_row, last_column, filled, file)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    with archive.open("content.xml") as part:
        parser.ParseFile(part)


def _refuse_sparse(rows: int, columns: int, filled: int, file: File) -> None:
    if rows * columns > max(4 * FREE_CELLS, TOO_SPARSE * filled):
        raise InputError(
            f"{file} has a sheet that spreads over {rows:,} rows and {columns:,} columns, nearly all of them empty. "
            "Delete the stray cells beyond the table, or save the table as CSV."
        )
