"""Folders on a disk or an object store, and the few kinds of file that stages keep in them."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import fsspec
import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Folder:
    """An absolute path or a URL. Small enough to send with every task."""

    url: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url}/{name}")

    def _locate(self, name: str = "") -> tuple[fsspec.AbstractFileSystem, str]:
        return fsspec.url_to_fs(f"{self.url}/{name}" if name else self.url)

    def exists(self, name: str = "") -> bool:
        files, path = self._locate(name)
        return files.exists(path)

    def names(self) -> list[str]:
        files, path = self._locate()
        return sorted(entry.rsplit("/", 1)[-1] for entry in files.ls(path, detail=False)) if self.exists() else []

    def remove(self) -> None:
        files, path = self._locate()
        if files.exists(path):
            files.rm(path, recursive=True)

    def open(self, name: str) -> BinaryIO:
        files, path = self._locate(name)
        return files.open(path, "rb")

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """Write a file that appears whole or not at all."""
        files, path = self._locate(name)
        files.makedirs(path.rsplit("/", 1)[0], exist_ok=True)
        draft = f"{path}.{uuid.uuid4().hex}.tmp"
        with files.open(draft, "wb") as file:
            yield file
        files.mv(draft, path)

    def read_json(self, name: str) -> Any:
        with self.open(name) as file:
            return json.load(file)

    def write_json(self, name: str, content: Any) -> None:
        with self.create(name) as file:
            file.write(json.dumps(content, indent=1, allow_nan=False).encode())

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self.open(name) as file:
            table = pa.ipc.open_file(file).read_all()
        return table if columns is None else table.select(columns)

    def write_table(self, name: str, table: pa.Table) -> None:
        with self.create(name) as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with self.open(name) as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)

    def write_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        with self.create(name) as file:
            np.savez(file, allow_pickle=False, **arrays)
