"""The bytes of a file, wherever it is kept and however it is packed."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from linkcount.pipeline.core.stores import file_system
from linkcount.pipeline.records.readers.endings import is_web

SMALL_REQUEST = 2**16  # bytes; a read fetches no more than it asks for, or this much
LARGE_REQUEST = 2**20  # for a decompressor, which asks for little at a time
COPIED_IN_MEMORY = 2**25
_DECOMPRESSORS: dict[str, Any] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda stream: io.BufferedReader(_Raw(pa.CompressedInputStream(stream, "zstd"))),
}


def is_local(url: str) -> bool:
    return "://" not in url


def serves_ranges(url: str) -> bool:
    """Whether a web server will send a part of a file."""
    store, path = file_system(url)
    with store.open(path, "rb", block_size=0, headers={"Range": "bytes=0-0"}) as answer:
        return len(io.BufferedReader(_Raw(answer)).read(2)) == 1


@contextmanager
def open_stored(url: str, ranges: bool, request_bytes: int) -> Iterator[IO[bytes]]:
    """Open a file as it is stored, without fsspec's read-ahead of up to 50 MB for each opening."""
    if is_local(url):
        with open(url, "rb") as stream:
            yield stream
        return
    store, path = file_system(url)
    options = {"block_size": 0} if is_web(url) and not ranges else {"cache_type": "none"}
    with store.open(path, "rb", **options) as remote:
        yield io.BufferedReader(_Raw(remote, ranges), request_bytes)


def decompressed(stream: IO[bytes], codec: str) -> IO[bytes]:
    return _DECOMPRESSORS[codec](stream)


@contextmanager
def temporary_copy(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Make a stream seekable. A large copy goes to a file without a name, which ends with the process."""
    with tempfile.SpooledTemporaryFile(COPIED_IN_MEMORY) as copy:
        shutil.copyfileobj(stream, copy, LARGE_REQUEST)
        copy.seek(0)
        yield copy


def unheld(path: str) -> IO[bytes]:
    """Return a local file that is open only during each read, so that it can be kept without being locked."""
    return io.BufferedReader(_Raw(_Reopened(path), can_seek=True), SMALL_REQUEST)


class _Reopened:
    def __init__(self, path: str) -> None:
        self.path = path
        self.position = 0

    def read(self, size: int) -> bytes:
        with open(self.path, "rb", buffering=0) as file:
            file.seek(self.position)
            data = file.read(size)
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> None:
        position = offset + (0, self.position, os.path.getsize(self.path))[whence]
        if position < 0:
            raise OSError
        self.position = position

    def tell(self) -> int:
        return self.position


class _Raw(io.RawIOBase):
    """Lets Python's own buffer stand before another library's file, so that a read is never cut short."""

    def __init__(self, inner: Any, can_seek: bool = False) -> None:
        self.inner = inner
        self.can_seek = can_seek

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.can_seek

    def readinto(self, buffer: Any) -> int:
        data = self.inner.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self.can_seek:
            self.inner.seek(offset, whence)
        return self.inner.tell()
