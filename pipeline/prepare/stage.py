"""The prepare stage."""

import os
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pipeline.prepare import text
from pipeline.prepare.prepared import Part, Prepared
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work


def inputs(study: Study) -> Any:
    files = [(os.path.getsize(s.path), os.path.getmtime(s.path)) for s in study.lists.values()]
    return [study.model_dump(include={"lists", "fields"}), study.population.by, files]


def run(work: Work) -> None:
    names = sorted(work.study.lists)
    parts = [p for some in work.map(partial(_prepare, work.study, work.folder), names, "read") for p in some]
    records = {name: sum(part.rows for part in parts if part.source == name) for name in names}
    work.folder.write_json(
        "prepared.json", Prepared(records=records, fields=work.study.fields, parts=parts).model_dump()
    )


def _prepare(study: Study, folder: Folder, name: str) -> list[Part]:
    source = study.lists[name]
    if source.path.endswith(".parquet"):
        table = pyarrow.parquet.read_table(source.path)
    else:
        types = dict.fromkeys(pyarrow.csv.open_csv(source.path).schema.names, pa.string())
        table = pyarrow.csv.read_csv(source.path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    parts = []
    for start in range(0, len(table), 250_000):
        rows = table.slice(start, 250_000)
        ids = rows[source.id].combine_chunks().cast(pa.string())
        columns = {"record_id": ids, "uid": text.hashes(ids, name)}
        for prefix, kinds in (("field", study.fields), ("stratum", dict.fromkeys(study.population.by, "text"))):
            for field, kind in kinds.items():
                raw = rows[source.columns.get(field, field)].combine_chunks().cast(pa.string())
                values = text.code(raw) if kind in ("code", "date", "number") else text.words(raw)
                if kind == "date":
                    values = pc.if_else(pc.match_substring_regex(values, r"^\d{8}$"), values, "")
                if kind == "number":
                    values = pc.if_else(pc.match_substring_regex(values, r"^\d+$"), values, "")
                columns[f"{prefix}:{field}"] = pc.if_else(pc.equal(values, ""), None, values)
        part = pa.table(columns)
        file = f"{sorted(study.lists).index(name)}-{len(parts)}.arrow"
        folder.write_table(file, part)
        parts.append(Part(source=name, file=file, rows=len(part), size=part.nbytes))
    return parts
