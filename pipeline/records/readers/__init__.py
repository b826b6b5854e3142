"""Files of every format, read as tables of text."""

from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.readers.base import Reader
from linkcount.pipeline.records.readers.delimited import Delimited
from linkcount.pipeline.records.readers.files import File
from linkcount.pipeline.records.readers.json_lines import JsonLines
from linkcount.pipeline.records.readers.parquet import Parquet
from linkcount.pipeline.records.readers.workbook import Workbook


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
