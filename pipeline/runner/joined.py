"""Join a Dask cluster that exists, and check that it can run our tasks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import distributed

from linkcount.pipeline.core.errors import InputError, PassingFault
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.version import versions

SECONDS_TO_CONNECT = 10
SECONDS_FOR_WORKERS = 600  # a batch queue or an autoscaler may be slow to give the first one
SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def joined(scheduler: str | distributed.Client, workers: int | None) -> Iterator[distributed.Client]:
    """`scheduler` is an address, or the user's own client, which is left open."""
    if isinstance(scheduler, str):
        with _connect(scheduler) as client:
            _check(client, workers)
            with _closed_if_deserted(client):
                yield client
        return
    if not isinstance(scheduler, distributed.Client) or scheduler.status != "running" or scheduler.asynchronous:
        raise InputError("`scheduler` must be an address, or a Dask client that is open and not asynchronous.")
    _check(scheduler, workers)
    yield scheduler


def _connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (ValueError, TypeError, RuntimeError, AssertionError):
        raise InputError(
            f"Cannot use --scheduler {address}. Write it as tcp://HOST:PORT, or as tls://HOST:PORT with the "
            "certificates in Dask's settings."
        ) from None
    except OSError:
        raise PassingFault(
            f"No Dask scheduler accepted a connection at {address}. Check the address and, for TLS, the certificates."
        ) from None


def _check(client: distributed.Client, workers: int | None) -> None:
    address = client.scheduler.address
    _check_versions("The scheduler", _versions_on_scheduler(client))
    if len(client.nthreads()) < (workers or 1):
        say(f"Waiting for workers at {address}.")
    try:
        client.wait_for_workers(workers or 1, timeout=SECONDS_FOR_WORKERS)
    except TimeoutError:
        raise PassingFault(f"The cluster at {address} has fewer workers than {workers or 1}.") from None
    for worker, theirs in client.run(versions, on_error="return").items():
        _check_versions(f"The worker at {worker}", theirs)


@contextmanager
def _closed_if_deserted(client: distributed.Client) -> Iterator[None]:
    """Dask waits for ever on a cluster that has lost all its workers, as when a batch queue ends their jobs."""
    done = threading.Event()

    def watch() -> None:
        last_seen = time.monotonic()
        with suppress(Exception):  # a lost scheduler ends the wait by itself
            while time.monotonic() - last_seen < SECONDS_FOR_WORKERS:
                if done.wait(SECONDS_BETWEEN_LOOKS):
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


def _versions_on_scheduler(client: distributed.Client) -> dict[str, str] | None:
    """The scheduler unpickles each step's tasks, and so needs their code too."""
    try:
        return client.run_on_scheduler(versions)
    except (ImportError, AttributeError):
        return None


def _check_versions(member: str, theirs: object) -> None:
    ours = versions()
    if not isinstance(theirs, dict):
        raise InputError(f"{member} cannot import linkcount. Install {ours['linkcount']} there.")
    different = [name for name in ours if theirs.get(name) != ours[name]]
    if different:
        listed = ", ".join(f"{name} {theirs.get(name)} (here {ours[name]})" for name in different)
        raise InputError(f"{member} has {listed}. Install the same versions on both.")
