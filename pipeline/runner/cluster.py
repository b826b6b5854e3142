"""Map tasks over a Dask cluster: an embedded one, or one that exists."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import distributed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from linkcount.pipeline.core.errors import LinkcountError, PassingFault
from linkcount.pipeline.core.progress import Listener, display
from linkcount.pipeline.core.work import Item, Result
from linkcount.pipeline.runner import memory as budget
from linkcount.pipeline.runner.embedded import embedded
from linkcount.pipeline.runner.joined import joined
from linkcount.pipeline.runner.tasks import Call, is_busy, perform

SECONDS_TO_SETTLE = 30


@dataclass
class Cluster:
    client: distributed.Client
    workers: int  # tasks that run at once
    task_bytes: int
    dashboard: str | None
    listener: Listener | None = None

    def map(self, task: Callable[[Item], Result], items: Iterable[Item], label: str) -> list[Result]:
        """Run one Dask task for each item, and return the results in order. The first failure stops the rest."""
        if self.client.status != "running":
            raise _lost(label)
        step = uuid.uuid4().hex
        calls = [Call(step, task, item) for item in items]
        keys = [(f"{label}-{step}", index) for index in range(len(calls))]
        # Dask would pickle a pure task several times over, to name it.
        futures = self.client.map(perform, calls, key=keys, pure=False) if calls else []
        results: dict[Any, Result] = {}
        try:
            with display(label, len(calls)) as show:
                for future, result in distributed.as_completed(futures, with_results=True, loop=self.client.loop):
                    if isinstance(result, BaseException):
                        raise result if isinstance(result, LinkcountError) else _lost(label)
                    results[future.key] = result
                    future.release()  # or a worker's death would have it computed again
                    show(len(results))
                    if self.listener:
                        self.listener(label, len(results), len(calls))
        except BaseException as error:
            self._stop(futures, step)
            if isinstance(error, distributed.KilledWorker):
                raise PassingFault(
                    f"Workers kept dying in the step '{label}'. If they ran out of memory, lower --memory."
                ) from None
            raise
        return [results[key] for key in keys]

    def _stop(self, futures: list[distributed.Future], step: str) -> None:
        """Cancel what has not started and wait for the rest, so that nothing writes after the clean-up."""
        deadline = time.monotonic() + SECONDS_TO_SETTLE
        with suppress(Exception):  # the cluster itself may be what failed
            if self.client.status == "running":
                self.client.cancel(futures)
                time.sleep(0.1)  # the scheduler tells its workers in batches
                while time.monotonic() < deadline and any(self.client.run(is_busy, step).values()):
                    time.sleep(0.05)

    def on_each_worker(self, function: Callable[..., Result], *arguments: Any) -> dict[str, Result]:
        """Call a function once in every worker's process. Returns its answers, by the workers' addresses."""
        return self.client.run(function, *arguments)


def _lost(label: str) -> PassingFault:
    return PassingFault(f"The cluster dropped the step '{label}'. Check its scheduler and workers, and run again.")


@contextmanager
def open_cluster(
    workers: int | None = None,
    memory: str | int | None = None,
    scheduler: str | distributed.Client | None = None,
    dashboard: bool = False,
) -> Iterator[Cluster]:
    """Join the cluster at `scheduler`, or else start one of threads in this process."""
    limit = budget.parse_limit(workers, memory)
    if scheduler:
        with joined(scheduler, workers) as client:
            yield Cluster(client, *_shares(client, limit), client.dashboard_link)
    else:
        threads, task_bytes = budget.plan(workers, limit, CPU_COUNT, MEMORY_LIMIT)
        with embedded(threads, dashboard) as client:
            yield Cluster(client, threads, task_bytes, client.dashboard_link if dashboard else None)


def _shares(client: distributed.Client, memory: int | None) -> tuple[int, int]:
    """An existing cluster's number of threads, and the bytes that each one's task may use."""
    members = client.scheduler_info(n_workers=-1)["workers"].values()
    threads = sum(member["nthreads"] for member in members)
    shares = [
        budget.task_bytes(limit, member["nthreads"], budget.WORKER_PROGRAM_BYTES)
        for member in members
        if (limit := member["memory_limit"])
    ]
    whole = memory or threads * budget.DEFAULT_BYTES_PER_WORKER
    return threads, min([*shares, budget.task_bytes(whole, threads, 0)])
