"""Enough of a list to tell what its columns hold."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.plan import find_columns
from linkcount.pipeline.records.readers import guessing_first, open_reader
from linkcount.pipeline.records.readers.base import Reader, Span, cells
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.readers.list_file import File

MOST_ROWS = 120_000
MOST_CELLS = 2_000_000
MOST_FILES = 200
GLIMPSES = 16
GLIMPSE_BYTES = 2**20


@dataclass
class Sample:
    name: str
    columns: dict[str, Values]  # as written
    rows: int
    complete: bool  # whether these are all of the list's rows
    reader: Reader  # of the first file
    is_enlarged: bool = False  # by rows that were sought for their likeness to another list's


def take_sample(name: str, path: str) -> Sample:
    """Read a small list whole. Of a large one, read stretches from end to end, since it may be sorted."""
    files = find_files(path)
    return guessing_first(partial(_sample, name, path, files), [files])


def _sample(name: str, path: str, files: list[File], guess: bool) -> Sample:
    usual_size = max(sum(file.size for file in files) // len(files), 1)
    count = min(max(GLIMPSES, GLIMPSES * GLIMPSE_BYTES // usual_size), MOST_FILES)
    chosen = [files[at] for at in sorted({len(files) * at // count for at in range(count)})]
    readers = [open_reader(file, Source(path=path), [], guess) for file in chosen]
    headings = list(readers[0].columns)
    for reader in readers[1:]:
        alike = find_columns(reader.columns, headings, reader.file).values()
        if 2 * len(alike) < min(len(headings), len(reader.columns)) or not alike:
            raise InputError(
                f"The files of {path} are one list, but {reader.file} shares few columns with {readers[0].file}. "
                "If each file is a list of its own, name each one, as in FOLDER/*. Otherwise move out the one that "
                "does not belong, or write a study."
            )
        headings += [heading for heading in reader.columns if heading not in alike]
    each = max(GLIMPSES // len(readers), 1)
    spans = [(reader, span) for reader in readers for span in reader.glimpses(each, GLIMPSE_BYTES)]
    left = min(MOST_ROWS, MOST_CELLS // len(headings))
    complete = len(chosen) == len(files) and all(span == Span() for _, span in spans)
    tables = []
    for done, (reader, span) in enumerate(spans):
        allowed = left // (len(spans) - done)
        # A stretch may start inside a quoted cell. Any real fault in it is reported when the list is read in full.
        with suppress(*([InputError] if span.start else [])):
            for block in _blocks(reader, span, headings):
                table = block.slice(0, allowed)
                tables.append(table)
                allowed = allowed - len(table)
                left = left - len(table)
                if len(table) < len(block):
                    complete = False
                    break
    if not any(map(len, tables)):
        raise InputError(f"list {name!r} ({path}) has no records. Leave it out, or check the file.")
    return as_sample(Sample(name, {}, 0, complete, readers[0]), pa.concat_tables(tables))


def as_sample(model: Sample, table: pa.Table) -> Sample:
    columns = {heading: Values.of(cells(table, heading)) for heading in table.column_names}
    return replace(model, columns=columns, rows=len(table))


def all_rows(path: str, headings: list[str]) -> Iterator[pa.Table]:
    for file in find_files(path):
        yield from _blocks(open_reader(file, Source(path=path), [], True), Span(), headings)


def _blocks(reader: Reader, span: Span, headings: list[str]) -> Iterator[pa.Table]:
    found = find_columns(reader.columns, headings, reader.file)
    for rows in reader.rows(span, reader.columns, 4 * GLIMPSE_BYTES, as_hex=reader.columns):
        blank = pa.nulls(len(rows.table), pa.string())
        yield pa.table({one: cells(rows.table, found[one]) if one in found else blank for one in headings})
