"""The few things that Windows does otherwise: private files, syncing, and child processes."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import Any


def full_path(path: str) -> str:
    """An absolute path with forward slashes, which Windows accepts too. Paths and URLs then split alike."""
    return os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")


def make_private(path: str) -> None:
    """Let only this user open a file or folder, unless it is someone else's or its disk keeps no permissions."""
    if sys.platform == "win32":
        import win32api
        import win32security as security

        token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
        user = security.ConvertSidToStringSid(security.GetTokenInformation(token, security.TokenUser)[0])
        # Nothing is inherited from above (P), and the user has full access (FA) here and below (OICI).
        rules = security.ConvertStringSecurityDescriptorToSecurityDescriptor(f"D:P(A;OICI;FA;;;{user})", 1)
        with suppress(security.error):
            security.SetFileSecurity(path, security.DACL_SECURITY_INFORMATION, rules)
    else:
        with suppress(OSError):
            os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)


def make_private_folder(path: str) -> None:
    """Make a folder and any that are missing above it. One that exists keeps its permissions."""
    if os.path.isdir(path):
        return
    if (above := os.path.dirname(path)) != path:
        make_private_folder(above)
    with suppress(FileExistsError):
        os.mkdir(path, 0o700)
        make_private(path)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`, which creates a file that only this user can read."""
    descriptor = os.open(path, flags, 0o600)
    make_private(path)
    return descriptor


def sync(path: str) -> None:
    """Wait until a file or a folder's listing is on the disk."""
    if sys.platform == "win32":  # it cannot open a folder, and syncs only what is open for writing
        if os.path.isdir(path):
            return
        flags = os.O_RDWR
    else:
        flags = os.O_RDONLY
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_apart(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[str]":
    """Run one of our modules in a process that Ctrl-C does not reach. It learns of our death when its input closes."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    else:
        options["start_new_session"] = True
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **options)
