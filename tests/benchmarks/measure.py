"""What the benchmarks of whole commands share: timing a process tree, making inputs, and printing tables."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

LINKCOUNT = Path(sys.executable).with_name("linkcount")
POLL_SECONDS = 0.1
_HISTORY = tempfile.TemporaryDirectory()  # keeps these runs out of the user's Prefect history


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: int  # bytes: the greatest sum of the resident memory of a process and its descendants
    out: str
    err: str


def _resident(process):
    sizes = {}
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                sizes[member.pid] = member.memory_info().rss
    return sizes


def _environment(settings):
    return (
        {name: os.environ[name] for name in os.environ if name != "PREFECT_API_URL"}
        | {"PREFECT_HOME": _HISTORY.name}
        | settings
    )


def measure(*command, **environment):
    """Run a command to its end. If it fails, so does the benchmark."""
    command, sizes, ended = list(map(str, command)), [0], threading.Event()

    def watch():
        before = {child.pid: 0}
        while not ended.wait(POLL_SECONDS):
            now = _resident(child)
            # A process counts from its second look: just after its fork, it shows all of its parent's memory.
            sizes.append(sum(size for pid, size in now.items() if pid in before))
            before = now

    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    start = time.perf_counter()
    child = psutil.Popen(command, env=_environment(environment), **pipes)
    threading.Thread(target=watch, daemon=True).start()
    out, err = child.communicate()
    seconds = time.perf_counter() - start
    ended.set()
    if child.returncode:
        sys.exit(f"{' '.join(command)} ended with status {child.returncode}:\n{err}")
    return Measured(seconds, max(sizes), out, err)


@contextmanager
def running(*command, until, **environment):
    """Start a command that goes on. Yields the seconds until it printed `until`, and what it had printed by then."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    start, printed = time.perf_counter(), ""
    with subprocess.Popen(list(map(str, command)), env=_environment(environment), **pipes) as child:
        try:
            while until not in printed:
                printed += child.stdout.readline() or sys.exit(f"{command[1]} ended early:\n{printed}")
            threading.Thread(target=child.stdout.read, daemon=True).start()
            yield time.perf_counter() - start, printed
        finally:
            child.terminate()
            child.wait()


def make_lists(shared, data, records, seed, noise=1):
    """The folder of that output of make_lists.py, which is made only if `data` lacks it."""
    folder = data / f"lists-{records}-seed{seed}-noise{noise}"
    if not (folder / "population.json").exists():  # written last
        options = ["--records", records, "--seed", seed, "--noise", noise]
        measure(sys.executable, shared / "tools/make_lists.py", folder, *options)
    return folder


def score(shared, run, truth):
    """By score.py, which is independent of the product."""
    return json.loads(measure(sys.executable, shared / "tools/score.py", run, truth).out)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def chosen(names, words):
    """The names that hold one of the words, or all of them if there is none."""
    if unknown := [word for word in words if not any(word in name for name in names)]:
        sys.exit(f"No row's name holds {unknown[0]!r}. The rows are: {', '.join(names)}")
    return [name for name in names if not words or any(word in name for word in words)]
