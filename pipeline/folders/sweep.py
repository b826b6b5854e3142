"""Remove temporary files, which hold personal data, even when the run is killed outright."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from linkcount.pipeline.core.system import start_apart

if TYPE_CHECKING:  # the waiting process stays small, and loads the rest only if it has to sweep
    from linkcount.pipeline.core.storage import Folder

SECONDS_FOR_STRAY_TASKS = 60  # on an existing cluster, running tasks go on writing after the run has died


@dataclass
class Sweeper:
    """A process that waits on a pipe. When the pipe closes, it removes the folders that it was last told of."""

    process: "subprocess.Popen[str]"

    @contextmanager
    def watching(self, *folders: "Folder") -> Iterator[None]:
        self._tell([folder.url for folder in folders])
        try:
            yield
        finally:
            self._tell([])

    def _tell(self, urls: list[str]) -> None:
        with suppress(OSError):  # if someone has ended it, the next run does the sweeping
            print(json.dumps(urls), file=self.process.stdin, flush=True)


@contextmanager
def open_sweeper(*, remote_tasks: bool) -> Iterator[Sweeper]:
    seconds = SECONDS_FOR_STRAY_TASKS if remote_tasks else 0
    process = start_apart(__name__, str(seconds), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield Sweeper(process)
    finally:
        process.communicate()


@contextmanager
def swept_if_killed(*folders: "Folder", remote_tasks: bool) -> Iterator[None]:
    with open_sweeper(remote_tasks=remote_tasks) as sweeper, sweeper.watching(*folders):
        yield


def _sweep(urls: list[str], seconds: int) -> None:
    from linkcount.pipeline.core.storage import Folder

    deadline = time.monotonic() + seconds
    while True:
        for url in urls:
            with suppress(OSError):  # a stray task may be writing there
                Folder(url).remove()
        if time.monotonic() >= deadline:
            return
        time.sleep(1)


if __name__ == "__main__":
    watched = []
    for line in sys.stdin:
        watched = json.loads(line)
    if watched:
        _sweep(watched, int(sys.argv[1]))
