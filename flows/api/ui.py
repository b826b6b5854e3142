"""The Prefect UI, on the history of the runs that had no configured server."""

import os
import sys
from contextlib import suppress

from linkcount.pipeline.core.errors import LinkcountError
from linkcount.pipeline.core.progress import say
from linkcount.server.launch import Server, launched, login_file


def ui(port: int | None = None) -> None:
    """Serve the UI on loopback until interrupted."""
    with launched(ui=True, port=port) as server, suppress(KeyboardInterrupt):
        server.wait_until_ready()
        announce(server)
        server.process.wait()
        raise LinkcountError("Prefect's server stopped.")


def announce(server: Server) -> None:
    print(f"Prefect UI: {server.url}", flush=True)
    if os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        say("Log in with the value of PREFECT_SERVER_API_AUTH_STRING.")
    elif sys.stderr.isatty():  # a password does not belong in a log
        say(f"Log in with {server.login}")
    else:
        say(f"Log in with the line in {login_file()}")
