"""A Dask cluster of threads in this process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dask
import distributed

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


@contextmanager
def embedded(workers: int, dashboard: bool) -> Iterator[distributed.Client]:
    """The kernels release Python's lock, so threads use every core, load the kernels once and open no Dask port."""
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
        yield client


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
