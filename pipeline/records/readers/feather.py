"""Feather, which is Arrow's own file format."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.readers.base import Reader, Rows, Span, numbered
from linkcount.pipeline.records.readers.column_text import flattened, renamed
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.list_file import File


class Feather(Reader):
    def __init__(self, file: File, source: Source) -> None:
        self.file = file
        self.encoding = source.encoding
        self.choices = {}
        with self._open() as (schema, _):
            self.header = column_names(flattened(pa.Table.from_batches([], schema)).column_names, file)

    @contextmanager
    def _open(self) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
        with self.file.open_for_arrow() as stream:
            is_file = stream.read(6) == b"ARROW1"
            stream.seek(0)
            if is_file:
                batches = pa.ipc.open_file(stream)
                yield batches.schema, map(batches.get_batch, range(batches.num_record_batches))
            else:
                batches = pa.ipc.open_stream(stream)
                yield batches.schema, iter(batches)

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        return numbered(self._tables(size))

    def _tables(self, size: int) -> Iterator[pa.Table]:
        with self._open() as (_, batches):
            for batch in batches:
                batch.validate()  # Arrow trusts the file's own lengths
                step = max(len(batch) * size // max(2 * batch.nbytes, 1), 1)
                for start in range(0, len(batch), step):
                    yield renamed(pa.Table.from_batches([batch.slice(start, step)]), self.header)
