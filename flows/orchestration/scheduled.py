"""The flow that `serve` and work pools run: the next run of a series."""

import time
from dataclasses import replace
from typing import Any
from uuid import UUID

from prefect import flow, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, Crashed, Failed

from linkcount.job import open_job
from linkcount.options import Options, has_dashboard
from linkcount.orchestration.stage_tasks import run_stages
from linkcount.outcome import describe
from linkcount.pipeline.core.errors import BusyError, LinkcountError, PassingFault, only_safe_errors
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.series import Series
from linkcount.startup import tune_memory

SECONDS_BEFORE_RETRIES = (20, 120)


@flow(name="linkcount", persist_result=False, retries=0)
def scheduled_run(
    files: list[str],
    out: str,
    workers: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    scratch: str | None = None,
    seed: int = 0,
    keep: int | None = None,
) -> Any:
    """Run a study into a new folder under `out`, keeping the entity ids of the latest good run there."""
    tune_memory()  # Prefect starts a process for each run
    options = Options(workers, memory, scheduler, scratch, seed=seed, dashboard=has_dashboard())
    # The flow returns its failures, since Prefect pickles a raised one to disk.
    for delay in (*SECONDS_BEFORE_RETRIES, None):
        try:
            return Completed(message=_next_run(files, Series(Folder.at(out)), options, keep))
        except BusyError as error:
            return Cancelled(message=str(error))
        except LinkcountError as error:
            if delay is None or not isinstance(error, PassingFault):
                return Failed(message=str(error))
            # A stage's own retries keep its connection to the cluster, and that may be what broke.
            get_run_logger().warning("%s Starting again in %d s, from the finished stages.", error, delay)
            time.sleep(delay)


@only_safe_errors()
def _next_run(files: list[str], series: Series, options: Options, keep: int | None) -> str:
    logger = get_run_logger()
    with series.turn() as turn:
        if deployment.id:
            mark_stale_runs(deployment.id, but=flow_run.id)
        series.sweep(Folder.at(options.scratch) if options.scratch else None)
        latest = series.latest()
        failed = series.failed_since_latest()
        out = series.new_run()
        with open_job(files, out, replace(options, previous=latest.url if latest else None)) as job:
            job.donors += failed
            summary = run_stages(job)
        turn.confirm()
        series.point_to(out)
        logger.info("%s", describe(summary, out.url))
        if keep and (deleted := series.prune(keep)):
            logger.info("Deleted old runs, as --keep asks: %s.", ", ".join(deleted))
    return f"The results are in {out.url}."


def mark_stale_runs(deployment_id: UUID | str, but: str | None = None) -> list[str]:
    """For the holder of the series' lock: any other run that Prefect shows as going has died. Returns their names."""
    going = {
        "deployment_id": {"any_": [deployment_id]},
        "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
    }
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(going))
        stale = [run for run in runs if str(run.id) != but]
        for run in stale:
            client.set_flow_run_state(run.id, Crashed(message="Its process is gone."), force=True)
    return [run.name for run in stale]
