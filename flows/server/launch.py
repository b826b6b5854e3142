"""Start the server as a child process, before this one spends a second importing Prefect."""

import os
import secrets
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from linkcount.pipeline.core.errors import InputError, LinkcountError
from linkcount.pipeline.core.system import make_private_folder, open_private, start_apart

UI_PORT = 4200
SECONDS_TO_STOP = 15

# One run needs only its history recorded, and that in batches. The last ones are written when the server stops.
FOR_ONE_RUN = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "orphans",  # leaves old events to the server that shows them
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "3",
}


def home() -> Path:
    """Where the history of runs is kept."""
    path = Path(os.environ.get("PREFECT_HOME") or "~/.linkcount").expanduser().absolute()
    try:
        make_private_folder(str(path))
    except OSError as error:
        raise InputError(
            f"Cannot create {path} for Prefect's history ({error.strerror}). "
            "Set PREFECT_HOME to a writable folder, or use --no-prefect."
        ) from None
    return path


def login_file() -> Path:
    """The UI's `user:password`, made on first use."""
    path = home() / "login"
    with suppress(FileExistsError), open(path, "x", opener=open_private) as file:
        file.write(f"{_new_login()}\n")
    return path


def _new_login() -> str:
    return f"linkcount:{secrets.token_urlsafe(24)}"


@dataclass
class Server:
    login: str
    ports: list[int]
    process: "subprocess.Popen[str]"

    @cached_property
    def url(self) -> str:
        assert self.process.stdout
        if url := self.process.stdout.readline().strip():
            return url
        if 0 in self.ports:
            raise _did_not_start()
        raise InputError(f"Port {self.ports[0]} is not free. Choose another with --port.")

    def wait_until_ready(self) -> None:
        assert self.process.stdout
        if not (self.url and self.process.stdout.readline()):
            raise _did_not_start()

    def dismiss(self) -> None:
        """Let the server stop, without waiting for it."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def wait_until_stopped(self) -> None:
        deadline = threading.Timer(SECONDS_TO_STOP, self.process.kill)  # a timeout of `wait` would poll
        deadline.start()
        try:
            self.process.wait()
        finally:
            deadline.cancel()

    def watch(self, flow_run: str) -> None:
        """Name the flow run to mark as crashed if this process dies; an empty name withdraws it."""
        assert self.process.stdin
        with suppress(OSError):
            print(flow_run, file=self.process.stdin, flush=True)


def _did_not_start() -> LinkcountError:
    log = home() / "server.log"
    return LinkcountError(f"Prefect's server did not start; see {log}. A run can go on with --no-prefect.")


@contextmanager
def launched(*, ui: bool = False, port: int | None = None) -> Iterator[Server]:
    """Run a server on loopback: a whole one with its UI, or a light one for a single run."""
    if not ui:
        login = _new_login()
        settings = FOR_ONE_RUN
    else:
        login = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or login_file().read_text().strip()
        # The UI is unpacked at the first start, and the installed package may be read-only.
        settings = {"PREFECT_SERVER_UI_API_URL": "/api", "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "ui")}
    ports = [port] if port is not None else [UI_PORT, 0] if ui else [0]
    private = {"PREFECT_HOME": str(home()), "PREFECT_API_AUTH_STRING": login, "PREFECT_SERVER_API_AUTH_STRING": login}
    environment = os.environ | settings | private | {"NO_PROXY": "127.0.0.1"}
    arguments = ["ui" if ui else "api", *map(str, ports)]
    with open(home() / "server.log", "a", opener=open_private) as log:
        # Ctrl-C leaves it up, to record the interruption.
        process = start_apart("linkcount.server.main", *arguments, env=environment, stdout=subprocess.PIPE, stderr=log)
    server = Server(login, ports, process)
    with process:
        try:
            yield server
        finally:
            server.dismiss()
            server.wait_until_stopped()
