"""Files of text, read in blocks of whole rows."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import IO

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.readers.base import Reader, Span
from linkcount.pipeline.records.readers.encoding import detect_encoding
from linkcount.pipeline.records.readers.files import File

MAX_ROW_BYTES = 2**24
TOP_BYTES = 2**20

Scan = tuple[int, int, int, bool, int]  # see `scan_rows`


class Lines(Reader):
    above = 0  # bytes of UTF-8 above the first record

    def __init__(self, file: File, source: Source) -> None:
        self.file = file
        self.encoding = source.encoding or detect_encoding(file)
        self.choices = {"encoding": self.encoding}
        try:
            self.codec = codecs.lookup(self.encoding).name
            ascii_based = '\n\r"a'.encode(self.codec).endswith(b'\n\r"a')
        except LookupError:
            raise InputError(f"{file}: there is no encoding {self.encoding!r}. Correct `encoding`.") from None
        self.codec = "utf-8-sig" if self.codec == "utf-8" else self.codec
        # In these a byte below 128 is always the ASCII character, so that a task can start at any line.
        self.divisible = file.seekable and ascii_based and bool(re.match(r"utf-8|cp125|iso8859|mac-", self.codec))

    def _top(self, size: int = TOP_BYTES) -> tuple[str, bool]:
        """Return the start of the file, and whether that is all of it."""
        pieces = list(islice(self._decoded(Span(), size), 3))
        self.divisible &= b"\n" in pieces[0]
        return pieces[0].decode(), not any(pieces[1:])

    def _decoded(self, span: Span, size: int) -> Iterator[bytes]:
        """Yield a stretch as UTF-8."""
        decoder = codecs.getincrementaldecoder(self.codec)()
        with self.file.open() as stream:
            position = stream.seek(span.start) if span.start else 0
            while True:
                raw = stream.read(size if span.stop is None else min(size, span.stop - position))
                try:
                    yield decoder.decode(raw, not raw).encode()
                except UnicodeError as error:
                    raise InputError(
                        f"{self.file}: byte {position + getattr(error, 'start', 0):,} is not {self.encoding} text. "
                        'Set `encoding` for this list in the study, such as "cp1252", or save the file as UTF-8.'
                    ) from None
                if not raw:
                    return
                position += len(raw)

    def _scan(self, data: bytes, quoted: bool = False) -> Scan:
        return data.count(b"\n"), data.find(b"\n") + 1, data.rfind(b"\n") + 1, False, -1

    def _tidy(self, data: bytes) -> bytes:
        return data

    def _blocks(self, span: Span, size: int, rows_above: int = 0) -> Iterator[tuple[bytes, int, int]]:
        """Yield blocks of whole rows, each with the number of its first row and its count of rows."""
        rest = b""
        skip = 0 if span.start else self.above
        size = size if span.stop else size // 2 + 1  # a stream holds its last block while it decodes the next
        row = 1 + (span.rows_before if span.start else rows_above)
        for piece in chain(self._decoded(span, size), [None]):
            if piece is not None:
                data = self._tidy(rest + piece[skip:])
                skip = max(0, skip - len(piece))
            else:  # the last row may lack its line end, or be followed by the end mark of DOS
                data = rest.rstrip(b"\x1a")
                data += b"\n" * (data[-1:] not in b"\n")
            if piece is not None and len(data) < size / 2:
                rest = data
                continue
            count, _, end, _, stray = self._scan(data)
            if stray >= 0 or len(data) - end > (0 if piece is None else MAX_ROW_BYTES):
                raise self._unclosed(row + (stray if stray >= 0 else count))
            if end:
                yield data[:end], row, count
            rest = data[end:]
            row = row + count

    def _unclosed(self, row: int) -> InputError:
        return InputError(
            f"{self.file}, row {row:,}: a quotation mark opens a cell and is not closed where the cell ends, or the "
            f"row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. Mend that row."
        )

    def spans(self, size: int, map_tasks: Mapper) -> list[Span]:
        """Scan every stretch at once, both as if it began inside quotes and as if not; then see which was so."""
        count = min(round(self.file.size / size), self.file.size // (4 * self.above + 1))
        if not self.divisible or count < 2:
            return [Span()]
        edges = [self.file.size * at // count for at in range(count + 1)]
        starts = {0: 0}
        quoted = False
        rows = 0
        for start, scans in map_tasks(self._survey, pairwise(edges), "find rows"):
            ended, first, _, ends_quoted, _ = scans[quoted]
            if ended and start:
                starts[start + (first if quoted else 0)] = rows + quoted
            quoted = ends_quoted
            rows = rows + ended
        return [Span(start, stop, starts[start]) for start, stop in pairwise([*starts, self.file.size])]

    def _survey(self, edges: tuple[int, int]) -> tuple[int, list[Scan]]:
        with self.file.errors(), self.file.open() as stream:
            start, stop = (_next_line(stream, edge) for edge in edges)
            stream.seek(start)
            data = stream.read(stop - start)
        return start, [self._scan(data), self._scan(data, True)]

    def glimpses(self, count: int, size: int) -> list[Span]:
        if not self.divisible or self.file.size <= count * size:
            return [Span()]
        with self.file.open() as stream:
            starts = [self.file.size * at // count for at in range(count)]
            return [Span(_next_line(stream, start), _next_line(stream, start + size)) for start in starts]


def _next_line(stream: IO[bytes], position: int) -> int:
    if position:
        stream.seek(position - 1)
        stream.readline()
        return stream.tell()
    return 0
