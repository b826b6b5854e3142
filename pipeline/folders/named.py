"""A folder that the user names for a command to write into."""

import os

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder


def folder_named(option: str, place: str | os.PathLike[str] | Folder) -> Folder:
    folder = Folder.at(place)
    if folder.local and os.path.exists(folder.url) and not os.path.isdir(folder.url):
        raise InputError(f"{option} {folder.url} is a file. Name a folder.")
    return folder
