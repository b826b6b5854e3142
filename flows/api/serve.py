"""Schedules: serve one from this process, or hand it to a work pool."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from linkcount.api.ui import announce
from linkcount.job import find_lists, given_study
from linkcount.options import Options, Place
from linkcount.orchestration.scheduled import mark_stale_runs, scheduled_run
from linkcount.pipeline.core.errors import BusyError, InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import absolute
from linkcount.pipeline.folders.named import folder_named
from linkcount.pipeline.folders.series import Series
from linkcount.pipeline.stages.estimate import options_of
from linkcount.server.connect import check_server, configured_url, connected
from linkcount.server.launch import launched
from linkcount.startup import ONE_THREAD_EACH

NOT_IN_A_NAME = r"[/%&<>]"  # Prefect refuses these in the name of a deployment
RUN_ENVIRONMENT = ONE_THREAD_EACH | {"PYTHONSAFEPATH": "1"}  # the working folder must not hide a library


def serve(
    study: Place | Sequence[Place],
    out: Place,
    cron: str,
    *,
    timezone: str = "UTC",
    name: str | None = None,
    keep: int | None = None,
    port: int | None = None,
    **options: Any,
) -> None:
    """Run a study on a schedule until interrupted. `options` are workers, memory, scheduler, scratch and seed."""
    deployment = _deployment(study, out, cron, timezone, name, keep, Options(**options))
    if given := given_study(deployment.parameters["files"]):
        options_of(given)
    try:
        find_lists(deployment.parameters["files"])
    except InputError as error:  # the file may be one that arrives later
        say(f"warning: runs will fail until this is mended: {error}")
    os.environ.update(RUN_ENVIRONMENT)  # each run is a child process
    with ExitStack() as stack:
        if configured_url():
            check_server()
        else:
            server = stack.enter_context(launched(ui=True, port=port))
            stack.enter_context(connected(server))
            announce(server)
        runner = Runner(name=deployment.name, query_seconds=5)
        _recover(runner.add_deployment(deployment), Series(Folder.at(out)), options.get("scratch"))  # type: ignore[arg-type]
        say(f"Serving linkcount/{deployment.name} at '{cron}' ({timezone}) into {out}. Press Ctrl-C to stop.")
        say("For a run now, open the deployment in the UI and choose Run.")
        with suppress(KeyboardInterrupt):
            asyncio.run(runner.start())


def deploy(
    study: Place | Sequence[Place],
    out: Place,
    cron: str,
    pool: str,
    *,
    image: str | None = None,
    timezone: str = "UTC",
    name: str | None = None,
    keep: int | None = None,
    **options: Any,
) -> str:
    """Register the schedule with a work pool on the configured server, and return the deployment's name."""
    deployment = _deployment(study, out, cron, timezone, name, keep, Options(**options))
    if not configured_url():
        raise InputError("A work pool needs a Prefect server. Set PREFECT_API_URL, or use `linkcount serve`.")
    check_server()
    try:
        with get_client(sync_client=True) as client:
            client.read_work_pool(pool)
    except ObjectNotFound:
        raise InputError(f"There is no work pool {pool}. Make it with `prefect work-pool create`.") from None
    deployment.job_variables = {"env": RUN_ENVIRONMENT}
    try:
        deployment.apply(work_pool_name=pool, image=image)
    except ValueError as error:
        raise InputError(str(error)) from None
    return f"linkcount/{deployment.name}"


def _deployment(
    study: Place | Sequence[Place],
    out: Place,
    cron: str,
    timezone: str,
    name: str | None,
    keep: int | None,
    options: Options,
) -> RunnerDeployment:
    options.check()
    if not isinstance(options.scheduler, str | None):
        raise InputError("A schedule's runs cannot share a Dask client. Give its scheduler's address.")
    if keep is not None and keep < 1:
        raise InputError("--keep must be 1 or more.")
    try:
        schedule = CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"][0] == "timezone":
            raise InputError(f"--timezone {timezone} is unknown. Give a name such as America/Bogota.") from None
        raise InputError(f"--cron '{cron}' is not a schedule. Give five fields, such as '0 2 * * *'.") from None
    if name and re.search(NOT_IN_A_NAME, name):
        raise InputError("--name cannot hold any of / % & < >.")
    folder = folder_named("--out", out)
    usual_name = f"{re.sub(NOT_IN_A_NAME, '-', folder.name)}-{hashlib.sha256(folder.url.encode()).hexdigest()[:6]}"
    parameters = {
        "files": [absolute(path) for path in ([study] if isinstance(study, str | os.PathLike) else study)],
        "out": folder.url,
        "workers": options.workers,
        "memory": options.memory and str(options.memory),
        "scheduler": options.scheduler,
        "scratch": options.scratch and Folder.at(options.scratch).url,
        "seed": options.seed,
        "keep": keep,
    }
    return RunnerDeployment.from_flow(
        scheduled_run,
        name=name or usual_name,
        schedules=[schedule],
        paused=False,
        parameters=parameters,
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _recover(deployment: UUID, series: Series, scratch: Place | None) -> None:
    """Clear up after a power cut, as soon as no run is going."""
    while True:
        try:
            with series.turn():
                series.sweep(Folder.at(scratch) if scratch else None)
                for name in mark_stale_runs(deployment):
                    say(f"Marked the stale run {name} as crashed.")
                return _free_slot(deployment)
        except BusyError as error:
            say(f"{error} Waiting for it.")
            time.sleep(10)


def _free_slot(deployment: UUID) -> None:
    """A crashed run's slot would stay taken, and every run after it be cancelled."""
    with get_client(sync_client=True) as client:
        client.update_global_concurrency_limit(f"deployment:{deployment}", GlobalConcurrencyLimitUpdate(active_slots=0))
