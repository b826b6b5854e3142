"""Files of every format, read as tables of text."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.databases import KINDS
from linkcount.pipeline.records.readers.base import Reader
from linkcount.pipeline.records.readers.database import Database
from linkcount.pipeline.records.readers.delimited import Delimited
from linkcount.pipeline.records.readers.feather import Feather
from linkcount.pipeline.records.readers.fixed_width import open_fixed_width
from linkcount.pipeline.records.readers.json_lines import JsonLines
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.parquet import Parquet
from linkcount.pipeline.records.readers.statistical import Statistical
from linkcount.pipeline.records.readers.text_file import open_text
from linkcount.pipeline.records.readers.workbook import Workbook

Result = TypeVar("Result")


def open_reader(file: File, source: Source, expected: list[str], guess: bool = False) -> Reader:
    """Find how a file is laid out. The `expected` column names help to tell its header from a title.

    See `guessing_first` for `guess`.
    """
    with file.errors():
        match kind := file.format():
            case "parquet":
                return Parquet(file, source)
            case "feather":
                return Feather(file, source)
            case "workbook":
                return Workbook(file, source, expected)
            case "json":
                return JsonLines(*open_text(file, source.encoding, guess))
            case "text":
                text, top = open_text(file, source.encoding, guess)
                return open_fixed_width(text, top, source, expected) or Delimited(text, top, source, expected)
            case _ if kind in KINDS:
                return Database(file, source, kind)
            case _:
                return Statistical(file, source, kind)


def guessing_first(read: Callable[[bool], Result], lists: Iterable[list[File]]) -> Result:
    """Call `read(guess)`, first with the guesses that nearly always hold.

    They are that remote text has the encoding of its start and can be cut between lines, so that it is fetched only
    once, and that small files are alike. Reading refuses a wrong guess. The second go then reads the lists, or names
    the file and row at fault.
    """
    try:
        return read(True)
    except InputError:
        if all(len(files) == 1 and files[0].local for files in lists):
            raise
    return read(False)
