"""Remove temporary files, which hold personal data, even when the run is killed outright."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from linkcount.pipeline.core.storage import Folder

SECONDS_FOR_STRAY_TASKS = 60  # on an existing cluster, running tasks go on writing after the run has died


@contextmanager
def swept_if_killed(*folders: Folder, remote_tasks: bool) -> Iterator[None]:
    """Keep a shell waiting on a pipe. If the pipe closes without a word, this process has died, and it sweeps."""
    sweep = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        str(SECONDS_FOR_STRAY_TASKS * remote_tasks),
        *(folder.url for folder in folders),
    ]
    sentry = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r word || exec "$@"', "sh", *sweep],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # outlives a signal to the whole process group
    )
    try:
        yield
    finally:
        sentry.communicate(b"alive\n")


if __name__ == "__main__":
    for _ in range(1 + int(sys.argv[1])):
        for url in sys.argv[2:]:
            Folder(url).remove()
        time.sleep(min(1, int(sys.argv[1])))
