"""Start the server as a child process, before this one spends a second importing Prefect."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from linkcount.pipeline.core.errors import InputError, LinkcountError

UI_PORT = 4200
SECONDS_TO_STOP = 15

# One run needs only its history recorded, and that in batches. The last ones are written when the server stops.
FOR_ONE_RUN = {
    "PREFECT__SERVER_EPHEMERAL": "1",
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
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create {path} for Prefect's history ({error.strerror}). "
            "Set PREFECT_HOME to a writable folder, or use --no-prefect."
        ) from None
    return path


def login_file() -> Path:
    """The UI's `user:password`, made on first use."""
    path = home() / "login"
    with suppress(FileExistsError), open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(f"{_new_login()}\n")
    return path


def _new_login() -> str:
    return f"linkcount:{secrets.token_urlsafe(24)}"


@dataclass
class Server:
    url: str
    login: str
    process: "subprocess.Popen[str]"

    def wait_until_ready(self) -> None:
        assert self.process.stdout
        if not self.process.stdout.readline():
            raise LinkcountError(
                f"Prefect's server did not start; see {home() / 'server.log'}. A run can go on with --no-prefect."
            )

    def dismiss(self) -> None:
        """Let the server stop, without waiting for it."""
        assert self.process.stdin
        with suppress(BrokenPipeError):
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
        with suppress(BrokenPipeError):
            print(flow_run, file=self.process.stdin, flush=True)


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
    listener = _listen([port] if port is not None else [UI_PORT, 0] if ui else [0])
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    private = {
        "PREFECT_HOME": str(home()),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_API_AUTH_STRING": login,
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
    }
    with listener, open(home() / "server.log", "a") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "linkcount.server.main", str(listener.fileno())],
            env=os.environ | settings | private | {"NO_PROXY": "127.0.0.1"},
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,  # the server stops when this closes, as it does when we are killed
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # Ctrl-C must leave it up to record the interruption
            umask=0o077,
        )
    server = Server(url, login, process)
    with process:
        try:
            yield server
        finally:
            server.dismiss()
            server.wait_until_stopped()


def _listen(ports: list[int]) -> socket.socket:
    for port in ports:
        with suppress(OSError, OverflowError):
            return socket.create_server(("127.0.0.1", port))
    raise InputError(f"Port {ports[0]} is not free. Choose another with --port.")
