"""The errors that users see. A message gives positions and a remedy, never a record's values or id."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

# These report a lost connection with classes of their own, which are not worth importing to recognise.
NETWORK_PACKAGES = ("botocore", "aiobotocore", "aiohttp", "httpx")


class LinkcountError(Exception):
    """A failure whose message is safe to log."""


class InputError(LinkcountError, ValueError):
    """The user's files or settings are at fault, so trying again cannot help."""


class BusyError(InputError):
    """Another run holds the folder."""


class PassingFault(LinkcountError):
    """A worker, the network or the storage failed, so trying again may help."""


@contextmanager
def only_safe_errors() -> Iterator[None]:
    """Let out only errors that are safe to log: a library's message may quote a record."""
    try:
        yield
    except Exception as error:
        if os.environ.get("LINKCOUNT_DEBUG"):
            raise
        failure = _made_safe(error)
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # or the original would ride along in a pickle


def _made_safe(error: Exception) -> LinkcountError:
    if isinstance(error, LinkcountError):
        return type(error)(*error.args)
    if isinstance(error, MemoryError):
        return LinkcountError("Out of memory. Set --memory to what the machine has free, or use fewer --workers.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return LinkcountError(
            "The disk is full. Earlier results and finished stages are intact: free some space, or move temporary "
            "files with --scratch, and run the same command again."
        )
    if isinstance(error, PermissionError):
        where = f" to {error.filename}" if error.filename else ""
        return InputError(f"Access{where} was denied. Check the permissions, or the keys of the object store.")
    kind = type(error).__name__
    if kind in ("NoCredentialsError", "PartialCredentialsError"):
        return InputError(
            "There are no keys for the object store. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set "
            "AWS_EC2_METADATA_DISABLED=false to use this machine's role."
        )
    if isinstance(error, OSError) or type(error).__module__.startswith(NETWORK_PACKAGES):
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if isinstance(number, int) else kind
        return PassingFault(f"The storage or the network failed ({cause}) in {_place(error)}. Run the command again.")
    frames = "".join(traceback.format_tb(error.__traceback__))
    return LinkcountError(
        f"Unexpected {kind}, which is a fault in linkcount. Its message is withheld because it may quote a record; "
        f"set LINKCOUNT_DEBUG=1 to see it.\n{frames.rstrip()}"
    )


def _place(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    return f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else "an unknown place"
