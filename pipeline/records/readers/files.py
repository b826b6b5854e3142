"""From the path of a list to its files."""

import ftplib
import glob
import os
import zipfile
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import absolute
from linkcount.pipeline.records.readers.endings import FORMATS, endings, is_web, named_format, printable, split_part
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.places import Disk, Store
from linkcount.pipeline.records.readers.skipped import refuse_versioned, sort_out
from linkcount.pipeline.records.readers.streams import is_local, serves_ranges

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


@dataclass
class Listing:
    files: list[File] = field(default_factory=list)  # in the order of their names
    skipped: list[File] = field(default_factory=list)  # those that a person should hear of


def find_files(url: str) -> list[File]:
    """Return the files that a file's, folder's or glob's path names, in the order of their names."""
    return list_files(url).files


def list_files(url: str) -> Listing:
    path, part = split_part(absolute(url))
    if named_format(path) == "postgresql":
        return Listing([File(path, 0, part=part)])
    try:
        found = _listing(Disk() if is_local(path) else Store(path), path)
    except ftplib.error_perm:
        raise InputError(f"{url}: the server refused the user or the path. Check both.") from None
    listing = Listing(skipped=found.skipped)
    for file in found.files:
        inner = _members(file) if endings(file.url)[0] == "zip" else Listing([replace(file, part=part)])
        listing.files += inner.files
        listing.skipped += inner.skipped
    if not listing.files:
        raise InputError(f"{url}: no such file, or no table in it. Check the path.")
    return listing


def _listing(place: Disk | Store, url: str) -> Listing:
    if place.is_file(url):
        return Listing([_file(place, url, place.size(url))])
    passed_over: list[str] = []
    if place.is_folder(url):
        root = url
        sizes = place.contents(root)
    elif glob.has_magic(url):
        root, pattern = place.split(url)
        sizes, passed_over = _matched(place, root, pattern)
    else:
        return Listing()
    table = root
    while "=" in os.path.basename(table.rstrip("/")):  # one partition of a table
        table = os.path.dirname(table.rstrip("/"))
    refuse_versioned([*sizes, *["_delta_log"] * place.exists(place.join(table, "_delta_log"))], url)
    names, skipped = sort_out(sizes, lambda name: place.exists(place.join(root, name)))
    return Listing(
        [_file(place, place.join(root, name), sizes[name], _partition(name)) for name in names],
        [File(place.join(root, name), sizes.get(name, 0)) for name in skipped + passed_over],
    )


def _matched(place: Disk | Store, root: str, pattern: str) -> tuple[dict[str, int], list[str]]:
    """Return the sizes of the files that a pattern names, and the folders that it matches but does not open.

    A folder is opened if it is named like a file, as Spark names them, or if the pattern matches no file.
    """
    found = place.matches(root, pattern)
    sizes = {name: size for name, size in found.items() if size is not None}
    folders = [name for name in found if name not in sizes and "**" not in pattern]
    opened = [name for name in folders if not sizes or endings(name)[0] in FORMATS]
    for name in opened:
        sizes |= {f"{name}/{inner}": size for inner, size in place.contents(place.join(root, name)).items()}
    return sizes, [name for name in folders if name not in opened]


def _file(place: Disk | Store, url: str, size: int, partition: tuple[tuple[str, str], ...] = ()) -> File:
    if size < 0:
        raise InputError(f"{url} is a broken link, or no ordinary file. Mend it, or move it out of the folder.")
    ranges = not is_web(url) or (size > 1 and serves_ranges(url))
    return File(url, size, partition=partition, ranges=ranges, tag=place.tag(url))


def _members(file: File) -> Listing:
    entries = {entry.filename: entry for entry in file.entries()}
    refuse_versioned(list(entries), str(file))
    names, skipped = sort_out({name: entry.file_size for name, entry in entries.items()}, entries.__contains__)
    if not names or any(entries[name].flag_bits & 1 for name in names):
        raise InputError(f"{file} has a password, or holds no table. Unpack it first.")
    if any(entries[name].compress_type not in _ZIP_METHODS for name in names):
        raise InputError(
            f"{file} is packed by a method that cannot be read, such as the Deflate64 that Windows uses for large "
            "files. Unpack it first."
        )

    def member(name: str) -> File:
        return replace(file, size=entries[name].file_size, member=name, partition=file.partition + _partition(name))

    return Listing([*map(member, names)], [*map(member, skipped)])


def _partition(name: str) -> tuple[tuple[str, str], ...]:
    steps = [unquote(step).partition("=") for step in name.split("/")[:-1] if "=" in step]
    return tuple(
        (printable(column), "" if value == "__HIVE_DEFAULT_PARTITION__" else value) for column, _, value in steps
    )
