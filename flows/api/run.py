"""The main job, as a Python function."""

from contextlib import nullcontext
from typing import Any

from linkcount.options import Options, Place, Scheduler
from linkcount.pipeline.core.errors import only_safe_errors
from linkcount.server.connect import speculate


def run(
    study: Any,
    out: Place,
    *,
    workers: int | None = None,
    memory: str | int | None = None,
    scheduler: Scheduler | None = None,
    scratch: Place | None = None,
    previous: Place | None = None,
    seed: int = 0,
    dashboard: bool = False,
    prefect: bool = True,
) -> dict[str, Any]:
    """Link, resolve, tabulate and estimate. Writes the run's folder `out`, and returns its summary.

    `study` is the path of a study file, a `Study`, the paths of the lists, or a dictionary from each list's name to
    its path, Arrow table or frame. The other arguments are the options of `linkcount run`. `scheduler` may also be a
    Dask client of your own, which is left open.
    """
    options = Options(workers, memory, scheduler, scratch, previous, seed, dashboard)
    # The server starts first, and loads on another core while this process imports the rest.
    with only_safe_errors(), speculate() if prefect else nullcontext() as server:
        from linkcount.job import open_job
        from linkcount.pipeline.core.storage import Folder
        from linkcount.pipeline.runner.publish import publish
        from linkcount.pipeline.runner.stages import STAGES

        with open_job(study, Folder.at(out), options) as job:
            if prefect:
                from linkcount.orchestration.single import run_flow

                return run_flow(job, server)
            for name in STAGES:
                job.run_stage(name)
            return publish(job)
