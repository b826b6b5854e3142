"""The names of a file's columns."""

from collections import Counter
from collections.abc import Iterable
from itertools import count

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import MAX_COLUMNS
from linkcount.pipeline.records.readers.endings import printable
from linkcount.pipeline.records.readers.list_file import File


def column_names(header: list[str], file: File, positions: Iterable[int] | None = None) -> list[str]:
    """Keep the headings as they are written, and tell apart those that are blank or repeated by their position."""
    check_width(len(header), file)
    header = [printable(name).strip().strip("\ufeff") for name in header]
    counts = Counter(header)
    return [
        f"column {at}" if not name else name if counts[name] == 1 else f"{name} (column {at})"
        for at, name in zip(positions or count(1), header, strict=False)
    ]


def is_unnamed(column: str) -> bool:
    return column.startswith("column ") and column[7:].isdigit()


def check_width(columns: int, file: File) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Save it with fewer.")
