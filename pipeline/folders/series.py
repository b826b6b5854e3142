"""A folder of scheduled runs: one sub-folder for each, and a pointer to the latest good one."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.lock import Lock, locked
from linkcount.pipeline.folders.run_folder import POINTER, claimed

RUN_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z")


@dataclass(frozen=True)
class Series:
    folder: Folder

    def turn(self) -> AbstractContextManager[Lock]:
        """The lock that a run holds from start to end, so that runs never overlap."""
        return locked(self.folder, ".lock", f"An earlier run in {self.folder.url} is still going.")

    def latest(self) -> Folder | None:
        return self.folder / self.folder.read_json(POINTER)["run"] if self.folder.exists(POINTER) else None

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
        if self.folder.local:
            with suppress(OSError):  # a convenience, which some network disks cannot give
                os.symlink(run.name, f"{self.folder.url}/.{run.name}")
                os.replace(f"{self.folder.url}/.{run.name}", f"{self.folder.url}/latest")

    def prune(self, keep: int) -> list[str]:
        """Delete every run that is older than the newest `keep` good ones. Returns their names."""
        runs = list(self._runs())
        latest = self.latest()
        kept = [run for run in runs if run.exists("summary.json")][-keep:]
        doomed = [run for run in runs if kept and run.url < kept[0].url and run != latest]
        for run in doomed:
            run.remove()
        return [run.name for run in doomed]

    def _runs(self) -> Iterator[Folder]:
        return (self.folder / name for name in self.folder.names() if RUN_NAME.fullmatch(name))
