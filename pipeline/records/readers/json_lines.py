"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.readers.base import Rows, Span, numbered
from linkcount.pipeline.records.readers.column_text import as_text
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.lines import Lines
from linkcount.pipeline.records.readers.text_file import TextFile, Top
from linkcount.pipeline.records.readers.value_text import cell_as_text

KEY_BYTES = 2**22  # at the top of the file, from which the columns are taken
MAX_ARRAY_BYTES = 2**27  # an array has to be read whole
Record = dict[str, Any]


class JsonLines(Lines):
    typed = True

    def __init__(self, text: TextFile, top: Top) -> None:
        super().__init__(text, top)
        self.array = top.content.lstrip().startswith("[")
        self.divisible &= not self.array
        if self.array:
            records = self._array()
        else:
            top = top if top.whole else text.top(KEY_BYTES)
            lines = top.content.encode().splitlines()[: None if top.whole else -1]
            self._refuse_one_object([line for line in lines if line.strip()])
            records = self._objects(lines, range(1, len(lines) + 1))
        self.keys = list({key: None for record in records for key in record})
        if not self.keys:
            raise InputError(f"{self.file} is empty. It needs one JSON object on each line.")
        self.header = column_names(self.keys, self.file)

    def _refuse_one_object(self, lines: list[bytes]) -> None:
        """The keys of a table that was saved as one object may be people's names or ids."""
        record = self._load(lines[0], 1) if len(lines) == 1 else None
        if not isinstance(record, dict) or not record:
            return
        nested = all(isinstance(value, dict | list) for value in record.values())
        if nested or any(isinstance(value, list) and value and isinstance(value[0], dict) for value in record.values()):
            raise InputError(f"{self.file} is one JSON object. Save it as an array of records, or one on each line.")

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        return numbered([self._table(self._array())]) if self.array else super()._blocks(span, wanted, size // 2)

    def _parse(self, block: bytes, numbers: np.ndarray) -> pa.Table:
        table = self._parse_uniform(block)
        if table is None or len(table) != len(numbers):
            return self._table(self._objects(block.splitlines(), numbers.tolist()))
        return table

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
        table = as_text(table, self.file)
        absent = pa.nulls(len(table), pa.string())
        return pa.table([table[key] if key in table.column_names else absent for key in self.keys], self.header)

    def _table(self, records: list[Record]) -> pa.Table:
        try:
            columns = [pa.array([cell_as_text(one.get(key)) for one in records], pa.string()) for key in self.keys]
        except UnicodeError:
            raise InputError(f"{self.file} holds a \\u escape that is half of a character. Save it again.") from None
        return pa.table(columns, self.header)

    def _objects(self, lines: list[bytes], numbers: Iterable[int]) -> list[Record]:
        rows = zip(numbers, lines, strict=True)
        return [self._flat(self._load(line, row), row) for row, line in rows if line.strip()]

    def _array(self) -> list[Record]:
        content, whole = self.text.top(MAX_ARRAY_BYTES)
        if not whole:
            raise InputError(
                f"{self.file} is one JSON array of over {MAX_ARRAY_BYTES >> 20} MB. Save it as JSON Lines."
            )
        return [self._flat(item, row) for row, item in enumerate(self._load(content, 1), 1)]

    def _load(self, content: str | bytes, row: int) -> Any:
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
