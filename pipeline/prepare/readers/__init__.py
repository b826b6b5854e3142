"""Files of every format, read as tables of text."""

from pipeline.prepare.readers.base import Reader
from pipeline.prepare.readers.delimited import Delimited
from pipeline.prepare.readers.files import File
from pipeline.prepare.readers.json_lines import JsonLines
from pipeline.prepare.readers.parquet import Parquet
from pipeline.prepare.readers.workbook import Workbook
from pipeline.study import Source


def open_reader(file: File, source: Source, expected: list[str]) -> Reader:
    """Find how a file is laid out. The `expected` column names help to tell its header from a title."""
    with file.errors():
        match file.format():
            case "parquet":
                return Parquet(file)
            case "workbook":
                return Workbook(file, source, expected)
            case "json":
                return JsonLines(file, source)
            case _:
                return Delimited(file, source, expected)
