"""The artifacts of each stage."""

from dataclasses import dataclass
from typing import Any

from pipeline.stages import Job


@dataclass
class Artifact:
    key: str | None
    type: str
    data: Any
    description: str


def cluster_artifact(job: Job) -> Artifact:
    address = job.cluster.dashboard
    link = f"[{address}]({address})" if address else "none; `--dashboard` starts one"
    size = f"{job.cluster.workers} threads, with {job.cluster.task_bytes // 10**6:,} MB for each task."
    text = f"{size}\n\nDashboard: {link}"
    return Artifact("dask-cluster", "markdown", text, "The Dask cluster")


def artifacts_of(stage: str, job: Job) -> list[Artifact]:
    return []
