"""CSV files that people open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from linkcount.pipeline.core.storage import Folder

BYTE_ORDER_MARK = "\ufeff"
FORMULA = r"^(?:[=@\t\r\n]|[+-].*[^0-9.])"  # how a cell starts that a spreadsheet would run; a signed number is safe


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value, re.DOTALL) else value


def write_csv(folder: Folder, name: str, rows: Iterable[Iterable[Any]]) -> None:
    """Write a small table, header first."""
    text = "".join(map(_line, rows))
    if not text.isascii():  # Excel misreads accents in a file that lacks a byte order mark
        text = BYTE_ORDER_MARK + text.removeprefix(BYTE_ORDER_MARK)
    folder.write_text(name, text)


def _line(row: Iterable[Any]) -> str:
    """The writer quotes a cell only for the line breaks that it would write itself, so it is given both kinds."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerow(map(as_text, row))
    return text.getvalue().removesuffix("\r\n") + "\n"
