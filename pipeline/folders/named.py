"""A folder that the user names for a command to write into."""

import os
import uuid

from linkcount.pipeline.core.errors import InputError, made_safe
from linkcount.pipeline.core.storage import Folder


def folder_named(option: str, place: str | os.PathLike[str] | Folder) -> Folder:
    folder = Folder.at(place)
    if folder.local and os.path.lexists(folder.url) and not os.path.isdir(folder.url):
        raise InputError(f"{option} {folder.url} is a file. Name a folder.")
    if folder.url.startswith(("http://", "https://")):
        raise InputError(f"{option} {folder.url} is a web address, which cannot be written. Name a folder or a bucket.")
    return folder


def require_writable(option: str, folder: Folder) -> None:
    """Make the folder and try a write, so that a wrong one is refused by name before any work is done."""
    probe = f".probe-{uuid.uuid4().hex[:12]}"
    try:
        folder_named(option, folder).write_text(probe, "")
        folder.remove(probe)
    except InputError:
        raise
    except Exception as error:
        failure = made_safe(error)
        # The system's own word on a local path says all, such as for a name that Windows does not allow.
        if folder.local and isinstance(error, OSError):
            failure = InputError(f"{error.strerror}. Choose another folder, or mend this one.")
        raise type(failure)(f"Cannot write to {option} {folder.url}: {failure}") from None


def is_writable(folder: Folder) -> bool:
    try:
        require_writable("", folder)
    except InputError:
        return False
    return True
