"""Object stores and other file systems that a URL names. A path is always literal, and never a pattern."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Any

import fsspec

from linkcount.pipeline.core.errors import InputError, LinkcountError

REQUESTS_AT_ONCE = 10  # to an object store, where a small request is mostly waiting
KEYS_IN_A_REQUEST = 1000  # the most that S3 deletes at once


def file_system(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return the file system of a path or URL, and the path within it."""
    protocol, is_url, _ = url.partition("://")
    if not is_url:
        return fsspec.filesystem("file"), url
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        raise InputError(f"{protocol}:// needs a package that is not installed. {error}") from None
    except ValueError:
        raise InputError(f"{protocol}:// is no known kind of storage. Give a path, or a URL such as s3://.") from None
    try:
        store, path = fsspec.url_to_fs(url, use_listings_cache=False)  # other processes write here too
        if "s3" in store.protocol:
            _ = store.s3  # its client, which reads the settings when it is first asked for
    except (ValueError, TypeError):
        raise InputError(f"{url} cannot be opened. Check the URL, and the store's address and keys.") from None
    return store, path


def remove_tree(url: str) -> None:
    """Remove a file, or a folder with all that it holds. fsspec's own `rm` would read brackets and stars as a glob."""
    store, path = file_system(url)
    files = store.find(path)
    if "s3" in store.protocol:
        # Stores built on a file system keep empty folders, which then block a file of the same name.
        above = {str(folder) for file in files for folder in PurePosixPath(file).parents}
        folders = [] if files == [path] else {path, *(folder for folder in above if folder.startswith(f"{path}/"))}
        _delete_from_s3(store, url, files)
        for folder in sorted(folders, reverse=True):
            store.rm_file(f"{folder}/")
    else:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(store.rm_file, files))


def _delete_from_s3(store: Any, url: str, files: list[str]) -> None:
    """S3 answers a bulk delete with success, and lists in its answer the keys that it has kept."""
    failures = []
    for first in range(0, len(files), KEYS_IN_A_REQUEST):
        keys = [{"Key": file.partition("/")[2]} for file in files[first : first + KEYS_IN_A_REQUEST]]
        bucket = files[first].partition("/")[0]
        answer = store.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys, "Quiet": True})
        failures += answer.get("Errors", [])
    if failures:
        raise LinkcountError(
            f"The store did not delete {len(failures):,} file(s) under {url} ({failures[0].get('Code')}). They may "
            "hold personal data: delete them yourself, and check that the keys allow deleting."
        )
