"""Parquet, read by row groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core.study import Source
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.readers.base import FEW_ROWS, Reader, Rows, Span, numbered
from linkcount.pipeline.records.readers.column_text import flattened, renamed
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.list_file import File

CELL_BYTES = 8  # what a value takes in memory beyond its encoded size
SMALL_FOOTER = 2**20  # every task reads the footer, which grows with the number of row groups
GROUPS_MEASURED = 50


class Parquet(Reader):
    def __init__(self, file: File, source: Source) -> None:
        self.file = file
        self.encoding = source.encoding
        self.choices = {}
        with self._open() as parquet:
            stored = flattened(pa.Table.from_batches([], parquet.schema_arrow)).column_names
            self.divisible = file.seekable and parquet.metadata.serialized_size < SMALL_FOOTER
            self.groups = parquet.num_row_groups
        self.header = column_names(stored, file)
        self.stored = dict(zip(self.header, stored, strict=True))

    @contextmanager
    def _open(self) -> Iterator["_Opened"]:
        with self.file.open_for_arrow() as stream:
            yield _Opened(stream)

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        if not self.file.seekable or self.groups < 2:
            return [Span()]
        with self.file.errors(), self._open() as parquet:
            groups = map(parquet.metadata.row_group, range(self.groups))
            counts, sizes = zip(*((group.num_rows, group.total_byte_size) for group in groups), strict=True)
            size = max(size // 2, 8 * parquet.metadata.serialized_size)
        starts = [0]
        filled = 0
        for stop, group_size in enumerate(sizes[:-1], 1):
            filled += group_size
            if filled >= size:
                starts.append(stop)
                filled = 0
        rows_before = [0, *accumulate(counts)]
        return [Span(start, stop, rows_before[start]) for start, stop in pairwise([*starts, self.groups])]

    def glimpses(self, count: int, size: int) -> list[Span]:
        if not self.file.seekable or self.file.size <= count * size:
            return [Span()]
        count = count if self.divisible else min(count, 3)
        starts = sorted({self.groups * at // count for at in range(count)})
        return [Span(start, stop) for start, stop in pairwise([*starts, self.groups])]

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        return numbered(self._tables(span, wanted, size), span.rows_before + 1)

    def _tables(self, span: Span, wanted: list[str], size: int) -> Iterator[pa.Table]:
        with self._open() as parquet:
            group = parquet.metadata.row_group
            chosen = [at for at in range(self.groups)[span.start : span.stop] if group(at).num_rows]
            if not chosen:
                return
            measured = [group(at) for at in chosen[:: -(-len(chosen) // GROUPS_MEASURED)]]
            rows = sum(one.num_rows for one in measured)
            large = rows >= FEW_ROWS * len(measured)
            chunks = [one.column(at) for one in measured for at in range(one.num_columns)]
            names = [name for name in self.header if name in wanted]
            flat = [chunk.path_in_schema for chunk in chunks[: len(self.header)]] == list(self.stored.values())
            flat &= len(set(self.stored.values())) == len(self.header) and "." not in "".join(self.stored.values())
            if not (names and flat and large and all(_has_no_empty_row(group(at)) for at in chosen)):
                names = self.header
            stored = [self.stored[name] for name in names]
            encoded = sum(one.total_uncompressed_size for one in chunks if not flat or one.path_in_schema in stored)
            batch_rows = max(1, int(size / (encoded / rows + CELL_BYTES * len(names))))

            # As a dictionary, each value is decoded and normalised once. Ids, which never repeat, gain nothing, and
            # Arrow would keep the dictionary of a whole row group, and end a batch with each group.
            plain = {chunk.path_in_schema for chunk in chunks if not _repeats(chunk, size)}
            dictionaries = [name for name in stored if flat and large and name not in plain]
            reading = _Opened(parquet.stream, parquet.metadata, dictionaries)
            selection = None if names == self.header else stored
            for batch in reading.iter_batches(batch_rows, chosen, selection, use_threads=False):
                yield renamed(pa.Table.from_batches([batch]), names)


class _Opened(pq.ParquetFile):
    def __init__(self, stream: object, metadata: object = None, dictionaries: list[str] | None = None) -> None:
        self.stream = stream
        super().__init__(
            stream,
            metadata=metadata,
            read_dictionary=dictionaries,
            pre_buffer=False,
            buffer_size=2**20,
            coerce_int96_timestamp_unit="us",  # nanoseconds would wrap round outside the years 1678 to 2262
        )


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
