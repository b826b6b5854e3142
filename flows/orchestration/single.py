"""One flow run, on the configured server or on an embedded one."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from typing import Any

import httpx
from prefect import Flow
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Failed

from linkcount.orchestration.stage_tasks import off_the_console, run_stages
from linkcount.pipeline.core.errors import LinkcountError, only_safe_errors
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.runner.stages import STAGES, Job
from linkcount.server.connect import check_server, configured_url, connected
from linkcount.server.launch import Server

SECONDS_TO_RECORD = 10


def run_flow(job: Job, server: Server | None) -> dict[str, Any]:
    """Run the job as a flow. `server` is the one that was started in case Prefect's settings name none."""
    if server and configured_url():
        server.dismiss()
        server = None
    outcome: dict[str, Any] = {}

    def link_and_count(out: str) -> Any:
        if server:
            server.watch(flow_run.id)
        try:
            with only_safe_errors():
                outcome["summary"] = run_stages(job)
        except LinkcountError as error:
            outcome["error"] = error
            return Failed(message=str(error))  # a flow that raises has its exception pickled to disk

    flow = Flow(
        link_and_count,
        name="linkcount",
        flow_run_name=lambda: job.out.name,
        persist_result=False,
        retries=0,
        validate_parameters=False,
    )
    with ExitStack() as stack:
        if server:
            for module in ("prefect.flow_engine", "prefect.task_engine", *STAGES.values()):
                import_module(module)  # needed soon, and the server is still loading
            stack.enter_context(connected(server, retries=2))  # if dead it will not come back
            stack.callback(_finish_recording, server)
        else:
            check_server()
        stack.enter_context(off_the_console("prefect.flow_runs"))
        try:
            state: Any = flow(job.out.url, return_state=True)
        except httpx.HTTPError:
            if outcome.keys().isdisjoint({"summary", "error"}):
                raise
            say("warning: Prefect's server stopped answering, so its record of this run is incomplete.")
    if "summary" not in outcome:
        raise outcome.get("error") or LinkcountError(f"The flow run ended as {state.name}: {state.message}")
    return outcome["summary"]


def _finish_recording(server: Server) -> None:
    """Task runs reach the database as events, which a server that is stopped at once would lose."""
    logging.getLogger("EventsWorker").setLevel(logging.ERROR)  # it warns whenever it has anything left to send
    with ThreadPoolExecutor() as plain_threads:  # in a notebook's event loop, these would only return coroutines
        for worker in (EventsWorker, APILogWorker):
            plain_threads.submit(worker.drain_all, timeout=SECONDS_TO_RECORD)
    server.watch("")
    server.dismiss()  # it writes the last of them while the cluster closes
