"""The main job, as a Python function."""

import os
from typing import Any

from flows.options import Options

Place = str | os.PathLike[str]


def run(
    study: Any,
    out: Place,
    *,
    workers: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    scratch: Place | None = None,
    previous: Place | None = None,
    seed: int = 0,
    dashboard: bool = False,
    prefect: bool = True,
) -> dict[str, Any]:
    """Link, resolve, tabulate and estimate. Writes the run's folder `out`, and returns its summary.

    `study` is the path of a study file, a `Study`, the paths of the lists, or a dictionary from each list's name to
    its path, Arrow table or frame. The other arguments are the options of `linkcount run`.
    """
    scratch, previous = (os.fspath(place) if place else None for place in (scratch, previous))
    options = Options(workers, memory, scheduler, scratch, previous, seed, dashboard)
    return _run_plain(study, out, options)


def _run_plain(study: Any, out: Place, options: Options) -> dict[str, Any]:
    from flows.job import open_job
    from pipeline.errors import only_safe_errors
    from pipeline.publish import publish
    from pipeline.stages import STAGES
    from pipeline.storage import Folder

    with only_safe_errors(), open_job(study, Folder.at(out), options) as job:
        for name in STAGES:
            job.run_stage(name)
        return publish(job)
