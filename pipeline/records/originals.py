"""A list's rows as they were given, beside their ids."""

from collections.abc import Iterator

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import map_here
from linkcount.pipeline.records.extracts import reading_extracts
from linkcount.pipeline.records.plan import open_lists
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.readers.base import Span, cells
from linkcount.pipeline.records.readers.list_file import File

BLOCK_BYTES = 2**24


def original_rows(study: Study, folder: Folder, name: str) -> Iterator[tuple[pa.Array, pa.Table]]:
    """Yield the record ids and every column, as text, of one block of a list after another, in the files' order.

    `folder` is the prepare stage's. All blocks have the same columns; those that a file lacks are null.
    """
    prepared = Prepared.read(folder)
    readers = open_lists(reading_extracts(study, folder), [name], map_here)[name]
    stored = prepared.files[name]
    if len(readers) != len(stored) or not all(map(File.has_identity, (reader.file for reader in readers), stored)):
        raise InputError(f"list {name!r} has changed since the run, so its rows no longer match. Run the study again.")
    columns = list(dict.fromkeys(column for reader in readers for column in reader.columns))
    parts = (part for part in prepared.parts if part.source == name)
    ids = pa.array([], pa.string())
    for reader in readers:
        for rows in reader.rows(Span(), reader.columns, BLOCK_BYTES, as_hex=reader.columns):
            size = len(rows.numbers)
            while len(ids) < size:
                ids = pa.concat_arrays([ids, cells(folder.read_table(next(parts).file, ["record_id"]), 0)])
            absent = pa.nulls(size, pa.string())
            if size:
                yield (
                    ids[:size],
                    pa.table({one: cells(rows.table, one) if one in reader.columns else absent for one in columns}),
                )
            ids = ids[size:]
