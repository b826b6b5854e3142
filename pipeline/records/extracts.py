"""A list in a database is copied once, since its rows may change, or come in another order, at the next query."""

import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Source, Study
from linkcount.pipeline.databases import KINDS
from linkcount.pipeline.records.frames import frame_folder
from linkcount.pipeline.records.readers.column_text import as_text_or_bytes
from linkcount.pipeline.records.readers.database import Database
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.readers.list_file import File


def in_databases(study: Study) -> list[str]:
    """Return the names of the lists that are a table or query."""
    found = {name: find_files(source.path) for name, source in study.lists.items()}
    return [name for name, files in found.items() if len(files) == 1 and _is_database(files[0])]


def _is_database(file: File) -> bool:
    with file.errors():
        return file.format() in KINDS


def save_extracts(study: Study, folder: Folder) -> None:
    """`folder` is the prepare stage's."""
    names = in_databases(study)
    for name, source in study.lists.items():
        if name in names:
            _save(source, folder, _file_name(name))
        elif source.table or source.query:
            raise InputError(f"list {name!r} has a `table` or `query`, but its `path` is not one database.")


def reading_extracts(study: Study, folder: Folder) -> Study:
    """Return the study with the saved copies in place of the databases."""
    study = study.model_copy(deep=True)
    for name, source in study.lists.items():
        if folder.exists(_file_name(name)):
            source.path = (folder / _file_name(name)).url
    return study


def _file_name(name: str) -> str:
    return f"extracts/{frame_folder(name)}.parquet"


def _save(source: Source, folder: Folder, name: str) -> None:
    (file,) = find_files(source.path)
    reader = Database(file, source, file.format())
    schema = pa.schema((column, pa.string()) for column in reader.header)
    with folder.create(name) as stream, pq.ParquetWriter(stream, schema) as writer:
        for table in reader.tables():
            writer.write_table(pa.table([*map(_as_strings, as_text_or_bytes(table, file).columns)], schema=schema))


def _as_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Bytes that are no text pass as they are, and are judged when the copy is read."""
    if column.type == pa.binary():
        return pa.chunked_array([chunk.view(pa.string()) for chunk in column.chunks], pa.string())
    return column.cast(pa.string())
