"""`linkcount archive`, as a Python function."""

from linkcount.options import Place
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.named import folder_named, require_writable
from linkcount.pipeline.folders.written import LITTER, MANIFEST, Written
from linkcount.pipeline.results.archive import FILES, guarded, write_archive


def archive(run: Place, out: Place) -> str:
    """Write a folder with no personal data, from which anyone can repeat the run's population figures.

    `estimate`, `breakdown` and `sensitivity` take it in place of the run. Returns the folder.
    """
    folder = folder_named("--out", out)
    if set(folder.names()) - {*FILES, MANIFEST, *LITTER}:
        raise InputError(f"--out {folder.url} holds other files, which would be shared with it. Name a new folder.")
    strata, about = guarded(Folder.at(run))
    require_writable("--out", folder)
    with (Written.read(folder) or Written(folder)).replacing(FILES):
        write_archive(folder, strata, about)
    return folder.url
