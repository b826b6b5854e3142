"""The errors that users see. A message gives positions and a remedy, never a record's values or id."""

import errno
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

# These report a lost connection with classes of their own, which are not worth importing to recognise.
NETWORK_PACKAGES = ("botocore", "aiobotocore", "aiohttp", "httpx")

_ALLOW = "Check the permissions, or the keys of the object store."
_CHECK_PATH = "Check the path."
_SET_KEYS = (
    "There are no keys for the object store. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set "
    "AWS_EC2_METADATA_DISABLED=false to use this machine's role."
)
_OPEN_ELSEWHERE = 32  # Windows' ERROR_SHARING_VIOLATION

# What the user can mend, by the system's number for it.
_REMEDIES = {
    errno.EACCES: _ALLOW,
    errno.EPERM: _ALLOW,
    errno.EROFS: "Choose a folder on a disk that can be written.",
    errno.ENOENT: "Check the path. If it is part of a run's folder, run the study again.",
    errno.ENOTDIR: _CHECK_PATH,
    errno.EISDIR: _CHECK_PATH,
    errno.EEXIST: _CHECK_PATH,
    errno.ELOOP: "Check the symbolic links on the path.",
    errno.ENAMETOOLONG: "Choose a shorter path.",
    errno.EMFILE: "Raise the limit with `ulimit -n`, or use fewer --workers.",
    errno.EFBIG: "Choose a disk that takes larger files, or raise the limit with `ulimit -f`.",
    errno.ENOLCK: "Choose a folder on a disk that can lock files.",
}
# And by the code in a store's answer, or the class of its client's error.
_STORE_FAULTS = {
    "NoCredentialsError": _SET_KEYS,
    "PartialCredentialsError": _SET_KEYS,
    "ProfileNotFound": "The profile that AWS_PROFILE names does not exist.",
    "ParamValidationError": "The name of the bucket is not valid. Check the URL.",
    "InvalidBucketName": "The name of the bucket is not valid. Check the URL.",
    "NoSuchBucket": "The bucket does not exist. Check the URL, or make the bucket first.",
    "InvalidAccessKeyId": "The object store does not know the key. Check AWS_ACCESS_KEY_ID.",
    "SignatureDoesNotMatch": "The object store refused the secret key. Check AWS_SECRET_ACCESS_KEY.",
    "NotImplemented": "The object store lacks something that a run needs, such as conditional writes.",
    "SSLError": "The object store's certificate is not trusted. Check AWS_ENDPOINT_URL, or set AWS_CA_BUNDLE.",
}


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
        failure = made_safe(error)
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # or the original would ride along in a pickle


def made_safe(error: Exception) -> LinkcountError:
    """The error to show in the place of this one."""
    if isinstance(error, LinkcountError):
        return type(error)(*error.args)
    number = getattr(error, "errno", None)
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return LinkcountError("Out of memory. Set --memory to what the machine has free, or use fewer --workers.")
    if number in (errno.ENOSPC, errno.EDQUOT):
        return LinkcountError(
            "The disk is full. Earlier results and finished stages are intact: free some space, or move temporary "
            "files with --scratch, and run the same command again."
        )
    if message := _fault_of_store(error) or _fault_of_path(error):
        return InputError(message)
    kind = type(error).__name__
    if kind == "EndpointConnectionError":
        return PassingFault("The object store does not answer. Check AWS_ENDPOINT_URL and the network.")
    if isinstance(error, OSError) or type(error).__module__.startswith(NETWORK_PACKAGES):
        cause = os.strerror(number) if isinstance(number, int) else kind
        return PassingFault(f"The storage or the network failed ({cause}) in {_place(error)}. Run the command again.")
    frames = "".join(traceback.format_tb(error.__traceback__))
    return LinkcountError(
        f"Unexpected {kind}, which is a fault in linkcount. Its message is withheld because it may quote a record; "
        f"set LINKCOUNT_DEBUG=1 to see it.\n{frames.rstrip()}"
    )


def _fault_of_store(error: Exception) -> str | None:
    if not type(error).__module__.startswith(("botocore", "builtins")):
        return None
    answer = getattr(error.__cause__ or error, "response", None)  # s3fs raises an OSError from its client's error
    code = answer.get("Error", {}).get("Code") if isinstance(answer, dict) else None
    return _STORE_FAULTS.get(code or type(error).__name__)


def _fault_of_path(error: Exception) -> str | None:
    if not isinstance(error, OSError):
        return None
    path = error.filename2 or error.filename
    if getattr(error, "winerror", None) == _OPEN_ELSEWHERE:
        return f"{path} is open in another program. Close it there first."
    # A store's errors have a class but no number.
    number = error.errno or {PermissionError: errno.EACCES, FileNotFoundError: errno.ENOENT}.get(type(error))
    if number not in _REMEDIES:
        return None
    return f"{os.strerror(number)}{f': {path}' if path else ''}. {_REMEDIES[number]}"


def _place(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    return f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else "an unknown place"
