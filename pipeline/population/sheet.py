"""The cells of a capture table, as text, from a file, an Arrow table or a frame."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linkcount.pipeline.core.errors import InputError

MOST_BYTES = 2**28
_PLAIN = re.compile(rb"[A-Za-z_][\w ,.-]*,count\r?\n(?:[01],[\w ,.+-]*,\d+\r?\n)++")


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Sequence[str]]
    rows: Sequence[int]  # the rows' numbers, as a spreadsheet would show them


def read_sheet(source: Any, expected: list[str]) -> Sheet:
    """The `expected` column names help to tell the header from a title."""
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source)
    path = os.fspath(source)
    # The table as runs and R write it needs none of the general readers, whose imports take most of the command's time.
    if (
        os.path.isfile(path)
        and os.path.getsize(path) < MOST_BYTES
        and _PLAIN.fullmatch(data := Path(path).read_bytes())
    ):
        header, *rows = (line.split(",") for line in data.decode().splitlines())
        names = [name.strip() for name in header]
        if all(names) and {len(row) for row in rows} == {len(set(names))} == {len(names)}:
            return Sheet(path, dict(zip(names, zip(*rows, strict=True), strict=True)), range(2, len(rows) + 2))
    return _from_file(path, expected)


def _from_file(path: str, expected: list[str]) -> Sheet:
    from linkcount.pipeline.core.study import Source, absolute
    from linkcount.pipeline.records.readers import open_reader
    from linkcount.pipeline.records.readers.base import Span
    from linkcount.pipeline.records.readers.files import find_files

    file, *others = find_files(absolute(path))
    if others:
        raise InputError(f"{path} names {len(others) + 1} files. Give one capture table, or the folder of a run.")
    if file.size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MB. Give one row for each history, with a column `count`.")
    reader = open_reader(file, Source.model_validate({"path": path}), expected)
    columns: dict[str, list[str]] = {name: [] for name in reader.columns}
    numbers: list[int] = []
    for rows in reader.rows(Span(), reader.columns, 2**24):
        numbers += rows.numbers.tolist()
        for name, cells in rows.table.to_pydict().items():
            columns[name] += [cell or "" for cell in cells]
    return Sheet(path, dict(columns), numbers)


def _from_memory(source: Any) -> Sheet:
    import pyarrow as pa

    from linkcount.pipeline.records.readers.column_text import as_text

    try:
        table = as_text(pa.table(source))
    except (TypeError, ValueError):
        raise InputError("Give a path, an Arrow table, or a frame whose columns each hold one type.") from None
    if len(set(table.column_names)) < table.num_columns:
        raise InputError("The table has two columns of one name. Rename one.")
    columns = {name: [cell or "" for cell in cells] for name, cells in table.to_pydict().items()}
    return Sheet("The table", dict(columns), range(1, len(table) + 1))
