"""Which files in a folder we wrote, and whether they have changed since. No other file is replaced or deleted."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.stores import REQUESTS_AT_ONCE

MANIFEST = ".checksums.json"  # a run's
LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")  # left in any folder that a file browser has shown


@dataclass
class Written:
    """A folder's manifest: the checksum of each file or folder of files that we wrote there.

    A checksum of None means that we wrote the file but cannot tell whether it has changed. Such a file is set aside
    when it is in the way, and never deleted.
    """

    folder: Folder
    checksums: dict[str, str | None] = field(default_factory=dict)
    manifest: str = MANIFEST

    @classmethod
    def read(cls, folder: Folder, manifest: str = MANIFEST) -> "Written | None":
        try:
            checksums = TypeAdapter(dict[str, str | None]).validate_python(folder.read_json(manifest))
        except (FileNotFoundError, ValueError):
            return None
        # A run may be copied between a disk and a store, whose checksums cannot be compared.
        kind = _kind_of_checksum(folder)
        comparable = {name: value if (value or "").startswith(kind) else None for name, value in checksums.items()}
        return cls(folder, {name: value for name, value in comparable.items() if is_inside(name)}, manifest)

    def save(self) -> None:
        self.folder.write_json(self.manifest, self.checksums)

    def is_unchanged(self, name: str) -> bool:
        return bool(self.checksums.get(name)) and self.checksums[name] == checksum(self.folder, name)

    def refuse_others(self, names: Iterable[str]) -> None:
        """Raise InputError if writing these names would destroy something of the user's."""
        for name in filter(self.folder.exists, names):
            if name not in self.checksums:
                raise InputError(
                    f"{self.folder.url} holds a {name} that no run wrote, and a run would replace it. "
                    "Move it, or choose another --out."
                )
            if self.checksums[name] and not self.is_unchanged(name):
                raise InputError(
                    f"{self.folder.url}/{name} has been changed since a run wrote it, and this run would replace it. "
                    "Move or delete it, or choose another --out."
                )

    @contextmanager
    def replacing(self, names: list[str]) -> Iterator[None]:
        """Clear these names in their order, let the caller write any of them, and note what it wrote."""
        self.refuse_others(names)
        doubtful = [name for name in names if not self.checksums.get(name) and self.folder.exists(name)]
        self._set_aside(doubtful)
        self.checksums |= dict.fromkeys(names)  # what a crash leaves behind is then known to be ours
        self.save()
        for name in names:
            self.folder.remove(name)
        try:
            yield
        finally:
            for name in names:
                del self.checksums[name]
            self.checksums |= {name: checksum(self.folder, name) for name in names if self.folder.exists(name)}
            self.save()

    def _set_aside(self, names: list[str]) -> None:
        if not names:
            return
        while self.folder.exists(aside := time.strftime("replaced-%Y-%m-%dT%H%M%SZ", time.gmtime())):
            time.sleep(0.2)
        for name in names:
            (self.folder / aside).move_from(self.folder, name)
        say(f"Moved {', '.join(names)} to {self.folder.url}/{aside}, in case you had changed them.")


def manifest_of(command: str) -> str:
    return f".{command}.checksums"


def own_files(folder: Folder, command: str, names: list[str]) -> AbstractContextManager[None]:
    """Let a command other than `run` write these files, in the place of none but its own from an earlier call."""
    manifest = manifest_of(command)
    written = Written.read(folder, manifest) or Written(folder, {}, manifest)
    return written.replacing(names)


def checksum(folder: Folder, name: str) -> str:
    """Of a file, or of the files in a folder. A store's own tags for its files spare a download."""
    files = [file for file in folder.files_of(name) if not file.endswith(LITTER)]

    def of_file(file: str) -> str:
        if not folder.local:
            store, path = folder.locate(file)
            facts = store.info(path)
            return facts.get("ETag") or facts.get("etag") or store.ukey(path)
        with open(f"{folder.url}/{file}", "rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()

    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return _kind_of_checksum(folder) + hashlib.sha256(" ".join(pool.map(of_file, files)).encode()).hexdigest()


def is_inside(name: str) -> bool:
    """Whether a name that was read from a file stays within its folder."""
    return not {"", ".", ".."} & set(name.replace("\\", "/").split("/"))


def _kind_of_checksum(folder: Folder) -> str:
    return "sha256:" if folder.local else "etag:"
