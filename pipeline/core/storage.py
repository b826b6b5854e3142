"""Folders on a disk or an object store, and the few kinds of file that stages keep in them."""

import io
import json
import os
import shutil
import threading
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
import numpy as np
import pyarrow as pa

from linkcount.pipeline.core import system
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.stores import REQUESTS_AT_ONCE, file_system, remove_tree

_PARSER = threading.Lock()  # NumPy parses its headers with `ast`, which two threads cannot use at once in Python 3.11


@dataclass(frozen=True)
class Folder:
    """An absolute path or a URL. Small enough to send with every task. What it creates, only its owner can read."""

    url: str

    @classmethod
    def at(cls, place: "str | os.PathLike[str] | Folder") -> "Folder":
        """The folder that a user named."""
        if isinstance(place, Folder):
            return place
        text = os.fspath(place).removeprefix("file://")
        if "://" in text and "://" not in text.rstrip("/"):
            raise InputError(f"{text} names no bucket.")
        return cls(text.rstrip("/") if "://" in text else system.full_path(text))

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[-1]

    @property
    def local(self) -> bool:
        return "://" not in self.url

    def locate(self, name: str = "") -> tuple[fsspec.AbstractFileSystem, str]:
        return file_system((self / name).url if name else self.url)

    def exists(self, name: str = "") -> bool:
        files, path = self.locate(name)
        return files.exists(path)

    def names(self) -> list[str]:
        files, path = self.locate()
        try:
            entries = [entry.rstrip("/") for entry in files.ls(path, detail=False)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted({entry.rsplit("/", 1)[-1] for entry in entries if entry != path})

    def sizes(self) -> dict[str, int]:
        """The size of every file at any depth, by its path from this folder."""
        files, path = self.locate()
        found = files.find(path, detail=True)
        inside = [name for name in sorted(found) if name != path and not name.endswith("/")]
        return {name[len(path) + 1 :]: found[name]["size"] for name in inside}

    def files_of(self, name: str) -> list[str]:
        """The name itself if it is a file, and else the files at any depth under it."""
        files, path = self.locate(name)
        if files.isfile(path):
            return [name]
        return [f"{name}/{file}".lstrip("/") for file in (self / name if name else self).sizes()]

    def modified(self, name: str) -> datetime:
        files, path = self.locate(name)
        return files.modified(path)

    def make(self) -> None:
        if self.local:
            system.make_private_folder(self.url)

    def remove(self, name: str = "") -> None:
        """Remove this folder, or one file or folder in it. A link goes, and what it points to stays."""
        url = (self / name).url if name else self.url
        if not self.local:
            return remove_tree(url)
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.isdir(url) and not os.path.islink(url):
                shutil.rmtree(url)
            else:
                os.remove(url)

    def flush(self) -> None:
        """Wait until every file here would survive a power cut. An object store has already made sure of that."""
        for name in [*self.sizes(), ""] if self.local else ():
            system.sync((self / name).url)

    def open(self, name: str) -> BinaryIO:
        files, path = self.locate(name)
        return open(path, "rb") if self.local else files.open(path, "rb")

    def open_arrow(self, name: str) -> pa.NativeFile:
        """Open a file for Arrow's readers, which then read a local one without Python's lock."""
        files, path = self.locate(name)
        return pa.OSFile(path) if self.local else pa.PythonFile(files.open(path, "rb", cache_type="none"), "r")

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """Write a file that appears whole or not at all."""
        files, path = self.locate(name)
        if not self.local:  # an upload appears only when it is closed, so it needs no rename
            with files.open(path, "wb") as upload:
                try:
                    yield upload
                except BaseException:
                    upload.closed = True
                    upload.discard()
                    raise
            return
        Folder(os.path.dirname(path)).make()
        draft = f"{path}.{uuid.uuid4().hex[:12]}.tmp"
        try:
            with open(draft, "wb", opener=system.open_private) as file:
                yield file
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def copy_from(self, source: "Folder", name: str, new_name: str | None = None, *, link: bool = True) -> None:
        """Copy one file in the cheapest way: as a hard link, inside the object store, or byte by byte."""
        source_files, origin = source.locate(name)
        files, path = self.locate(new_name or name)
        if link and self.local and source.local:
            Folder(os.path.dirname(path)).make()
            with suppress(OSError):  # another disk, or one without hard links
                return os.link(origin, path)
        if not self.local and source_files.protocol == files.protocol:
            return files.cp_file(origin, path)
        with source.open(name) as original, self.create(new_name or name) as copy:
            shutil.copyfileobj(original, copy)

    def copy_all_from(self, source: "Folder", names: Iterable[str], *, link: bool = True) -> None:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda name: self.copy_from(source, name, link=link), names))

    def move_from(self, source: "Folder", name: str) -> None:
        """Move a file or a folder within one disk or store."""
        if self.local:
            Folder(os.path.dirname((self / name).url)).make()
            os.rename((source / name).url, (self / name).url)
        else:
            self.copy_all_from(source, source.files_of(name))
            source.remove(name)

    @contextmanager
    def _parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise InputError(
                f"{self.url}/{name} is damaged. Restore it, or delete it and run the study again."
            ) from None

    def read_json(self, name: str) -> Any:
        with self.open(name) as file, self._parsing(name):
            return json.load(file)

    def write_json(self, name: str, content: Any) -> None:
        self.write_text(name, json.dumps(content, indent=1, allow_nan=False))

    def write_text(self, name: str, text: str) -> None:
        with self.create(name) as file:
            file.write(text.encode())

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self.open_arrow(name) as file:
            with self._parsing(name):
                pa.ipc.open_file(file)
            table = batch_reader(file, columns).read_all()
        return table if columns is None else table.select(columns)

    def write_table(self, name: str, table: pa.Table) -> None:
        with self.create(name) as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with self.open(name) as file:
            content = io.BytesIO(file.read())
        with _PARSER, self._parsing(name), np.load(content, allow_pickle=False) as arrays:
            return dict(arrays)

    def write_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        with self.create(name) as file:
            np.savez(file, allow_pickle=False, **arrays)


def batch_reader(file: pa.NativeFile, columns: list[str] | None) -> pa.ipc.RecordBatchFileReader:
    """Open an Arrow file so that only these columns are read."""
    reader = pa.ipc.open_file(file)
    if not columns:
        return reader
    wanted = pa.ipc.IpcReadOptions(included_fields=[reader.schema.names.index(column) for column in columns])
    return pa.ipc.open_file(file, options=wanted)
