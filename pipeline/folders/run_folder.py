"""The layout of a run's folder, and how its summary and finished stages are found."""

import re
from typing import Any

from pydantic import BaseModel

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.written import LITTER

STAGES_FOLDER = "stages"
FRAMES_FOLDER = "inputs"
LOCK = ".lock"
POINTER = "latest.json"  # in the folder above a schedule's runs
RECEIPT = "finished.json"
RUN_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z")  # of a scheduled run
ATTEMPT = re.compile(r"[a-z_]+-[0-9a-f]{12}")  # the folder of one attempt at a stage
OUTPUTS = ("entities.parquet", "links.parquet", "table.csv", "summary.json", "study.toml", "report.html")
FURTHER_OUTPUTS = ("changes.parquet", "costliest_keys.csv", "draws.parquet")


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


def intact_receipt(folder: Folder) -> Receipt | None:
    """The receipt of a stage that is finished and undamaged."""
    try:
        receipt = Receipt.read(folder)
    except (FileNotFoundError, ValueError):
        return None
    return receipt if receipt.sizes.items() <= folder.sizes().items() else None


def find_stage(run: Folder, name: str, fingerprint: str) -> Folder | None:
    """Return the folder of a finished and undamaged stage with this fingerprint."""
    for folder in attempts(run):
        if folder.name.startswith(f"{name}-"):
            receipt = intact_receipt(folder)
            if receipt and receipt.fingerprint == fingerprint:
                return folder
    return None


def read_summary(run: Folder) -> dict[str, Any]:
    """Return a finished run's summary."""
    try:
        summary = run.read_json("summary.json")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        summary = None
    if not isinstance(summary, dict) or not isinstance(summary.get("stages"), dict):
        if latest := latest_run(run):
            raise InputError(f"{run.url} holds a schedule's runs. Name one of them, such as the latest, {latest.url}.")
        raise InputError(f"{run.url} is not a finished run. Name the folder that holds a run's summary.json.")
    return summary


def latest_run(series: Folder) -> Folder | None:
    """The run that a schedule's pointer names, if the folder holds such a pointer."""
    try:
        pointer = series.read_json(POINTER)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    name = pointer.get("run") if isinstance(pointer, dict) else None
    return series / name if isinstance(name, str) and RUN_NAME.fullmatch(name) else None


def stage_folders(run: Folder) -> dict[str, Folder]:
    """Return the folders of the stages behind a finished run's outputs."""
    folders = {name: run / path for name, path in read_summary(run)["stages"].items()}
    if not all(folder.exists(RECEIPT) for folder in folders.values()):
        raise InputError(f"The folder {STAGES_FOLDER} of {run.url} has been removed. Run the study again.")
    return folders


def attempts(run: Folder) -> list[Folder]:
    """The folders of all attempts at a stage, finished or not."""
    stages = run / STAGES_FOLDER
    return [stages / name for name in stages.names() if ATTEMPT.fullmatch(name)]


def remove_attempt(folder: Folder) -> None:
    """Remove a stage's folder, but for any file that was put there after the stage had finished."""
    try:
        ours = Receipt.read(folder).sizes
    except (FileNotFoundError, ValueError):
        return folder.remove()
    present = folder.sizes()
    if all(name in ours or name.endswith((RECEIPT, *LITTER)) for name in present):
        return folder.remove()
    for name in present.keys() & ours.keys():
        folder.remove(name)
    Receipt(fingerprint="", warnings=[], sizes={}).write(folder)  # or it would pass for the remains of a crash
