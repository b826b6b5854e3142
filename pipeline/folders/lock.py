"""One writer for a folder, on a disk or an object store. The death of the holder frees the lock."""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import locket
import psutil

from linkcount.pipeline.core.errors import BusyError, LinkcountError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.system import open_private

SECONDS_TO_WAIT = 1  # lets a killed run's last threads end
SECONDS_BETWEEN_RENEWALS = 5
SECONDS_OF_SILENCE = 60


class Lock:
    def confirm(self) -> None:
        """Fail if the lock has been lost. A disk's lock lasts as long as its process."""


@contextmanager
def locked(folder: Folder, name: str, busy: str) -> Iterator[Lock]:
    """Hold the lock `name` in a folder, or raise a BusyError with the message `busy`."""
    with _file_lock(folder, name, busy) if folder.local else _lease(folder / name, busy) as lock:
        yield lock


@contextmanager
def _file_lock(folder: Folder, name: str, busy: str) -> Iterator[Lock]:
    folder.make()
    path = (folder / name).url
    with suppress(FileExistsError):
        open(path, "xb", opener=open_private).close()
    lock = locket.lock_file(path, timeout=SECONDS_TO_WAIT)
    try:
        lock.acquire()
    except locket.LockError:
        raise BusyError(busy) from None
    try:
        yield Lock()
    finally:
        lock.release()


@dataclass
class _Lease(Lock):
    """Holders take numbered turns. The store creates each turn's file for one of them only, and the last turn rules."""

    turns: Folder
    turn: int

    def confirm(self) -> None:
        if _last_turn(self.turns) != self.turn:
            raise LinkcountError("Another run took over the folder while this one was out of touch with the store.")

    def write(self, *, mode: str = "overwrite", held: bool = True) -> None:
        files, path = self.turns.locate(str(self.turn))
        holder = {"held": held, "machine": _machine(), "pid": os.getpid(), "renewed": time.time()}
        files.pipe_file(path, json.dumps(holder).encode(), mode=mode)


@contextmanager
def _lease(turns: Folder, busy: str) -> Iterator[Lock]:
    last = _last_turn(turns)
    lease = _Lease(turns, last + 1)
    try:
        if last and _is_alive(turns.read_json(str(last))):
            raise BusyError(busy)
        lease.write(mode="create")
    except OSError:
        if _last_turn(turns) > last:  # another run was quicker
            raise BusyError(busy) from None
        raise
    lease.confirm()
    turns.remove(str(last))
    done = threading.Event()

    def renew() -> None:
        while not done.wait(SECONDS_BETWEEN_RENEWALS):
            with suppress(Exception):  # `confirm` notices if an outage cost the lease
                lease.write()

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield lease
    finally:
        done.set()
        renewer.join()
        lease.write(held=False)


def _last_turn(turns: Folder) -> int:
    return max(map(int, turns.names()), default=0)


def _is_alive(holder: dict[str, Any]) -> bool:
    if not holder["held"] or (holder["machine"] == _machine() and not psutil.pid_exists(holder["pid"])):
        return False
    return time.time() - holder["renewed"] < SECONDS_OF_SILENCE


def _machine() -> str:
    """Where a process id has its meaning. Containers can share a host name, but then differ in their first process."""
    with suppress(psutil.Error):
        return f"{socket.gethostname()} {psutil.Process(1).create_time()}"
    return socket.gethostname()
