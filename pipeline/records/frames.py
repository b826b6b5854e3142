"""Tables that are given in memory: Arrow tables, and pandas, Polars, Dask or other frames."""

import os
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import absolute
from linkcount.pipeline.records.prepared import PART_ROWS
from linkcount.pipeline.records.readers.column_text import as_text, as_text_or_bytes
from linkcount.pipeline.records.readers.value_text import cell_as_text

SLICE_ROWS = 4 * PART_ROWS


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def frame_folder(name: str) -> str:
    return f"list-{quote(name, safe='')}"


def save_frames(sources: Mapping[str, Any], folder: Folder | None) -> dict[str, str]:
    """Return a path for each list. Frames are written as Parquet, so that workers and later runs can read them."""
    paths = {}
    for name, source in sources.items():
        if is_path(source):
            paths[name] = absolute(source)
            continue
        if folder is None:
            raise InputError(f"list {name!r} is a frame, so it needs a folder to be saved in.")
        place = folder / frame_folder(name)
        place.remove()
        for number, table in enumerate(_tables(source, name)):
            with place.create(f"{number:06}.parquet") as file:
                pq.write_table(as_text_or_bytes(table, f"list {name!r}"), file, row_group_size=PART_ROWS)
        paths[name] = place.url
    return paths


def text_tables(frame: Any, name: str) -> Iterator[pa.Table]:
    return (as_text(table, f"list {name!r}") for table in _tables(frame, name))


def _tables(frame: Any, name: str) -> Iterator[pa.Table]:
    if hasattr(frame, "npartitions"):  # Dask: one partition at a time
        for partition in frame.partitions:
            yield from _tables(partition.compute(), name)
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        yield from _slices(pa.table([_from_pandas(column) for _, column in frame.items()], [*map(str, frame.columns)]))
    elif hasattr(frame, "collect_batches"):  # Polars, lazy: its query runs as a stream
        batches = iter(frame.collect_batches(chunk_size=PART_ROWS))
        for batch in chain([next(batches, frame.clear().collect())], batches):
            yield from _tables(batch, name)
    elif hasattr(frame, "__arrow_c_stream__"):
        yield from _slices(pa.table(frame))
    else:
        raise InputError(f"list {name!r} is a {type(frame).__name__}. Give a path, an Arrow table or a data frame.")


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    """A frame's text is made a slice at a time, since it may take more memory than the frame."""
    return (table.slice(start, SLICE_ROWS) for start in range(0, max(len(table), 1), SLICE_ROWS))


def _from_pandas(column: Any) -> pa.Array:
    try:
        values = pa.array(column, from_pandas=True)
        if column.dtype != object or not pa.types.is_temporal(values.type):  # Arrow takes a number among dates for one
            return values
    except (pa.ArrowException, OverflowError, TypeError):  # text and numbers in one column, as read_excel leaves them
        pass
    cells = zip(column, column.isna(), strict=True)
    written = [None if absent else cell if isinstance(cell, bytes) else cell_as_text(cell) for cell, absent in cells]
    return pa.array(written, pa.binary())
