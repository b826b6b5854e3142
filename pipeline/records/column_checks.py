"""Whether the files of the lists have the columns that the study names."""

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source, Study, columns_of
from linkcount.pipeline.records.plan import find_columns, lacks, named_columns, recipes
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.base import Reader
from linkcount.pipeline.records.readers.endings import steps
from linkcount.pipeline.records.readers.files import list_files
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.skipped import is_notes, is_set_aside

MOST_NAMED = 5  # files in one warning


def check_columns(study: Study, readers: dict[str, list[Reader]]) -> list[str]:
    """Refuse a column that was asked for by name and is not there. Return warnings about the lesser gaps."""
    warnings = []
    fed = set()
    for name, source in sorted(study.lists.items()):
        expected = named_columns(study, source)
        layouts = {tuple(reader.columns): reader for reader in reversed(readers[name])}
        found = [(reader, find_columns(reader.columns, expected, reader.file)) for reader in reversed(layouts.values())]
        warnings += _check_skipped(name, source, expected)
        for reader, columns in found:
            if not columns and any(others for _, others in found):
                raise InputError(
                    f"list {name!r}: {reader.file} has none of the list's columns. Move it out of the folder, or "
                    "name the list's files by a pattern such as *.csv."
                )
            for key, column in (("id", source.id), ("person", source.person)):
                if column and column not in columns:
                    raise InputError(f"list {name!r}: {_lacks(reader, column)} Correct `{key}`, or leave it out.")
        for field, (recipe, _) in recipes(study, source).items():
            for column in columns_of(recipe):
                lacking = [reader for reader, columns in found if column not in columns]
                if len(lacking) < len(found):
                    fed.add(field)
                elif field in source.columns:
                    raise InputError(f"list {name!r}: {_lacks(lacking[0], column)} Correct `columns.{field}`.")
                # A rule may well be about a column that only one list has, such as a date of death.
                is_expected = field in (*study.fields, *study.carried) or len(lacking) < len(found)
                if lacking and is_expected:
                    warnings.append(f"List {name!r}: {_lacks(lacking[0], column)} It is missing for those records.")
    for name, source in sorted(study.lists.items()):
        for field in recipes(study, source):
            if field not in fed:
                raise InputError(
                    f"No list has a column for {field!r}: {_lacks(readers[name][0], field)} "
                    "Correct the name, or say under each list's `columns` which column holds it."
                )
    return warnings


def _check_skipped(name: str, source: Source, expected: list[str]) -> list[str]:
    """Refuse a file that is named like notes but laid out like the list. Name the others that were skipped."""
    skipped = list_files(source.path).skipped
    for file in skipped:
        path = file.member or steps(file.url)[-1]
        if is_notes(path) and not is_set_aside(path) and _has_columns(file, source, expected):
            raise InputError(
                f"list {name!r}: {file} is named like notes, but has the list's columns. Rename it if it holds "
                "records, or else move it out of the folder."
            )
    if not skipped:
        return []
    more = f" and {len(skipped) - MOST_NAMED:,} more" * (len(skipped) > MOST_NAMED)
    return [f"List {name!r}: skipped {', '.join(map(str, skipped[:MOST_NAMED]))}{more}, as no part of the list."]


def _has_columns(file: File, source: Source, expected: list[str]) -> bool:
    try:
        found = find_columns(open_reader(file, source, expected).columns, expected, file)
    except (InputError, IsADirectoryError):
        return False
    return 2 * len(found) > len(expected)


def _lacks(reader: Reader, column: str) -> str:
    if reader.choices.get("header_row") == 0:
        return f"{reader.file} has no column {column!r}, and seems to have no header (if it has, set `header_row`)."
    return lacks(reader.columns, column, reader.file)
