"""Point Prefect's client at the configured server, or else at one of our own."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from linkcount.pipeline.core.errors import InputError, PassingFault
from linkcount.server.launch import Server, home, launched


@contextmanager
def speculate() -> Iterator[Server | None]:
    """Start a server for one run unless the environment names one. A profile still may, as `connected` finds out."""
    with ExitStack() as stack:
        yield None if os.environ.get("PREFECT_API_URL") else stack.enter_context(launched())


def configured_url() -> str | None:
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def check_server() -> None:
    """Fail with a plain message if the configured server is down or refuses our password."""
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError) as error:
        refusal = error if isinstance(error, httpx.HTTPStatusError) else error.__cause__
        address = httpx.URL(configured_url() or "").copy_with(userinfo=b"")
        if isinstance(refusal, httpx.HTTPStatusError) and refusal.response.status_code in (401, 403):
            raise InputError(
                f"The Prefect server at {address} refused the password. Set PREFECT_API_AUTH_STRING to user:password."
            ) from None
        raise PassingFault(f"The Prefect server at {address} does not answer. Check PREFECT_API_URL.") from None


@contextmanager
def connected(server: Server, retries: int = 5) -> Iterator[None]:
    """The `retries` of a request ride out a busy server, with pauses that double from 2 s."""
    from prefect import settings

    # Requests to our server carry its password, so they must not go through a proxy.
    for name in ("no_proxy", "NO_PROXY"):
        hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        os.environ[name] = hosts if "127.0.0.1" in hosts or hosts == "*" else f"{hosts},127.0.0.1".lstrip(",")
    ours: dict[Any, Any] = {
        settings.PREFECT_API_URL: f"{server.url}/api",
        settings.PREFECT_UI_URL: server.url,
        settings.PREFECT_API_AUTH_STRING: server.login,
        settings.PREFECT_HOME: home(),
        settings.PREFECT_LOCAL_STORAGE_PATH: home() / "storage",
        settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
        settings.PREFECT_CLIENT_MAX_RETRIES: retries,
        settings.PREFECT_CLIENT_CSRF_SUPPORT_ENABLED: False,
    }
    with settings.temporary_settings(ours):
        server.wait_until_ready()
        yield
