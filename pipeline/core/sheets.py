"""CSV files that people open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from linkcount.pipeline.core.storage import Folder

FORMULA = r"^(?:[=@\t\r]|[+-].*[^0-9.])"  # how a cell starts that a spreadsheet would run; a signed number is safe


def as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value, re.DOTALL) else value


def write_csv(folder: Folder, name: str, rows: Iterable[Iterable[Any]]) -> None:
    """Write a small table, header first."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    with folder.create(name) as file:
        file.write(text.getvalue().encode())
