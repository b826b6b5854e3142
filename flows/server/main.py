"""The server's process: Prefect's own application on loopback, for as long as standard input is open.

Its arguments are `ui` or `api`, and the ports to try. It prints its address, and later a line when it is ready.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

SECONDS_FOR_REQUESTS = 2

loaded = threading.Event()
stop = threading.Event()


def _follow_parent(lines: TextIO) -> None:
    """Each line from the parent names the flow run that is under way, if any."""
    flow_run = ""
    for line in lines:
        flow_run = line.strip()
    if not loaded.is_set():
        os._exit(0)
    try:
        if flow_run:
            from prefect import get_client
            from prefect.states import Crashed

            with get_client(sync_client=True) as client:
                client.set_flow_run_state(flow_run, Crashed(message="The run's process was killed."), force=True)
    finally:
        stop.set()


def _take_input() -> TextIO:
    """Move standard input to another descriptor. On Windows, a thread that waits on it blocks the loading of DLLs."""
    lines = os.fdopen(os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return lines


def _listen(ports: list[str]) -> socket.socket:
    for port in ports:
        with suppress(OSError, OverflowError):
            return socket.create_server(("127.0.0.1", int(port)))
    sys.exit("No port is free.")


async def _migrate() -> None:
    import locket
    from prefect.server.database import provide_database_interface

    with locket.lock_file(os.path.join(os.environ["PREFECT_HOME"], "migration.lock")):  # two runs may start at once
        await provide_database_interface().create_db()


def _mend_prefect() -> None:
    """Two changes to private parts of Prefect, which no setting offers."""
    from prefect.server.api import collections
    from prefect.server.database.configurations import SQLITE_BEGIN_MODE, AioSqliteConfiguration

    # SQLite refuses a reader that turns writer while another writes, and the request then fails with a 503.
    def begin(self: Any, conn: Any) -> None:
        if SQLITE_BEGIN_MODE.get():
            conn.exec_driver_sql("BEGIN IMMEDIATE")  # waits its turn

    AioSqliteConfiguration.begin_sqlite_stmt = begin  # type: ignore[method-assign]
    # Some UI pages fetch these from GitHub; Prefect ships copies.
    collections.KNOWN_VIEWS.update(dict.fromkeys(collections.KNOWN_VIEWS, ""))


async def _serve(listener: socket.socket, ui: bool) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    from linkcount.pipeline.core.version import is_tested

    if is_tested("prefect"):
        _mend_prefect()
    app = create_app(ephemeral=not ui)
    loaded.set()  # from here on the database is open, so stop in good order
    await _migrate()
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="warning", ws_per_message_deflate=False))
    async with app.router.lifespan_context(app):  # leaving it writes the last events, without uvicorn's pauses
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda _: stop.set())
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        with suppress(OSError):
            print("ready", flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any more
        await asyncio.to_thread(stop.wait)
        if requests := server.server_state.tasks:  # task runs arrive as events, on a socket that has only just closed
            await asyncio.wait(requests, timeout=SECONDS_FOR_REQUESTS)
        await asyncio.sleep(0.005)  # the services' turn to take them from their queues
    os._exit(0)  # everything is written, and unloading Prefect takes a noticeable time


def main(kind: str, *ports: str) -> None:
    gc.disable()  # imports make many objects and no garbage
    os.umask(0o077)
    listener = _listen(list(ports))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(url, flush=True)
    os.environ.update(
        PREFECT_API_URL=f"{url}/api",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=url,
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
    )
    threading.Thread(target=_follow_parent, args=[_take_input()], daemon=True).start()
    asyncio.run(_serve(listener, ui=kind == "ui"))


if __name__ == "__main__":
    main(*sys.argv[1:])
