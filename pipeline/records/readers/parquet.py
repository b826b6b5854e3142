"""Parquet, read by row groups."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.readers.base import Reader, Span, as_text, column_names
from linkcount.pipeline.records.readers.files import File

CELL_BYTES = 8  # what a value takes in memory beyond its encoded size


class Parquet(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self.choices = {}
        with self._open() as parquet:
            stored = as_text(parquet.schema_arrow.empty_table()).column_names
        self.header = column_names(stored, file)
        self.stored = dict(zip(self.header, stored, strict=True))

    @contextmanager
    def _open(self, dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
        local = self.file.seekable and "://" not in self.file.url
        with pa.OSFile(self.file.url) if local else self.file.open() as stream:
            yield pq.ParquetFile(stream, read_dictionary=dictionaries, pre_buffer=False, buffer_size=2**20)

    def _groups(self) -> list[pq.RowGroupMetaData]:
        with self.file.errors(), self._open() as parquet:
            return [parquet.metadata.row_group(at) for at in range(parquet.num_row_groups)]

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        spans = []
        start = 0
        rows_before = 0
        rows = 0
        filled = 0
        for stop, group in enumerate(self._groups(), 1):
            rows = rows + group.num_rows
            filled = filled + group.total_byte_size
            if 2 * filled >= size:
                spans.append(Span(start, stop, rows_before))
                start = stop
                rows_before = rows
                filled = 0
        return [*spans, Span(start, None, rows_before)] if rows > rows_before or not spans else spans

    def glimpses(self, count: int, size: int) -> list[Span]:
        groups = len(self._groups())
        if self.file.size <= count * size:
            return [Span()]
        return [Span(at, at + 1) for at in sorted({groups * at // count for at in range(count)})]

    def _tables(self, span: Span, wanted: list[str], size: int) -> Iterator[tuple[pa.Table, int]]:
        groups = self._groups()
        chosen = [at for at in range(len(groups))[span.start : span.stop] if groups[at].num_rows]
        if not chosen:
            return
        chunks = [groups[at].column(column) for at in chosen for column in range(groups[at].num_columns)]
        names = [name for name in self.header if name in wanted]
        flat = {chunk.path_in_schema for chunk in chunks} == set(self.stored.values()) and "." not in "".join(names)
        if not (names and flat and all(map(_has_no_empty_row, (groups[at] for at in chosen)))):
            names = self.header
        stored = [self.stored[name] for name in names]
        rows = sum(groups[at].num_rows for at in chosen)
        encoded = sum(chunk.total_uncompressed_size for chunk in chunks if not flat or chunk.path_in_schema in stored)
        batch_rows = max(1, int(size / (encoded / rows + CELL_BYTES * len(names))))

        # As a dictionary, each value is decoded and normalised once. Ids, which never repeat, gain nothing, and
        # Arrow would keep the dictionary of a whole row group.
        plain = {chunk.path_in_schema for chunk in chunks if not _repeats(chunk, size)}
        with self._open([name for name in stored if flat and name not in plain]) as parquet:
            first = span.rows_before + 1
            selection = None if names == self.header else stored
            for batch in parquet.iter_batches(batch_rows, chosen, selection, use_threads=False):
                yield as_text(pa.Table.from_batches([batch])).rename_columns(names), first
                first += len(batch)


def _repeats(chunk: pq.ColumnChunkMetaData, size: int) -> bool:
    small = chunk.total_uncompressed_size < min(size / 2, 8 * chunk.num_values)
    return chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page and small


def _has_no_empty_row(group: pq.RowGroupMetaData) -> bool:
    """Whether the statistics show a column that is never blank."""
    return any(
        chunk.physical_type.startswith("INT") or (chunk.physical_type == "BYTE_ARRAY" and statistics.min_raw.strip())
        for chunk in map(group.column, range(group.num_columns))
        if (statistics := chunk.statistics) and statistics.has_min_max and statistics.null_count == 0
    )
