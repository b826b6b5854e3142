"""The files of Stata, SPSS and SAS, with their value labels and dates."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Calendar, Source
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning.calendars import COUNTS
from linkcount.pipeline.records.readers.base import Reader, Rows, Span, numbered
from linkcount.pipeline.records.readers.column_text import as_text
from linkcount.pipeline.records.readers.columns import column_names
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.value_text import cell_as_text

CELL_BYTES = 16  # of a block, for each cell. As a Python object it takes four times that, which a task has room for.
MOST_SPANS = 8  # a task may have to pass over all the rows before its own
FUNCTIONS = {
    "stata": "read_dta",
    "spss": "read_sav",
    "spss portable": "read_por",
    "sas": "read_sas7bdat",
    "sas transport": "read_xport",
}
# A date is a count, and only the column's display format says of what. The first pattern that fits decides.
DATE_FORMATS: dict[str, dict[str, Calendar | int]] = {
    "stata": {"%-?t?d": "stata", "%-?t[cC]": "stata-clock", "%-?tm": 12, "%-?tq": 4, "%-?th": 2, "%-?tw": 52},
    "spss": {"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": "spss"},
    "sas": {
        "DATETIME|DATEAMPM|MDYAMPM|DT|NLDATM|EURDFDT|(E|B|IS)8601D[TZNX]": "sas-seconds",
        "DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|YEAR|JULIAN|W(ORD|EEK)DAT|NLDATE|EURDF|(E|B|IS)8601DA": "sas",
    },
}
SHOWN_CHARACTERS = {"MOYR": 7, "QYR": 4}  # of an ISO date, where SPSS stores a month or quarter as its first day


class Statistical(Reader):
    def __init__(self, file: File, source: Source, kind: str) -> None:
        self.file = file
        self.kind = kind
        self.encoding = source.encoding
        self.choices = {}
        facts = self._read(metadataonly=True)[1]
        self.header = column_names(facts.column_names, file)
        self.length = facts.number_rows or 0  # some formats do not say
        self.formats = facts.original_variable_types
        self.labels = facts.variable_value_labels or self._catalogue_labels(facts.variable_to_label)

    def _read(self, **options: Any) -> tuple[dict[str, Any], Any]:
        import pyreadstat

        if self.encoding and self.kind != "spss portable":
            options["encoding"] = self.encoding
        read = getattr(pyreadstat, FUNCTIONS[self.kind])
        is_plain = self.file.local and self.file.seekable
        try:
            with nullcontext(self.file.url) if is_plain else self.file.open(seekable=True) as place:
                return read(place, output_format="dict", disable_datetime_conversion=True, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
            raise InputError(
                f"{self.file} is damaged, has a password, or is not in the encoding that it claims. Save it again, or "
                'set `encoding` for this list in the study, such as "cp1252".'
            ) from None

    def _catalogue_labels(self, formats: dict[str, str]) -> dict[str, dict[Any, str]]:
        """SAS keeps value labels in a file of their own."""
        import pyreadstat

        if not (catalogue := self.file.catalogue()):
            return {}
        try:
            labels = pyreadstat.read_sas7bcat(catalogue, output_format="dict")[1].value_labels
        except (pyreadstat.ReadstatError, UnicodeError):
            raise InputError(f"{catalogue}, the value labels of {self.file}, is damaged. Copy it again.") from None
        by_format = {_format_name(name): found for name, found in labels.items()}
        return {column: by_format.get(_format_name(name), {}) for column, name in formats.items()}

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        return self._stretches(min(self.file.size // size, MOST_SPANS))

    def glimpses(self, count: int, size: int) -> list[Span]:
        return self._stretches(min(self.file.size // size, count, MOST_SPANS))

    def _stretches(self, count: int) -> list[Span]:
        if count < 2 or self.length < count or not (self.file.local and self.file.seekable):
            return [Span()]
        return [
            Span(start, stop, start) for start, stop in pairwise(self.length * at // count for at in range(count + 1))
        ]

    def _blocks(self, span: Span, wanted: list[str], size: int) -> Iterator[Rows]:
        return numbered(self._tables(span, max(size // (CELL_BYTES * len(self.header)), 1)), span.start + 1)

    def _tables(self, span: Span, step: int) -> Iterator[pa.Table]:
        for start in count(span.start, step):
            limit = step if span.stop is None else min(step, span.stop - start)
            columns = self._read(row_offset=start, row_limit=limit)[0]
            table = pa.table([self._column(name, columns.pop(name)) for name in list(columns)], self.header)
            yield table
            if len(table) < limit or start + limit == (span.stop or self.length):
                return

    def _column(self, name: str, cells: Any) -> pa.Array:
        values = pa.array(cells, from_pandas=True)
        written = values if pa.types.is_string(values.type) else self._dates(name, values)
        if not (labels := self.labels.get(name)):
            return written
        codes = pa.array([cell_as_text(code) for code in labels], pa.string())
        found = pa.array(labels.values(), pa.string()).take(pc.index_in(_text(values), codes))
        return pc.coalesce(found, _text(written))

    def _dates(self, name: str, values: pa.Array) -> pa.Array:
        """Return the values as they are unless the column is shown as dates."""
        shown = self.formats.get(name) or ""
        formats = DATE_FORMATS[self.kind.split()[0]]
        calendar = next((calendar for pattern, calendar in formats.items() if re.match(pattern, shown)), None)
        if calendar is None:
            return values
        counts = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if isinstance(calendar, int):  # so many to the year
            months = np.floor(counts * 12 / calendar) - 12 * (1970 - 1960)
            return _cut(_as_times(months, "M"), 7 if calendar == 12 else 4)
        start, per_day = COUNTS[calendar]
        times = _as_times(counts * (86_400 / per_day) + np.datetime64(start, "s").astype(np.int64), "s")
        characters = SHOWN_CHARACTERS.get(_format_name(shown))
        return _cut(times, characters) if characters else times


def _format_name(shown: str) -> str:
    """Leave out the width, as of DATE9."""
    return shown.upper().rstrip("0123456789.")


def _as_times(counts: np.ndarray, unit: str) -> pa.Array:
    """From 1970. A count that is far past any calendar stays past it."""
    whole = np.floor(np.clip(np.nan_to_num(counts), -1e12, 1e12) + 1e-4).astype(np.int64)
    return pa.array(whole.astype(f"datetime64[{unit}]").astype("datetime64[s]"), mask=np.isnan(counts))


def _cut(times: pa.Array, characters: int) -> pa.Array:
    return pc.utf8_slice_codeunits(_text(times), 0, characters)


def _text(values: pa.Array) -> pa.Array:
    return as_text(pa.table({"values": values}))["values"].combine_chunks()
