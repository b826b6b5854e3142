"""The order of the stages, and how one is run or reused.

A stage is a module with `run(work)`, and `inputs(study)`, which returns the settings that it depends on as JSON. In
its own folder it may leave `summary.json` (merged into the run's), `study.json` (its automatic choices) and `publish/`
(the files for the run's folder). It keeps no absolute path there, since a later run may copy the folder.
"""

import hashlib
import json
import time
import uuid
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from linkcount.pipeline.core.errors import InputError, PassingFault, only_safe_errors
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.version import code_version
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.carry import audit_version
from linkcount.pipeline.folders.lock import Lock
from linkcount.pipeline.folders.run_folder import RECEIPT, STAGES_FOLDER, Receipt, find_stage, remove_attempt
from linkcount.pipeline.folders.sweep import Sweeper

if TYPE_CHECKING:
    from linkcount.pipeline.core.study import Study
    from linkcount.pipeline.runner.cluster import Cluster

STAGES = {
    "prepare": "linkcount.pipeline.stages.prepare",
    "pilot": "linkcount.pipeline.stages.pilot",
    "block": "linkcount.pipeline.stages.block",
    "compare": "linkcount.pipeline.stages.compare",
    "fit": "linkcount.pipeline.stages.fit",
    "resolve": "linkcount.pipeline.stages.resolve",
    "check": "linkcount.pipeline.stages.check",
    "tabulate": "linkcount.pipeline.stages.tabulate",
    "estimate": "linkcount.pipeline.stages.estimate",
    "diagnose": "linkcount.pipeline.stages.diagnose",
    "identify": "linkcount.pipeline.stages.identify",
    "report": "linkcount.pipeline.stages.report",
}


@dataclass
class Job:
    """One run on its way through the stages."""

    study: "Study"
    out: Folder
    scratch: Folder
    cluster: "Cluster"
    lock: Lock
    sweeper: Sweeper
    seed: int = 0
    previous: Folder | None = None
    donors: list[Folder] = field(default_factory=list)  # other runs whose stages may be reused
    keeps_study: bool = False  # the study is the folder's own study.toml, which the user has edited
    folders: dict[str, Folder] = field(default_factory=dict)  # of the finished stages
    summary: dict[str, Any] = field(default_factory=lambda: {"warnings": []})
    reused: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @only_safe_errors()
    def run_stage(self, name: str) -> None:
        """Run the next stage, unless this run's folder or the previous run's holds it already."""
        start = time.perf_counter()
        stage = import_module(STAGES[name])
        inputs = stage.inputs(self.study)
        fingerprint = self._fingerprint(name, inputs)
        folder = find_stage(self.out, name, fingerprint) or self._borrow(name, fingerprint)
        if folder:
            self.reused.append(name)
        else:
            folder = self._attempt(name, stage, inputs, fingerprint)
        warnings = self.summary["warnings"] + Receipt.read(folder).warnings
        reported = folder.read_json("summary.json") if folder.exists("summary.json") else {}
        self.summary = merged(self.summary, reported) | {"warnings": list(dict.fromkeys(warnings))}
        self.folders[name] = folder
        self.seconds[name] = round(time.perf_counter() - start, 3)
        say(f"{name}: reused" if name in self.reused else f"{name}: done in {self.seconds[name]:.1f} s")

    def _attempt(self, name: str, stage: ModuleType, inputs: Any, fingerprint: str) -> Folder:
        # No two attempts share a folder, so the stray task of a killed run cannot spoil the next one.
        attempt = f"{name}-{uuid.uuid4().hex[:12]}"
        folder = self.out / STAGES_FOLDER / attempt
        work = self._work(name, folder, self.scratch / attempt)
        try:
            with self.sweeper.watching(work.scratch, folder):
                stage.run(work)
            if stage.inputs(self.study) != inputs:
                raise PassingFault(f"A file changed while the stage {name} was reading it. Run the command again.")
        except BaseException as error:
            _clear_failed(folder, named_in=str(error) if isinstance(error, InputError) else "")
            raise
        finally:
            work.scratch.remove()
        for draft in (file for file in folder.sizes() if file.endswith(".tmp")):  # left by a killed worker
            folder.remove(draft)
        Receipt(fingerprint=fingerprint, warnings=work.warnings, sizes=folder.sizes()).write(folder)
        return folder

    def _work(self, name: str, folder: Folder, scratch: Folder) -> Work:
        return Work(
            study=self.study,
            folder=folder,
            scratch=scratch,
            stages=dict(self.folders),
            map=self.cluster.map,
            workers=self.cluster.workers,
            task_bytes=self.cluster.task_bytes,
            seed=self.seed,
            summary=self.summary | {"seed": self.seed},
            previous=self.previous,
        )

    def _fingerprint(self, name: str, inputs: Any) -> str:
        # Earlier stages count by attempt and not by fingerprint: one that ran again may have cut its parts otherwise.
        earlier = [folder.name for folder in self.folders.values()]
        parts = [name, code_version(), inputs, earlier, self.seed if earlier else None]
        if name == "check":
            parts.append(audit_version(self.out))
        if name == "identify" and self.previous:
            parts.append(self.previous.read_json("summary.json").get("stages"))
        return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()

    def _borrow(self, name: str, fingerprint: str) -> Folder | None:
        """Copy a stage from another run, so that deleting that run costs this one nothing."""
        source = next(filter(None, (find_stage(run, name, fingerprint) for run in self.donors)), None)
        if not source:
            return None
        folder = self.out / STAGES_FOLDER / source.name
        remove_attempt(folder)
        folder.remove(RECEIPT)
        folder.copy_all_from(source, Receipt.read(source).sizes)
        folder.copy_from(source, RECEIPT)  # last, since it marks the stage as whole
        return folder


def _clear_failed(folder: Folder, named_in: str) -> None:
    """Remove a failed stage's files, but for those that its message sends the user to."""
    names = folder.names()
    kept = [name for name in names if f"{folder.url}/{name}" in named_in or ("." in name and name in named_in)]
    for name in set(names) - set(kept) if kept else [""]:
        folder.remove(name)


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Merge two JSON objects and the objects directly inside them, so that two stages can share a section."""
    shared = [key for key in later if isinstance(later[key], dict) and isinstance(earlier.get(key), dict)]
    return earlier | later | {key: earlier[key] | later[key] for key in shared}
