"""The one module that knows Dask: it starts or joins a cluster, and maps tasks over it."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from linkcount.pipeline.core.errors import InputError, LinkcountError, PassingFault
from linkcount.pipeline.core.progress import Listener, display, say
from linkcount.pipeline.core.version import versions
from linkcount.pipeline.core.work import Item, Result
from linkcount.pipeline.runner import memory as budget
from linkcount.pipeline.runner.tasks import Call, is_busy, perform

SECONDS_TO_CONNECT = 10
SECONDS_FOR_WORKERS = 600  # a batch queue or an autoscaler may be slow to give the first one
SECONDS_TO_SETTLE = 30

EMBEDDED_SETTINGS = {
    # Tasks hand their data on through files, so there is nothing to spill, and pausing the only worker would hang.
    **{f"distributed.worker.memory.{guard}": False for guard in ("target", "spill", "pause", "terminate")},
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": ["distributed.http.health"],
    "distributed.scheduler.worker-saturation": "inf",
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.large-graph-warning-threshold": "10GB",
}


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
    workers: int | None = None, memory: str | int | None = None, scheduler: str | None = None, dashboard: bool = False
) -> Iterator[Cluster]:
    """Join the cluster at `scheduler`, or else start one of threads in this process."""
    limit = budget.parse_limit(workers, memory)
    with _join(scheduler, workers, limit) if scheduler else _embed(workers, limit, dashboard) as cluster:
        yield cluster


@contextmanager
def _embed(workers: int | None, memory: int | None, dashboard: bool) -> Iterator[Cluster]:
    """The kernels release Python's lock, so threads use every core, load the kernels once and open no Dask port."""
    workers, task_bytes = budget.plan(workers, memory, CPU_COUNT, MEMORY_LIMIT)
    _stay_on_loopback()
    private = {"protocol": "inproc://", "dashboard_address": "127.0.0.1:0", "security": _no_tls()}
    pages = {
        "distributed.scheduler.http.routes": ["distributed.http.health", *["distributed.http.statics"] * dashboard]
    }
    threads = {"nthreads": workers, "memory_limit": 0, "dashboard": False}
    with (
        _quietly(),
        dask.config.set(EMBEDDED_SETTINGS | pages),
        distributed.SpecCluster(
            scheduler={"cls": distributed.Scheduler, "options": private | {"dashboard": dashboard}},
            workers={0: {"cls": distributed.Worker, "options": private | threads}},
            security=_no_tls(),
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield Cluster(client, workers, task_bytes, local.dashboard_link if dashboard else None)


def _stay_on_loopback() -> None:
    """To name its channels in memory, Dask would look up its route to a public address. No packet is sent."""
    with suppress(ImportError, AttributeError):  # a private part, which we can do without
        from distributed.comm.inproc import global_manager

        global_manager._ip = global_manager._ip or "127.0.0.1"


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the embedded cluster's account of its own start and end out of the console and Prefect's logs."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _no_tls() -> distributed.Security:
    """Nothing leaves the process, whatever Dask's settings demand of other clusters."""
    return distributed.Security(require_encryption=False)


@contextmanager
def _join(address: str, workers: int | None, memory: int | None) -> Iterator[Cluster]:
    try:
        client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (ValueError, TypeError, RuntimeError, AssertionError):
        raise InputError(
            f"Cannot use --scheduler {address}. Write it as tcp://HOST:PORT, or as tls://HOST:PORT with the "
            "certificates in Dask's settings."
        ) from None
    except OSError:
        raise PassingFault(
            f"No Dask scheduler accepted a connection at {address}. Check the address and, for TLS, the certificates."
        ) from None
    with client:
        if len(client.nthreads()) < (workers or 1):
            say(f"Waiting for workers at {address}.")
        try:
            client.wait_for_workers(workers or 1, timeout=SECONDS_FOR_WORKERS)
        except TimeoutError:
            raise PassingFault(f"The cluster at {address} has fewer workers than {workers or 1}.") from None
        _check_versions(client)
        members = client.scheduler_info(n_workers=-1)["workers"].values()
        threads = sum(member["nthreads"] for member in members)
        shares = [
            budget.task_bytes(limit, member["nthreads"], budget.WORKER_PROGRAM_BYTES)
            for member in members
            if (limit := member["memory_limit"])
        ]
        whole = memory or threads * budget.DEFAULT_BYTES_PER_WORKER
        task_bytes = min([*shares, budget.task_bytes(whole, threads, 0)])
        with _closed_if_deserted(client):
            yield Cluster(client, threads, task_bytes, client.dashboard_link)


@contextmanager
def _closed_if_deserted(client: distributed.Client) -> Iterator[None]:
    """Dask waits for ever on a cluster that has lost all its workers, as when a batch queue ends their jobs."""
    done = threading.Event()

    def watch() -> None:
        last_seen = time.monotonic()
        with suppress(Exception):  # a lost scheduler ends the wait by itself
            while time.monotonic() - last_seen < SECONDS_FOR_WORKERS:
                if done.wait(SECONDS_FOR_WORKERS / 20):
                    return
                if client.nthreads():
                    last_seen = time.monotonic()
            say(f"The cluster has had no workers for {SECONDS_FOR_WORKERS} s.")
            client.close()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _check_versions(client: distributed.Client) -> None:
    ours = versions()
    try:
        found = {"The scheduler": client.run_on_scheduler(versions)}
    except (ImportError, AttributeError):  # it unpickles each step's tasks, and so needs their code
        found = {"The scheduler": None}
    found |= {f"The worker at {at}": theirs for at, theirs in client.run(versions, on_error="return").items()}
    for member, theirs in found.items():
        if not isinstance(theirs, dict):
            raise InputError(f"{member} cannot import linkcount. Install {ours['linkcount']} there.")
        if differences := [
            f"{name} {theirs.get(name)} (here {ours[name]})" for name in ours if theirs.get(name) != ours[name]
        ]:
            raise InputError(f"{member} has {', '.join(differences)}. Install the same versions on both.")
