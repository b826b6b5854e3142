"""The files in a list's folder that are no part of the list. Every other file is read or refused."""

import re
from collections.abc import Callable
from functools import cache

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.folders.run_folder import FRAMES_FOLDER, FURTHER_OUTPUTS, LOCK, OUTPUTS, POINTER, STAGES_FOLDER
from linkcount.pipeline.records.readers.endings import FORMATS, endings

Exists = Callable[[str], bool]  # of a path within the list's folder

_SYSTEM = re.compile(r"(?i)(^|/)(\.|~\$|__MACOSX/|thumbs\.db$|desktop\.ini$)|\$folder\$$|\.(crc|md5|sha\d+|sas7bcat)$")
_LEFT_BY_A_RUN = re.compile(r"(^|/)((linkcount|export)-[0-9a-f]{12}|replaced-\d{4}-\d\d-\d\dT\d{6}Z)/")
_NOTES = re.compile(r"(?i)read.?me|leeme|notes?\b|licen[cs]e|metadata|manifest|schema|codebook|datapackage|sums?\b")
_DOCUMENTS = ("", "txt", "json", "pdf", "doc", "docx", "odt", "rtf", "htm", "html", "xml")
_PROGRAMS = ("toml", "yaml", "yml", "md", "rst", "py", "ipynb", "r", "rmd", "do", "sps", "sas", "sh", "log")
_OF_A_RUN = {*OUTPUTS, *FURTHER_OUTPUTS, STAGES_FOLDER, POINTER, FRAMES_FOLDER, "export", "decisions.csv"}
_DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp$")
_VERSIONED = {"Delta": r"(^|/)_delta_log(/|$)", "Iceberg": r"(^|/)metadata/.*\.metadata\.json$", "Hudi": r"\.hoodie/"}


def sort_out(sizes: dict[str, int], exists: Exists) -> tuple[list[str], list[str]]:
    """Return the names to read, and the skipped ones that a person should hear of."""
    is_run = cache(lambda folder: _is_run(folder, exists))
    names = [name for name in sorted(sizes) if not _is_marker(name, sizes[name]) and not _of_a_run(name, is_run)]
    aside = {name for name in names if is_set_aside(name) or endings(name)[0] in _PROGRAMS}
    notes = {name for name in names if is_notes(name)}
    if not set(names) - aside - notes:  # a list may well be called licences.txt
        notes = {name for name in notes if endings(name)[0] not in FORMATS}
    skipped = aside | notes
    return [name for name in names if name not in skipped], sorted(skipped)


def is_set_aside(name: str) -> bool:
    return any(step.startswith("_") for step in name.split("/"))


def is_notes(name: str) -> bool:
    return endings(name)[0] in _DOCUMENTS and bool(_NOTES.search(name.rpartition("/")[2]))


def refuse_versioned(names: list[str], url: str) -> None:
    """Such a table keeps the files of its earlier versions beside those of the present one."""
    for kind, pattern in _VERSIONED.items():
        if any(re.search(pattern, name) for name in names):
            raise InputError(
                f"{url} holds a {kind} table, whose files include rows that have since been changed or deleted. "
                "Save its present version as Parquet, or load it with its own library and give the frame."
            )


def _is_marker(name: str, size: int) -> bool:
    """Whether a system or a program left this file, as Spark leaves _SUCCESS."""
    if _SYSTEM.search(name) or _LEFT_BY_A_RUN.search(name):
        return True
    return endings(name)[0] not in (*FORMATS, "zip") and (not size or is_set_aside(name))


def _of_a_run(name: str, is_run: Exists) -> bool:
    steps = _DRAFT.sub("", name).split("/")
    folders = ("".join(f"{step}/" for step in steps[:at]) for at, step in enumerate(steps) if step in _OF_A_RUN)
    return any(map(is_run, folders))


def _is_run(folder: str, exists: Exists) -> bool:
    if exists(f"{folder}{STAGES_FOLDER}/{LOCK}") or exists(folder + POINTER):
        return True
    return all(exists(folder + name) for name in ("summary.json", "entities.parquet"))
