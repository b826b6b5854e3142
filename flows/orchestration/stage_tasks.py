"""The body of every flow: one Prefect task for each stage, with Dask tasks inside it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from linkcount.orchestration.monitor import Monitor, monitoring
from linkcount.pipeline.core.errors import PassingFault
from linkcount.pipeline.runner.publish import publish
from linkcount.pipeline.runner.stages import STAGES, Job

SECONDS_BEFORE_RETRIES = [2.0, 20.0]


def run_stages(job: Job) -> dict[str, Any]:
    """Inside a flow, run every stage and publish the result. Returns the summary."""
    logger = get_run_logger()
    logger.info("Writing to %s, with %d Dask threads.", job.out.url, job.cluster.workers)
    with monitoring(job) as monitor, off_the_console("prefect.task_runs"):
        for name in STAGES:
            _run_as_task(job, name, monitor)
        return publish(job)


@contextmanager
def off_the_console(name: str) -> Iterator[None]:
    """The stages print their own progress and errors; Prefect's account of them goes to the UI alone."""
    logger = logging.getLogger(name)
    propagate = logger.propagate
    logger.propagate = False
    try:
        yield
    finally:
        logger.propagate = propagate


def _run_as_task(job: Job, name: str, monitor: Monitor) -> None:
    # The job is no argument and nothing is returned, so that Prefect has nothing to inspect or keep.
    @task(
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(SECONDS_BEFORE_RETRIES),
        retry_delay_seconds=SECONDS_BEFORE_RETRIES,
        retry_condition_fn=_may_pass,
    )
    def stage() -> None:
        with monitor.stage(name):
            job.run_stage(name)

    stage()


def _may_pass(task: Any, run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, PassingFault)
