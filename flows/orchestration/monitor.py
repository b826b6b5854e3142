"""What the Prefect UI shows of a job: logs, live progress and artifacts. Counts only, never a record's values."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

import httpx
from prefect import get_run_logger
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.context import FlowRunContext
from prefect.runtime import flow_run, task_run

from linkcount.orchestration.artifacts import Artifact, artifacts_of, cluster_artifact, plain
from linkcount.pipeline.core.errors import LinkcountError, only_safe_errors
from linkcount.pipeline.runner.stages import Job

SECONDS_BETWEEN_UPDATES = 2
SECONDS_AFTER_OUTAGE = 60


class Monitor:
    """Talks to the server from a thread of its own, so that the stages never wait for it."""

    def __init__(self, job: Job, sender: ThreadPoolExecutor) -> None:
        context = FlowRunContext.get()
        assert context
        self.job = job
        self.sender = sender
        self.client = context.client
        self.flow_run = flow_run.id
        self.sent: list[Future[Any]] = []
        self.silent_until = 0.0

    def create(self, artifact: Artifact, task: Any = None) -> Future[Any]:
        request = ArtifactCreate(**vars(artifact), flow_run_id=self.flow_run, task_run_id=task)
        return self._send(lambda: self.client.create_artifact(request))

    def _send(self, request: Callable[[], Any]) -> Future[Any]:
        def attempt() -> Any:
            if time.monotonic() < self.silent_until:
                raise ConnectionError
            try:
                return request()
            except httpx.TransportError:  # each request would wait out its own retries, and the run for them all
                self.silent_until = time.monotonic() + SECONDS_AFTER_OUTAGE
                raise

        self.sent.append(self.sender.submit(copy_context().run, attempt))  # Prefect's settings live in the context
        return self.sent[-1]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        logger = get_run_logger()
        task = task_run.id
        bar: Future[Any] | None = None
        due = time.monotonic() + SECONDS_BETWEEN_UPDATES / 2
        steps: dict[str, int] = {}

        def show(percent: float, text: str) -> None:
            nonlocal bar
            if (created := bar) is None:
                bar = self.create(Artifact(None, "progress", percent, text), task)
            else:
                change = ArtifactUpdate(data=percent, description=text)
                self._send(lambda: self.client.update_artifact(created.result().id, change))

        def listen(label: str, done: int, total: int) -> None:
            nonlocal due
            steps[label] = steps.get(label, 0) + (done > 0)
            if time.monotonic() >= due:
                due = time.monotonic() + SECONDS_BETWEEN_UPDATES
                show(round(100 * done / total, 1), f"{name}, {plain(label)}: {done} of {total} tasks")

        known = set(self.job.summary["warnings"])
        self.job.cluster.listener = listen
        yield
        if name in self.job.reused:
            logger.info("Reused: its input and settings have not changed.")
        else:
            tasks = ", ".join(f"{label} ({count})" for label, count in steps.items()) or "none"
            logger.info("Finished in %.1f s. Dask tasks: %s.", self.job.seconds[name], tasks)
        for warning in self.job.summary["warnings"]:
            if warning not in known:
                logger.warning("%s", warning)
        show(100.0, f"{name}: finished")
        try:
            with only_safe_errors():
                for artifact in artifacts_of(name, self.job):
                    self.create(artifact, task)
        except LinkcountError as error:  # a picture is no reason to lose a result
            logger.warning("This stage's artifacts could not be drawn. %s", error)


@contextmanager
def monitoring(job: Job) -> Iterator[Monitor]:
    with ThreadPoolExecutor(1) as sender:
        monitor = Monitor(job, sender)
        monitor.create(cluster_artifact(job))
        yield monitor
    if lost := sum(bool(request.exception()) for request in monitor.sent):
        get_run_logger().warning("The server did not accept %d progress updates or artifacts.", lost)
