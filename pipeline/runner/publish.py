"""Put a finished job's outputs in the run's folder, with `summary.json` last."""

from typing import Any

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.folders.claim import READY, written_by_runs
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER, Receipt, attempts, remove_attempt
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.study_file import study_toml
from linkcount.pipeline.runner.stages import Job, merged

FORMAT = 1
LEADING_KEYS = ("format", "records", "entities", "pairs_compared", "linkage", "population", "warnings")


def publish(job: Job) -> dict[str, Any]:
    """Gather the outputs beside the earlier result, and only then replace it. Returns the summary."""
    ready = job.out / STAGES_FOLDER / READY
    job.lock.confirm()
    ready.remove()
    outputs = _outputs(job.folders)
    for name, (stage, files) in outputs.items():
        link = name.endswith(".parquet")  # a user may edit a small file in place, which must not reach the saved stage
        if len(files) > 1:
            ready.copy_all_from(stage / "publish", files, link=link)
        else:
            ready.copy_from(stage / "publish", files[0], name, link=link)
    prepared = Prepared.read(job.folders["prepare"])
    if not job.keeps_study:
        remarks = {"": [f"To repeat this run, add --seed {job.seed}."]} if job.seed else None
        ready.write_text("study.toml", study_toml(_study_as_run(job), prepared, remarks))
    summary = (
        dict.fromkeys(LEADING_KEYS)
        | {"records": prepared.records}
        | job.summary
        | {
            "format": FORMAT,
            "reused": job.reused,
            "seconds": job.seconds,
            "seed": job.seed,
            "files": sorted([*outputs, "study.toml"]),
            "stages": {name: folder.url.removeprefix(f"{job.out.url}/") for name, folder in job.folders.items()},
        }
    )
    ready.write_json("summary.json", summary)
    if job.out.exists("summary.json"):
        ready.flush()  # or a power cut could take both the earlier result and this one
    replace_outputs(job.out)
    for folder in set(attempts(job.out)) - set(job.folders.values()):
        remove_attempt(folder)
    return summary


def replace_outputs(out: Folder) -> None:
    """Move a whole waiting set of outputs into place. If a crash interrupts this, the next run completes it."""
    ready = out / STAGES_FOLDER / READY
    if ready.exists("summary.json"):
        written = written_by_runs(out)
        files = ready.read_json("summary.json")["files"]
        waiting = [name for name in ready.names() if name in files]
        outdated = [name for name in written.checksums if "/" not in name and name not in (*files, "summary.json")]
        with written.replacing(["summary.json", *outdated, *waiting]):
            for name in (*waiting, "summary.json"):
                if out.local:
                    out.move_from(ready, name)
                else:  # a store has no rename, and half of a move could not be resumed
                    out.copy_all_from(ready, ready.files_of(name))
        ready.remove("summary.json")
    ready.remove()


def _outputs(stages: dict[str, Folder]) -> dict[str, tuple[Folder, list[str]]]:
    """For each published name, the last stage that offers it, and its files there."""
    outputs: dict[str, tuple[Folder, list[str]]] = {}
    for stage in stages.values():
        offered: dict[str, list[str]] = {}
        for file in Receipt.read(stage).sizes:
            if file.startswith("publish/"):
                offered.setdefault(file.split("/")[1], []).append(file.removeprefix("publish/"))
        outputs |= {name: (stage, files) for name, files in offered.items()}
    return outputs


def _study_as_run(job: Job) -> Study:
    settings = job.study.model_dump()
    for stage in job.folders.values():
        if stage.exists("study.json"):
            settings = merged(settings, stage.read_json("study.json"))
    return Study.model_validate(settings | {"notes": job.study.notes})
