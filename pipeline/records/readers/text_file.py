"""A file of text, as UTF-8 whatever its encoding."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.readers.encoding import detect_encoding
from linkcount.pipeline.records.readers.list_file import File

TOP_BYTES = 2**20


class Top(NamedTuple):
    content: str
    whole: bool  # whether that is all of the file


@dataclass(frozen=True)
class TextFile:
    file: File
    encoding: str
    guessed: bool  # whether the file is judged by its start, so that it is fetched only once

    def top(self, size: int, raw: bytes | None = None) -> Top:
        """Return the start of the file. `raw` is its first bytes, if `size` and one more have been read already."""
        raw = _first_bytes(self.file, size) if raw is None else raw
        whole = len(raw) <= size
        return Top(self._decode(self._decoder(), raw, whole, 0), whole)

    def decoded(self, start: int, stop: int | None, size: int) -> Iterator[bytes]:
        """Yield a stretch as UTF-8, about `size` bytes at a time."""
        decoder = self._decoder()
        with self.file.open() as stream:
            position = stream.seek(start) if start else 0
            while True:
                raw = stream.read(size if stop is None else min(size, stop - position))
                yield self._decode(decoder, raw, not raw, position).encode()
                if not raw:
                    return
                position += len(raw)

    def _decoder(self) -> codecs.IncrementalDecoder:
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        return codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else self.encoding)()

    def _decode(self, decoder: codecs.IncrementalDecoder, raw: bytes, final: bool, position: int) -> str:
        try:
            return decoder.decode(raw, final)
        except UnicodeError as error:
            raise InputError(
                f"{self.file}: byte {position + getattr(error, 'start', 0):,} is not {self.encoding} text. "
                'Set `encoding` for this list in the study, such as "cp1252", or save the file as UTF-8.'
            ) from None


def open_text(file: File, encoding: str | None, guess: bool) -> tuple[TextFile, Top]:
    raw = _first_bytes(file, TOP_BYTES)
    guessed = guess and not file.local
    encoding = encoding or detect_encoding(file, raw, len(raw) <= TOP_BYTES, guessed)
    try:
        "a".encode(encoding)
    except LookupError:
        raise InputError(f"{file}: there is no encoding {encoding!r}. Correct `encoding`.") from None
    text = TextFile(file, encoding, guessed)
    return text, text.top(TOP_BYTES, raw)


def _first_bytes(file: File, size: int) -> bytes:
    with file.open() as stream:
        return stream.read(size + 1)
