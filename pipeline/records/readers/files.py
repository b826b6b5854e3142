"""From the path of a list to its files."""

import hashlib
import lzma
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from glob import has_magic
from typing import IO
from urllib.parse import unquote

import fsspec
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError

FORMATS = {
    **dict.fromkeys(("csv", "tsv", "tab", "psv", "txt"), "delimited"),
    **dict.fromkeys(("parquet", "pq", "parq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "workbook"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "json"),
}
CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd"}
OTHER_PROGRAMS = ("dta", "sav", "sas7bdat", "rds", "rda", "rdata", "dbf", "mdb", "accdb", "pdf", "doc", "docx", "xml")
NOTES = re.compile(r"(?i)read.?me|leeme|notes?\b|licen[cs]e|metadata|manifest|schema|codebook|datapackage|sums?\.")
HASHED_BYTES = 2**30  # a larger local file is known by its size and time


@dataclass(frozen=True)
class File:
    url: str
    size: int
    member: str | None = None  # its name within a zip archive
    sheet: str | None = None  # given after a `#` in the path
    partition: tuple[tuple[str, str], ...] = ()  # columns that its folders give, as in `year=2020/`

    def __str__(self) -> str:
        return f"{self.url} ({self.member})" if self.member else self.url

    @property
    def seekable(self) -> bool:
        return not self.member and not _endings(self.url)[1]

    def format(self) -> str:
        ending = _endings(self.member or self.url)[0]
        if ending in OTHER_PROGRAMS:
            raise InputError(f"{self}: cannot read .{ending} files. Save the list as CSV, Parquet or Excel.")
        if ending in FORMATS:
            return FORMATS[ending]
        with self.open() as stream:
            return "parquet" if stream.read(4) == b"PAR1" else "delimited"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file's bytes, decompressed."""
        files, path = fsspec.url_to_fs(self.url)
        codec = _endings(self.url)[1]
        with files.open(path, "rb", compression=None if codec == "zstd" else codec) as stream:
            if self.member:
                with zipfile.ZipFile(stream) as archive, archive.open(self.member) as member:
                    yield member
            else:
                yield pa.CompressedInputStream(stream, codec) if codec == "zstd" else stream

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
        """What changes when the file does. A small file that is delivered again unchanged keeps its identity."""
        files, path = fsspec.url_to_fs(self.url, use_listings_cache=False)
        if "://" in self.url:
            version = files.info(path).get("ETag") or files.ukey(path)
        else:
            status = os.stat(path)
            version = (
                status.st_mtime_ns
                if self.size > HASHED_BYTES
                else _digest(path, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
            )
        return [self.url, self.member, self.size, version]


_DAMAGE = ("OSError", "BadGzipFile")


@lru_cache(maxsize=10_000)
def _digest(path: str, *version: int) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def find_files(url: str) -> list[File]:
    """Return the files that a file's, folder's or glob's path names, in the order of their names."""
    whole, _, sheet = url.rpartition("#")
    if FORMATS.get(_endings(whole)[0]) == "workbook":
        return [File(file.url, file.size, sheet=sheet) for file in find_files(whole)]
    try:
        files, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise InputError(f"cannot open {url}: {error}") from None
    if files.isfile(path):
        return _members(File(url, files.size(path) or 0))
    if files.isdir(path):
        root = path.rstrip("/")
        found = files.find(path, detail=True)
        names = _tables([name[len(root) + 1 :] for name in found])
    else:
        found = files.glob(path, detail=True) if has_magic(path) else {}
        root = posixpath.dirname(posixpath.commonprefix(list(found)))
        names = [name[len(root) + 1 :] for name in found if found[name]["type"] != "directory"]
        names = sorted(name for name in names if not _hidden(name))
    if not names:
        raise InputError(f"{url}: no such file, or no CSV, Parquet, Excel or JSON file in it. Check the path.")
    prefix = files.unstrip_protocol(root) if "://" in url else root
    return [
        member
        for name in names
        for member in _members(File(f"{prefix}/{name}", files.size(f"{root}/{name}"), partition=_partition(name)))
    ]


def stem(url: str) -> str:
    """Return the name that a path gives its list."""
    whole, _, sheet = url.rpartition("#")
    if FORMATS.get(_endings(whole)[0]) == "workbook":
        return sheet
    for name in reversed(url.rstrip("/").split("/")):
        while (ending := name.rpartition(".")[2].lower()) in (*FORMATS, *CODECS, "zip", "dat") and "." in name:
            name = name[: -len(ending) - 1]
        if name := name.split("*")[0].split("?")[0].rstrip("-_. ") if has_magic(name) else name:
            return name
    return "list"


def _endings(name: str) -> tuple[str, str | None]:
    """Return a name's last ending but for that of a compression, and the codec."""
    *_, inner, last = ["", "", *posixpath.basename(name).lower().split(".")[1:]]
    return (inner, CODECS[last]) if last in CODECS else (last, None)


def _hidden(name: str) -> bool:
    return any(step.startswith((".", "_", "~$")) for step in name.split("/"))


def _tables(names: list[str]) -> list[str]:
    """Leave out what is no part of a list: markers such as _SUCCESS, lock files, and notes beside the tables."""
    tables = [name for name in names if not _hidden(name) and _endings(name)[0] in (*FORMATS, "zip")]
    notes = [name for name in tables if _endings(name)[0] in ("txt", "json") and NOTES.search(posixpath.basename(name))]
    return sorted(set(tables) - set(notes) or tables)


def _members(file: File) -> list[File]:
    if _endings(file.url)[0] != "zip":
        return [file]
    with file.errors(), file.open() as stream:
        entries = {entry.filename: entry for entry in zipfile.ZipFile(stream).infolist()}
    if not (names := _tables(list(entries))) or any(entries[name].flag_bits & 1 for name in names):
        raise InputError(f"{file} has a password, or holds no CSV, Parquet, Excel or JSON file. Unpack it first.")
    return [File(file.url, entries[name].file_size, name) for name in names]


def _partition(name: str) -> tuple[tuple[str, str], ...]:
    steps = [unquote(step).partition("=") for step in name.split("/")[:-1] if "=" in step]
    return tuple((column, "" if value == "__HIVE_DEFAULT_PARTITION__" else value) for column, _, value in steps)
