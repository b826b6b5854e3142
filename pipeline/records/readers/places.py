"""Look for files on a disk or in a store. Names within a folder have `/` between their steps, on every system."""

import glob
import os
import stat
from itertools import takewhile
from typing import Any

from linkcount.pipeline.core.stores import file_system
from linkcount.pipeline.core.system import full_path


class Disk:
    """Local paths go by Python's own rules, which follow links and know Windows."""

    is_file = staticmethod(os.path.isfile)
    is_folder = staticmethod(os.path.isdir)
    exists = staticmethod(os.path.exists)

    def size(self, path: str) -> int:
        """Return -1 for a broken link, a pipe, or a file that has gone since it was listed."""
        try:
            status = os.stat(path)
        except FileNotFoundError:
            return -1
        return status.st_size if stat.S_ISREG(status.st_mode) else -1

    def tag(self, path: str) -> None:
        return None

    def join(self, folder: str, name: str) -> str:
        return full_path(os.path.join(folder, name))

    def split(self, pattern: str) -> tuple[str, str]:
        """Return the deepest folder that is there as it is written, brackets and all, and the rest."""
        folder = os.path.dirname(pattern)
        while not os.path.isdir(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return folder, pattern[len(folder) :].lstrip("/" + os.sep)

    def matches(self, folder: str, pattern: str) -> dict[str, int | None]:
        names = glob.glob(pattern, root_dir=folder or None, recursive=True)
        paths = {name.replace(os.sep, "/").rstrip("/"): self.join(folder, name) for name in names}
        return {name: None if os.path.isdir(path) else self.size(path) for name, path in paths.items()}

    def contents(self, folder: str, above: tuple[str, ...] = ()) -> dict[str, int]:
        real = os.path.realpath(folder)
        sizes: dict[str, int] = {}
        for name in os.listdir(folder) if real not in above else ():  # a link may lead back up
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                sizes |= {f"{name}/{inner}": size for inner, size in self.contents(path, (*above, real)).items()}
            else:
                sizes[name] = self.size(path)
        return sizes


class Store:
    """Each file's URL is made from the one that was given, since fsspec's own names lack the host."""

    def __init__(self, url: str) -> None:
        self.store = file_system(url)[0]
        self.facts: dict[str, dict[str, Any]] = {}  # by URL, so that a listing spares a request for each file

    def is_file(self, url: str) -> bool:
        return self.store.isfile(file_system(url)[1])

    def is_folder(self, url: str) -> bool:
        return self.store.isdir(file_system(url)[1])

    def exists(self, url: str) -> bool:
        return self.store.exists(file_system(url)[1])

    def size(self, url: str) -> int:
        if self.facts.get(url, {}).get("size") is None:
            self.facts[url] = self.store.info(file_system(url)[1])
        return int(self.facts[url]["size"] or 0)

    def tag(self, url: str) -> str | None:
        return self.facts[url].get("ETag") or self.facts[url].get("etag")

    def join(self, folder: str, name: str) -> str:
        return f"{folder.rstrip('/')}/{name}"

    def split(self, pattern: str) -> tuple[str, str]:
        steps = pattern.split("/")
        plain = [*steps[:3], *takewhile(lambda step: not glob.has_magic(step), steps[3:-1])]
        return "/".join(plain), "/".join(steps[len(plain) :])

    def matches(self, folder: str, pattern: str) -> dict[str, int | None]:
        root = file_system(folder)[1].rstrip("/")
        found = self.store.glob(f"{root}/{pattern}", detail=True)
        names = {path[len(root) :].strip("/"): facts for path, facts in found.items()}
        return {name: self._size(folder, name, facts) for name, facts in names.items() if name}

    def contents(self, folder: str) -> dict[str, int]:
        root = file_system(folder)[1].rstrip("/")
        found = self.store.find(root or "/", detail=True)
        names = {path[len(root) :].lstrip("/"): facts for path, facts in found.items() if not path.endswith("/")}
        return {name: self._size(folder, name, facts) or 0 for name, facts in names.items() if name}

    def _size(self, folder: str, name: str, facts: dict[str, Any]) -> int | None:
        if facts["type"] == "directory":
            return None
        url = self.join(folder, name)
        self.facts[url] = facts
        return self.size(url)
