"""The layout of a run's folder: how a run claims it, and how finished stages are found in it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.lock import Lock, locked
from linkcount.pipeline.folders.named import folder_named

STAGES_FOLDER = "stages"
LOCK = ".lock"
POINTER = "latest.json"  # in the folder above a schedule's runs
RECEIPT = "finished.json"
OUTPUTS = ("entities.parquet", "links.parquet", "table.csv", "summary.json", "study.toml", "report.html")
FURTHER_OUTPUTS = ("changes.parquet", "costliest_keys.csv")


class Receipt(BaseModel):
    """Written last into a stage's folder, to mark the stage as finished."""

    fingerprint: str
    warnings: list[str]
    sizes: dict[str, int]  # show whether a power cut or a tidy user has damaged the folder since

    @classmethod
    def read(cls, folder: Folder) -> "Receipt":
        return cls.model_validate(folder.read_json(RECEIPT))

    def write(self, folder: Folder) -> None:
        folder.write_json(RECEIPT, self.model_dump())


def find_stage(run: Folder, name: str, fingerprint: str) -> Folder | None:
    """Return the folder of a finished and undamaged stage with this fingerprint."""
    for attempt in (run / STAGES_FOLDER).names():
        if attempt.startswith(f"{name}-"):
            folder = run / STAGES_FOLDER / attempt
            try:
                receipt = Receipt.read(folder)
            except (FileNotFoundError, ValueError):
                continue
            if receipt.fingerprint == fingerprint and receipt.sizes.items() <= folder.sizes().items():
                return folder
    return None


def read_summary(run: Folder) -> dict[str, Any]:
    """Return a finished run's summary."""
    try:
        summary = run.read_json("summary.json")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        summary = None
    if not isinstance(summary, dict) or "stages" not in summary:
        if run.exists(POINTER):
            latest = f"{run.url}/{run.read_json(POINTER)['run']}"
            raise InputError(f"{run.url} holds a schedule's runs. Name one of them, such as the latest, {latest}.")
        raise InputError(f"{run.url} is not a finished run. Name the folder that holds a run's summary.json.")
    return summary


def stage_folders(run: Folder) -> dict[str, Folder]:
    """Return the folders of the stages behind a finished run's outputs."""
    folders = {name: run / path for name, path in read_summary(run)["stages"].items()}
    if not all(folder.exists(RECEIPT) for folder in folders.values()):
        raise InputError(f"The folder {STAGES_FOLDER} of {run.url} has been removed. Run the study again.")
    return folders


@contextmanager
def claimed(out: Folder, scratch: Folder | None) -> Iterator[tuple[Folder, Lock]]:
    """Lock a run's folder and clear what a crash left in it. Yields the folder for temporary files, and the lock."""
    _refuse_foreign(out)
    stages = out / STAGES_FOLDER
    if out.local and os.path.isdir(out.url) and not out.names():
        os.chmod(out.url, 0o700)
    temporary = (
        scratch / f"linkcount-{hashlib.sha256(out.url.encode()).hexdigest()[:12]}" if scratch else stages / "tmp"
    )
    with locked(stages, LOCK, f"Another run is writing to {out.url}. Wait for it, or choose another --out.") as lock:
        temporary.remove()
        for name in stages.names():
            if "-" in name and not (stages / name).exists(RECEIPT):
                stages.remove(name)
        try:
            yield temporary, lock
        finally:
            temporary.remove()


def _refuse_foreign(out: Folder) -> None:
    """A run replaces its outputs and prunes its stages, so those names must not be the user's own files."""
    stages = (folder_named("--out", out) / STAGES_FOLDER).names()
    if LOCK in stages:
        return
    with suppress(InputError):
        read_summary(out)  # a run whose stages were removed, or were copied without the hidden lock
        return
    taken = [name for name in out.names() if name in (*OUTPUTS, *FURTHER_OUTPUTS) or (name == STAGES_FOLDER and stages)]
    if taken:
        raise InputError(
            f"{out.url} holds a {taken[0]} that no run wrote, and a run would replace it. Choose another --out."
        )
