"""Which column of which file feeds each field."""

import difflib
from dataclasses import dataclass
from functools import partial
from typing import get_args

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Derived, Recipe, Source, Study, StudyKind, ValuePart, columns_of
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.base import Reader, Span
from linkcount.pipeline.records.readers.files import File, find_files


@dataclass(frozen=True)
class Piece:
    """What one task reads."""

    source: str
    reader: Reader
    span: Span
    columns: dict[str, str]  # the file's heading for each column that the study names and the file has


def recipes(study: Study, source: Source) -> dict[str, tuple[Recipe, StudyKind]]:
    """Return how a list makes each field, and each stratum that is no field."""
    made = {field: (source.columns.get(field, field), kind) for field, kind in study.fields.items()}
    for stratum in study.population.by:
        if stratum not in made and not part_of_field(study, stratum):
            made[stratum] = (source.columns.get(stratum, stratum), "category")
    return made


def part_of_field(study: Study, name: str) -> Derived | None:
    """Read a stratum such as `birth_date:year`."""
    field, _, part = name.partition(":")
    return Derived(column=field, part=part) if field in study.fields and part in get_args(ValuePart) else None  # type: ignore[arg-type]


def named_columns(study: Study, source: Source) -> list[str]:
    columns = [column for recipe, _ in recipes(study, source).values() for column in columns_of(recipe)]
    return list(dict.fromkeys([source.id, *columns] if source.id else columns))


def open_lists(study: Study, names: list[str], map_tasks: Mapper) -> dict[str, list[Reader]]:
    files = [(name, file) for name in names for file in find_files(study.lists[name].path)]
    readers: dict[str, list[Reader]] = {name: [] for name in names}
    for (name, _), reader in zip(files, map_tasks(partial(_open, study), files, "open files"), strict=True):
        readers[name].append(reader)
    return readers


def _open(study: Study, item: tuple[str, File]) -> Reader:
    source = study.lists[item[0]]
    return open_reader(item[1], source, named_columns(study, source))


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


def check_columns(study: Study, readers: dict[str, list[Reader]]) -> list[str]:
    """Refuse a column that was asked for by name and is not there. Return warnings about the lesser gaps."""
    warnings = []
    fed = set()
    for name, source in sorted(study.lists.items()):
        found = [
            (reader, find_columns(reader.columns, named_columns(study, source), reader.file))
            for reader in readers[name]
        ]
        for reader, columns in found:
            if not columns and any(others for _, others in found):
                raise InputError(
                    f"list {name!r}: {reader.file} has none of the list's columns. Move it out of the folder, or "
                    "name the list's files by a pattern such as *.csv."
                )
            if source.id and source.id not in columns:
                raise InputError(f"list {name!r}: {_lacks(reader, source.id)} Correct `id`, or leave it out.")
        for field, (recipe, _) in recipes(study, source).items():
            for column in columns_of(recipe):
                lacking = [reader for reader, columns in found if column not in columns]
                if len(lacking) < len(found):
                    fed.add(field)
                elif field in source.columns:
                    raise InputError(f"list {name!r}: {_lacks(lacking[0], column)} Correct `columns.{field}`.")
                if lacking:
                    warnings.append(f"List {name!r}: {_lacks(lacking[0], column)} It is missing for those records.")
    for name, source in sorted(study.lists.items()):
        for field in recipes(study, source):
            if field not in fed:
                raise InputError(
                    f"No list has a column for {field!r}: {_lacks(readers[name][0], field)} "
                    "Correct the name, or say under each list's `columns` which column holds it."
                )
    return warnings


def _lacks(reader: Reader, column: str) -> str:
    if reader.choices.get("header_row") == 0:
        return f"{reader.file} has no column {column!r}, and seems to have no header (if it has, set `header_row`)."
    return lacks(reader.columns, column, reader.file)


def lacks(headings: list[str], column: str, origin: object) -> str:
    """Offer only a near heading: a file without a header would show its first record in a full list."""
    by_key = {heading_key(heading): heading for heading in headings}
    near = difflib.get_close_matches(heading_key(column), by_key, n=1, cutoff=0.7)
    return f"{origin} has no column {column!r}" + (f" (did you mean {by_key[near[0]]!r}?)." if near else ".")
