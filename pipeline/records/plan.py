"""Which column of which file feeds each field."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import get_args

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Derived, Recipe, Source, Study, StudyKind, ValuePart, columns_of
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.base import Reader, Span
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.several import Several

SMALL_FILE = 2**20  # bytes
FILES_IN_A_TASK = 500


@dataclass(frozen=True)
class Piece:
    """What one task reads."""

    source: str
    reader: Reader
    span: Span
    columns: dict[str, str]  # the file's heading for each column that the study names and the file has


def recipes(study: Study, source: Source) -> dict[str, tuple[Recipe, StudyKind]]:
    """Return how a list makes each field, and each other column that a rule or the count needs."""
    made = {field: (source.columns.get(field, field), kind) for field, kind in study.fields.items()}
    for name, kind in study.linkage.rule_columns.items():
        made.setdefault(name, (source.columns.get(name, name), kind))
    for stratum in study.carried:
        if stratum not in made and not part_of_field(study, stratum):
            is_read = stratum in (*study.common_columns, *source.own_columns)
            made[stratum] = (source.columns.get(stratum, stratum) if is_read else [], "category")
    return made


def part_of_field(study: Study, name: str) -> Derived | None:
    """Read a stratum such as `birth_date:year`."""
    field, _, part = name.partition(":")
    return Derived(column=field, part=part) if field in study.fields and part in get_args(ValuePart) else None  # type: ignore[arg-type]


def named_columns(study: Study, source: Source) -> list[str]:
    columns = [column for recipe, _ in recipes(study, source).values() for column in columns_of(recipe)]
    return list(dict.fromkeys(filter(None, [source.id, source.person, *columns])))


def open_lists(study: Study, names: list[str], map_tasks: Mapper, guess: bool = False) -> dict[str, list[Reader]]:
    jobs = [(name, some) for name in names for some in _in_batches(find_files(study.lists[name].path))]
    readers: dict[str, list[Reader]] = {name: [] for name in names}
    for (name, _), opened in zip(jobs, map_tasks(partial(_open, study, guess), jobs, "open files"), strict=True):
        readers[name] += opened
    return readers


def _open(study: Study, guess: bool, job: tuple[str, list[File]]) -> list[Reader]:
    source = study.lists[job[0]]
    expected = named_columns(study, source)
    return [open_reader(file, source, expected, guess) for file in job[1]]


def _in_batches(files: list[File]) -> Iterator[list[File]]:
    for small, run in groupby(files, lambda file: 0 < file.size < SMALL_FILE):
        some = list(run)
        step = FILES_IN_A_TASK if small else 1
        yield from (some[at : at + step] for at in range(0, len(some), step))


def cut(study: Study, name: str, readers: list[Reader], size: int, map_tasks: Mapper, guess: bool) -> list[Piece]:
    """Cut a list into pieces of about `size` bytes. With `guess`, small files that are laid out alike share one."""

    def layout(reader: Reader) -> object:
        if not (guess and 0 < reader.file.size < min(SMALL_FILE, size)):
            return reader
        return type(reader), reader.columns, reader.epoch_1904

    pieces = []
    for _, run in groupby(readers, layout):
        alike = list(run)
        columns = find_columns(alike[0].columns, named_columns(study, study.lists[name]), alike[0].file)
        if len(alike) == 1:
            pieces += [Piece(name, alike[0], span, columns) for span in alike[0].spans(size, map_tasks)]
            continue
        step = min(FILES_IN_A_TASK, size // max(reader.file.size for reader in alike))
        pieces += [Piece(name, Several(alike[at : at + step]), Span(), columns) for at in range(0, len(alike), step)]
    return pieces


def find_columns(headings: list[str], names: list[str], origin: object) -> dict[str, str]:
    """Match names to headings exactly, or else whatever their case, accents, spaces and punctuation."""
    by_key: dict[str, list[str]] = {}
    for heading in headings:
        by_key.setdefault(heading_key(heading.rpartition(" (column ")[0] or heading), []).append(heading)
    found = {}
    for name in names:
        alike = [name] if name in headings else by_key.get(heading_key(name), [])
        if len(alike) > 1:
            raise InputError(f"{origin}: {name!r} could be {' or '.join(map(repr, alike))}. Name one in the study.")
        if alike:
            found[name] = alike[0]
    return found


def lacks(headings: list[str], column: str, origin: object) -> str:
    """Offer only a near heading: a file without a header would show its first record in a full list."""
    by_key = {heading_key(heading): heading for heading in headings}
    near = difflib.get_close_matches(heading_key(column), by_key, n=1, cutoff=0.7)
    return f"{origin} has no column {column!r}" + (f" (did you mean {by_key[near[0]]!r}?)." if near else ".")
