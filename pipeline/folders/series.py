"""A folder of scheduled runs: one sub-folder for each, and a pointer to the latest good one."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.claim import claimed, delete_run, is_run_folder
from linkcount.pipeline.folders.lock import Lock, locked
from linkcount.pipeline.folders.named import require_writable
from linkcount.pipeline.folders.run_folder import POINTER, RUN_NAME, latest_run


@dataclass(frozen=True)
class Series:
    folder: Folder

    def turn(self) -> AbstractContextManager[Lock]:
        """The lock that a run holds from start to end, so that runs never overlap."""
        require_writable("--out", self.folder)
        self.latest()  # which refuses a file of the user's in the pointer's place
        return locked(self.folder, ".lock", f"An earlier run in {self.folder.url} is still going.")

    def latest(self) -> Folder | None:
        latest = latest_run(self.folder)
        if not latest and self.folder.exists(POINTER):
            raise InputError(
                f"{self.folder.url} holds a {POINTER} that no schedule wrote. Move it, or choose another --out."
            )
        return latest

    def new_run(self) -> Folder:
        while self.folder.exists(name := time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime())):
            time.sleep(0.2)
        return self.folder / name

    def failed_since_latest(self) -> list[Folder]:
        """The runs whose finished stages the next one may resume from, newest first."""
        latest = self.latest()
        return [run for run in self._runs() if not latest or run.url > latest.url][::-1]

    def sweep(self, scratch: Folder | None) -> None:
        """Remove the temporary files that a power cut left."""
        for run in self.failed_since_latest()[:1]:  # each run has swept the one before it
            with claimed(run, scratch):
                pass

    def point_to(self, run: Folder) -> None:
        run.flush()
        self.folder.write_json(POINTER, {"run": run.name})
        link = (self.folder / "latest").url
        is_ours = os.path.islink(link) and RUN_NAME.fullmatch(os.readlink(link))
        if self.folder.local and (is_ours or not os.path.lexists(link)):
            draft = (self.folder / f".{run.name}").url
            with suppress(OSError):  # a convenience, which Windows and some network disks may not give
                os.symlink(run.name, draft, target_is_directory=True)
                if is_ours and os.name == "nt":  # where a link to a folder cannot be replaced
                    os.remove(link)
                os.replace(draft, link)

    def prune(self, keep: int) -> list[str]:
        """Delete the runs older than the newest `keep` good ones, but for the user's files. Returns their names."""
        runs = list(self._runs())
        latest = self.latest()
        kept = [run for run in runs if run.exists("summary.json")][-keep:]
        doomed = [run for run in runs if kept and run.url < kept[0].url and run != latest]
        return [run.name for run in doomed if delete_run(run)]

    def _runs(self) -> Iterator[Folder]:
        return filter(is_run_folder, (self.folder / name for name in self.folder.names() if RUN_NAME.fullmatch(name)))
