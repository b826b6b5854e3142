"""Write each record's entity id into a table of a database, all or nothing."""

import os

import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import absolute
from linkcount.pipeline.core.system import make_private
from linkcount.pipeline.databases import KINDS, connect
from linkcount.pipeline.databases.base import BATCH_ROWS
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.records.readers.endings import named_format, split_part
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.results.export.records import ENTITIES, entity_batches

DEFAULT_TABLE = "entities"


def is_database(out: str | os.PathLike[str]) -> bool:
    place = split_part(absolute(out))[0]
    return named_format(place) in (*KINDS, "database") and not os.path.isdir(place)


def write_back(run: Folder, out: str | os.PathLike[str], overwrite: bool) -> str:
    """Return the database and table that were written."""
    stages = stage_folders(run)
    place, table = split_part(absolute(out))
    kind = find_files(place)[0].format() if os.path.isfile(place) and os.path.getsize(place) else named_format(place)
    kind = "sqlite" if kind == "database" else kind
    if kind not in KINDS or (kind != "postgresql" and not os.path.isdir(os.path.dirname(place))):
        raise InputError(f"--out {place} is no SQLite or DuckDB file in a folder of this machine.")
    is_new = kind != "postgresql" and not os.path.exists(place)
    with connect(kind, place, write=True) as database:
        if is_new:
            make_private(place)
        rows = pa.RecordBatchReader.from_batches(ENTITIES, entity_batches(stages, BATCH_ROWS))
        database.replace_rows(table or DEFAULT_TABLE, rows, overwrite)
    return f"{place}#{table or DEFAULT_TABLE}"
