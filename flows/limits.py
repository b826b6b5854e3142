"""The commands of `linkcount limits`, as Python functions of the same names."""

import os
import tempfile
from collections.abc import Sequence
from typing import Any

from linkcount.options import Place, Scheduler
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.runner.cluster import open_cluster
from linkcount.pipeline.runner.reach import check_reach
from linkcount.pipeline.theory import arguments
from linkcount.pipeline.theory.answers import bayes, derangements, dimensions, gaussian, likelihood, population

__all__ = ["bayes", "derangements", "dimensions", "gaussian", "likelihood", "names", "population"]


def names(
    records: Any,
    fields: Sequence[str],
    *,
    tolerance: float = 0.01,
    workers: int | None = None,
    memory: str | int | None = None,
    scheduler: Scheduler | None = None,
    scratch: Place | None = None,
) -> dict[str, float]:
    """How well could people be told apart by these columns alone? `records` is a path, an Arrow table or a frame."""
    from linkcount.pipeline.core.study import make_study
    from linkcount.pipeline.core.work import Work
    from linkcount.pipeline.records.frames import save_frames
    from linkcount.pipeline.theory.counting import count_namesakes

    arguments.positive(tolerance=tolerance)
    if not fields:
        raise InputError("Name at least one column with --fields.")
    if scheduler and not scratch:
        raise InputError("With --scheduler, give a --scratch folder that the workers can reach.")
    temporary = Folder.at(scratch or tempfile.gettempdir()) / f"linkcount-{os.urandom(8).hex()}"
    try:
        path = save_frames({"records": records}, temporary / "inputs")["records"]
        study = make_study({"lists": {"records": {"path": path}}, "fields": dict.fromkeys(fields, "category")})
        with open_cluster(workers, memory, scheduler) as cluster:
            if scheduler:
                check_reach(cluster, [temporary], [path])
            folders = temporary / "prepared", temporary / "scratch"
            work = Work(study, *folders, {}, cluster.map, cluster.workers, cluster.task_bytes)
            return count_namesakes(work).summary(tolerance)
    finally:
        temporary.remove()
