"""How a run takes a folder for itself, and how a run is deleted."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.system import make_private
from linkcount.pipeline.folders.lock import Lock, locked
from linkcount.pipeline.folders.named import folder_named, require_writable
from linkcount.pipeline.folders.run_folder import (
    FRAMES_FOLDER,
    FURTHER_OUTPUTS,
    LOCK,
    OUTPUTS,
    RECEIPT,
    STAGES_FOLDER,
    attempts,
    intact_receipt,
    read_summary,
    remove_attempt,
)
from linkcount.pipeline.folders.written import MANIFEST, Written, checksum, is_inside

TEMPORARY = "tmp"
READY = "ready"  # in the stages' folder: a whole set of outputs, waiting to replace the earlier one


@contextmanager
def claimed(out: Folder, scratch: Folder | None) -> Iterator[tuple[Folder, Lock]]:
    """Lock a run's folder and clear what a crash left in it. Yields the folder for temporary files, and the lock."""
    stages = folder_named("--out", out) / STAGES_FOLDER
    require_writable("--out", out)
    if not is_run_folder(out):  # refused now, it is left as it was
        Written(out).refuse_others([*OUTPUTS, *FURTHER_OUTPUTS, *([STAGES_FOLDER] if stages.names() else [])])
    if out.local and not out.names():
        make_private(out.url)
    temporary = stages / TEMPORARY
    if scratch:
        require_writable("--scratch", scratch)
        temporary = scratch / f"linkcount-{hashlib.sha256(out.url.encode()).hexdigest()[:12]}"
    with locked(stages, LOCK, f"Another run is writing to {out.url}. Wait for it, or choose another --out.") as lock:
        for leftover in {temporary, stages / TEMPORARY}:
            leftover.remove()
        for folder in attempts(out):
            if not folder.exists(RECEIPT):
                folder.remove()
        try:
            yield temporary, lock
        finally:
            temporary.remove()


def is_run_folder(folder: Folder) -> bool:
    """Whether a run has used the folder. Its hidden files may have been lost in a copy."""
    return (folder / STAGES_FOLDER).exists(LOCK) or folder.exists(MANIFEST) or bool(_summary_of_a_run(folder))


def _summary_of_a_run(folder: Folder) -> dict[str, Any] | None:
    """Another program's summary.json may speak of stages too, but it does not list its files and their format."""
    with suppress(InputError):
        summary = read_summary(folder)
        if "format" in summary and isinstance(summary.get("files"), list):
            return summary
    return None


def written_by_runs(out: Folder) -> Written:
    """A run folder's manifest. If it has none, its summary names the outputs and its stages hold their originals."""
    if written := Written.read(out):
        return written
    if not (summary := _summary_of_a_run(out)):
        return Written(out)
    frames = [f"{FRAMES_FOLDER}/{name}" for name in (out / FRAMES_FOLDER).names() if name.startswith("list-")]
    outputs = list(filter(is_inside, summary["files"]))
    written = Written(out, dict.fromkeys(["summary.json", *outputs, *frames]))
    for stage in summary["stages"].values() if out.local else ():  # a store may give a copy another tag
        originals = out / stage / "publish"
        if intact_receipt(out / stage):  # an output that is a hard link changes together with its original
            written.checksums |= {name: checksum(originals, name) for name in outputs if originals.exists(name)}
    return written


def delete_run(run: Folder) -> bool:
    """Delete what runs wrote in a folder and no one has changed. Returns whether there was any such thing."""
    if not is_run_folder(run):
        return False
    before = run.sizes()
    written = written_by_runs(run)
    # Where there is no checksum, a file is taken as unchanged if it is no newer than the summary, which came last.
    finished = run.modified("summary.json") if "summary.json" in before else None
    for name, known in written.checksums.items():
        is_old = not known and finished and all(run.modified(file) <= finished for file in run.files_of(name))
        if is_old or written.is_unchanged(name):
            run.remove(name)
    for folder in attempts(run):
        remove_attempt(folder)
    for name in (TEMPORARY, READY, LOCK):
        (run / STAGES_FOLDER).remove(name)
    if not any(map(run.exists, written.checksums)):
        run.remove(MANIFEST)
    for folder in (run / STAGES_FOLDER, run / FRAMES_FOLDER, run):
        if not folder.files_of(""):
            folder.remove()
    return run.sizes() != before
