"""The values of some records, as a person wants to see them."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, columns_of
from linkcount.pipeline.records.originals import original_rows
from linkcount.pipeline.records.plan import find_columns
from linkcount.pipeline.records.prepared import Prepared, Record

Values = dict[str, str]


def record_values(study: Study, folder: Folder, records: Iterable[Record]) -> dict[Record, Values]:
    """Each compared field as it was written, then the list's other columns. `folder` is the prepare stage's."""
    prepared = Prepared.read(folder)
    wanted = sorted(set(records))
    found: dict[Record, Values] = {}
    for name in dict(wanted):
        ids = pa.array([record_id for source, record_id in wanted if source == name], pa.string())
        try:
            values = _as_written(study, folder, prepared, name, ids)
        except InputError:
            say(f"warning: the list {name!r} has changed or gone since the run, so its values are shown as compared.")
            values = _as_compared(folder, prepared, name, ids)
        found |= {(name, record_id): row for record_id, row in values.items()}
    return found


def _as_written(study: Study, folder: Folder, prepared: Prepared, name: str, ids: pa.Array) -> dict[str, Values]:
    source = study.lists[name]
    rows: dict[str, Values] = {}
    for block_ids, table in original_rows(study, folder, name):
        is_wanted = pc.is_in(block_ids, ids)
        rows |= dict(zip(block_ids.filter(is_wanted).to_pylist(), table.filter(is_wanted).to_pylist(), strict=True))
        if len(rows) == len(ids):
            break
    headings = list(next(iter(rows.values()), {}))
    columns: dict[str, list[str]] = {field: [] for field in prepared.fields}
    for field in study.fields:
        compared = prepared.aliases.get(field, field).partition(":")[0]
        recipe = columns_of(source.columns.get(field, field))
        columns.setdefault(compared, []).extend(find_columns(headings, recipe, name).values())
    used = {*find_columns(headings, [source.id or ""], name).values(), *(c for some in columns.values() for c in some)}
    for heading in headings:
        if heading not in used:
            columns[f"{heading} (not compared)" if heading in columns else heading] = [heading]
    return {
        record_id: {label: " ".join(row[one] for one in some if row[one]) for label, some in columns.items()}
        for record_id, row in rows.items()
    }


def _as_compared(folder: Folder, prepared: Prepared, name: str, ids: pa.Array) -> dict[str, Values]:
    found = {}
    for part in prepared.parts:
        if part.source == name:
            table = folder.read_table(part.file)
            for row in table.filter(pc.is_in(table["record_id"], ids)).to_pylist():
                found[row["record_id"]] = {field: row[f"field:{field}"] or "" for field in prepared.fields}
    return found
