"""One file of a list: how it is opened, and how a run knows that it is still the same."""

import hashlib
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.stores import file_system
from linkcount.pipeline.records.readers import streams
from linkcount.pipeline.records.readers.endings import UNREADABLE, endings, named_format, printable

SIGNATURES = {
    rb"PAR1": "parquet",
    rb"ARROW1": "feather",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb'\{"': "json",
    rb"<stata_dta>": "stata",
    rb"\$FL[23]": "spss",
    rb"\x00{12}\xc2\xea\x81\x60": "sas",
    rb"SQLite format 3": "sqlite",
    rb"(?s).{8}DUCK.\x00": "duckdb",
}
_DAMAGE = ("OSError", "BadGzipFile")


@dataclass(frozen=True)
class File:
    url: str
    size: int  # 0 where a web server does not say
    member: str | None = None  # its name within a zip archive
    part: str | None = None  # the sheet or table that is given after a `#` in the path
    partition: tuple[tuple[str, str], ...] = ()  # columns that its folders give, as in `year=2020/`
    ranges: bool = True  # whether its store can send a part of it
    tag: str | None = None  # what its store calls this version of it

    def __str__(self) -> str:
        return printable(f"{self.url} ({self.member})" if self.member else self.url)

    @property
    def local(self) -> bool:
        return streams.is_local(self.url)

    @property
    def seekable(self) -> bool:
        return self.ranges and not self.member and not endings(self.url)[1]

    def format(self) -> str:
        ending = endings(self.member or self.url)[0]
        if ending in UNREADABLE:
            raise InputError(
                f"{self}: cannot read .{ending} files. Save the list as CSV, Parquet or Excel; or, if this is no "
                "part of a list, move it out of the list's folder."
            )
        if (named := named_format(self.member or self.url)) and named != "database":
            return named
        with self.open() as stream:
            top = stream.read(16)
        return next((name for signature, name in SIGNATURES.items() if re.match(signature, top)), "text")

    @contextmanager
    def open(self, seekable: bool = False) -> Iterator[IO[bytes]]:
        """Open the file's bytes, decompressed. If they must be `seekable` and are not, they are copied first."""
        with ExitStack() as opened:
            if self.member:
                whole = opened.enter_context(File(self.url, 0, ranges=self.ranges)._open_archive())
                stream = opened.enter_context(whole.open(self.member))
            else:
                request = streams.SMALL_REQUEST if self.seekable else streams.LARGE_REQUEST
                stream = opened.enter_context(streams.open_stored(self.url, self.ranges, request))
            if codec := endings(self.member or self.url)[1]:
                stream = opened.enter_context(streams.decompressed(stream, codec))
            if seekable and not self.seekable:
                stream = opened.enter_context(streams.temporary_copy(stream))
            yield stream

    def open_for_arrow(self) -> AbstractContextManager[Any]:
        """Arrow reads a plain local file without Python's lock."""
        return pa.OSFile(self.url) if self.local and self.seekable else self.open(seekable=True)

    def catalogue(self) -> str | None:
        """Return the file of value labels that SAS would have saved beside this one."""
        if not self.local or self.member or endings(self.url)[0] != "sas7bdat":
            return None
        folder, name = os.path.split(self.url)
        paths = (os.path.join(folder, f"{stem}.sas7bcat") for stem in (name.partition(".")[0], "formats"))
        return next(filter(os.path.isfile, paths), None)

    @contextmanager
    def _open_archive(self) -> Iterator[zipfile.ZipFile]:
        if self.local and self.seekable:
            yield _local_archive(self.url, _stamp(os.stat(self.url)))
            return
        with self.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
            yield archive

    def entries(self) -> list[zipfile.ZipInfo]:
        """Return the files in a zip archive."""
        with self.errors(), self._open_archive() as archive:
            return [entry for entry in archive.infolist() if not entry.is_dir()]

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Report a damaged file without the library's message, which may quote a row."""
        try:
            yield
        except (pa.ArrowException, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
            # A failing disk or network sets errno or has a class of its own; decompressors and Arrow do neither.
            passing = isinstance(error, OSError) and (error.errno or type(error).__name__ not in _DAMAGE)
            if passing or isinstance(error, MemoryError):
                raise
            raise InputError(
                f"{self} is damaged, cut short or not the kind of file that its name says "
                f"({type(error).__name__}). Save or copy it again."
            ) from None

    def identity(self) -> list[object]:
        """What changes when the file does. A file that is delivered again unchanged keeps its identity."""
        return [self.url, self.member, self.size, self._version()]

    def _version(self) -> str:
        """Return the store's own tag for the content, or else a hash of it: sizes and times prove nothing."""
        if self.local:
            return "".join(_local_digest(path, _stamp(os.stat(path))) for path in (self.url, self.catalogue()) if path)
        if named_format(self.url) == "postgresql":
            raise InputError(f"{self}: only a list can be read from a database. Save this table as a file.")
        if self.tag and not self.tag.startswith("W/"):  # a weak tag may outlast a change
            return self.tag
        with streams.open_stored(self.url, self.ranges, streams.LARGE_REQUEST) as stream:
            return _digest(stream)

    def has_identity(self, stored: list[Any]) -> bool:
        """Whether this is the file that a run read."""
        *place, version = stored
        if place[1:] != [self.member, self.size]:
            return False
        if version == self._version():
            return True
        # Runs of format 1 knew a file of over 1 GB by its time, and one without a tag by fsspec's key.
        if self.local:
            return version == os.stat(self.url).st_mtime_ns
        store, path = file_system(self.url)
        return version == store.ukey(path)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """What any write to a local file changes, and so the key under which a process may remember it."""
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


@lru_cache(maxsize=100_000)
def _local_digest(path: str, stamp: tuple[int, ...]) -> str:
    with open(path, "rb") as stream:
        return _digest(stream)


def _digest(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := stream.read(streams.LARGE_REQUEST):
        digest.update(block)
    return digest.hexdigest()


@lru_cache(maxsize=1)
def _local_archive(path: str, stamp: tuple[int, ...]) -> zipfile.ZipFile:
    """Keep an archive's index, or thousands of small files in it would each have it read again."""
    return zipfile.ZipFile(streams.unheld(path))
