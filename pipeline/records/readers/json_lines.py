"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.readers.base import Span, as_text, cell_as_text, check_width
from linkcount.pipeline.records.readers.files import File
from linkcount.pipeline.records.readers.lines import TOP_BYTES, Lines

MAX_ARRAY_BYTES = 2**27  # an array has to be read whole
Record = dict[str, Any]


class JsonLines(Lines):
    def __init__(self, file: File, source: Source) -> None:
        super().__init__(file, source)
        top, whole = self._top(4 * TOP_BYTES)
        self.array = top.lstrip().startswith("[")
        self.divisible &= not self.array
        records = self._array() if self.array else self._parse(top.split("\n")[: None if whole else -1], 1)
        self.header = list({key: None for record in records for key in record})
        if not self.header:
            raise InputError(f"{file} is empty. It needs one JSON object on each line.")
        check_width(len(self.header), file)

    def _tables(self, span: Span, wanted: list[str], size: int) -> Iterator[tuple[pa.Table, int]]:
        if self.array:
            yield self._table(self._array()), 1
            return
        for block, first, count in self._blocks(span, size // 2):
            table = self._parse_uniform(block)
            if table is None or len(table) != count:
                table = self._table(self._parse(block.decode().split("\n")[:-1], first))
            yield table, first

    def _parse_uniform(self, block: bytes) -> pa.Table | None:
        """Arrow is ten times as fast, but needs each key to keep one type, and would round long numbers."""
        try:
            options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
            top = pyarrow.json.read_json(pa.BufferReader(block[: block.rfind(b"\n", 0, 2**16) + 1]), options)
            dates = pa.schema((field.name, pa.string()) for field in top.schema if pa.types.is_timestamp(field.type))
            table = pyarrow.json.read_json(
                pa.BufferReader(block), options, pyarrow.json.ParseOptions(explicit_schema=dates)
            )
        except pa.ArrowException:
            return None
        floats = [column for column in table.columns if pa.types.is_floating(column.type)]
        if any((abs(column.to_numpy()) >= 2**53).any() for column in floats):
            return None
        table = as_text(table)
        absent = pa.nulls(len(table), pa.string())
        return pa.table({key: table[key] if key in table.column_names else absent for key in self.header})

    def _table(self, records: list[Record]) -> pa.Table:
        columns = {key: [cell_as_text(record.get(key)) for record in records] for key in self.header}
        return pa.table(columns, pa.schema((key, pa.string()) for key in self.header))

    def _parse(self, lines: list[str], first: int) -> list[Record]:
        return [self._flat(self._load(line, row), row) if line.strip() else {} for row, line in enumerate(lines, first)]

    def _array(self) -> list[Record]:
        content, whole = self._top(MAX_ARRAY_BYTES)
        if not whole:
            raise InputError(
                f"{self.file} is one JSON array of over {MAX_ARRAY_BYTES >> 20} MB. Save it as JSON Lines."
            )
        return [self._flat(item, row) for row, item in enumerate(self._load(content, 1), 1)]

    def _load(self, content: str, row: int) -> Any:
        try:
            return json.loads(content, strict=False)
        except (ValueError, RecursionError) as error:
            row += getattr(error, "lineno", 1) - 1
            raise InputError(f"{self.file}, row {row:,} is not valid JSON. Each line must hold one object.") from None

    def _flat(self, record: Any, row: int, prefix: str = "") -> Record:
        if not isinstance(record, dict):
            raise InputError(f"{self.file}, row {row:,} is not a JSON object. Each record must be one.")
        flat: Record = {}
        for key, value in record.items():
            flat |= self._flat(value, row, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        return flat
