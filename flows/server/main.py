"""The server's process: Prefect's own application on an inherited socket, for as long as standard input is open."""

import asyncio
import fcntl
import gc
import os
import socket
import sqlite3
import sys
import threading
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

SECONDS_FOR_REQUESTS = 2
ROUTES_OF_A_RUN = {
    *("create_flow", "read_flow", "create_flow_run", "read_flow_run", "update_flow_run", "set_flow_run_state"),
    *("read_server_default_result_storage", "stream_events_in", "create_logs", "create_artifact", "update_artifact"),
}

loaded = threading.Event()
stop = threading.Event()


def _follow_parent() -> None:
    """Each line from the parent names the flow run that is under way, if any."""
    flow_run = ""
    for line in sys.stdin:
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


async def _migrate() -> None:
    """Bring the database up to date. Finding it so costs Alembic a second, so SQLite's own header remembers it."""
    import prefect
    from prefect.server.database import provide_database_interface

    database = provide_database_interface()
    scheme, _, path = database.database_config.connection_url.partition(":///")
    if not scheme.startswith("sqlite"):
        return await database.create_db()
    stamp = zlib.crc32(prefect.__version__.encode()) >> 1
    with open(Path(os.environ["PREFECT_HOME"], "migration.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two first runs may start at once
        with closing(sqlite3.connect(path)) as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] != stamp:
                await database.create_db()
                connection.execute(f"PRAGMA user_version = {stamp}")


def _queue_writers() -> None:
    """SQLite refuses a reader that turns writer while another writes, and the request then fails with a 503."""
    from prefect.server.database.configurations import SQLITE_BEGIN_MODE, AioSqliteConfiguration

    def begin(self: Any, conn: Any) -> None:
        if SQLITE_BEGIN_MODE.get():
            conn.exec_driver_sql("BEGIN IMMEDIATE")  # waits its turn

    AioSqliteConfiguration.begin_sqlite_stmt = begin  # type: ignore[method-assign]


def _application() -> Any:
    from fastapi import APIRouter
    from prefect.server.api import collections, server

    # Some UI pages fetch these from GitHub; Prefect ships copies.
    collections.KNOWN_VIEWS.update(dict.fromkeys(collections.KNOWN_VIEWS, ""))
    # FastAPI builds each router that a request passes on its way, so a run's own routes go ahead of the rest.
    routes = [route for router in server.API_ROUTERS for route in router.routes]
    first = APIRouter(routes=[route for route in routes if getattr(route, "name", None) in ROUTES_OF_A_RUN])
    server.API_ROUTERS = (first, *server.API_ROUTERS)  # type: ignore[assignment]
    return server.create_app()


async def _serve(listener: socket.socket) -> None:
    import uvicorn

    _queue_writers()
    app = _application()
    loaded.set()  # from here on the database is open, so stop in good order
    await _migrate()
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="warning", ws_per_message_deflate=False))
    async with app.router.lifespan_context(app):  # leaving it writes the last events, without uvicorn's pauses
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda _: stop.set())
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        with suppress(BrokenPipeError):
            print("ready", flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any more
        await asyncio.to_thread(stop.wait)
        if requests := server.server_state.tasks:  # task runs arrive as events, on a socket that has only just closed
            await asyncio.wait(requests, timeout=SECONDS_FOR_REQUESTS)
        await asyncio.sleep(0.005)  # the services' turn to take them from their queues
    os._exit(0)  # everything is written, and unloading Prefect takes a noticeable time


if __name__ == "__main__":
    gc.disable()  # imports make many objects and no garbage
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    threading.Thread(target=_follow_parent, daemon=True).start()
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1]))))
