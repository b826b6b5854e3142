"""`linkcount export`, as a Python function."""

from collections.abc import Iterator
from typing import Literal

import pyarrow as pa

from flows.options import Place
from flows.startup import spare_pandas
from pipeline.errors import InputError, only_safe_errors
from pipeline.export import writers
from pipeline.export.merge import Merger
from pipeline.export.records import open_records
from pipeline.folders.run_folder import read_summary
from pipeline.progress import say
from pipeline.storage import Folder

WORKBOOK = "export.xlsx"
LONGEST_NAME = {"csv": 60, "xlsx": 31}  # of a file, and of a sheet


@only_safe_errors()
def export(
    run: Place,
    out: Place | None = None,
    *,
    file_format: Literal["csv", "xlsx"] = "csv",
    overwrite: bool = False,
    scratch: Place | None = None,
) -> list[str]:
    """Write one merged row for each entity, and each list's rows with their entity ids. Returns the files' paths.

    `out` is a folder, by default `export` in the run's. The lists must be where they were, and unchanged.
    """
    spare_pandas()
    folder = Folder.at(run)
    target, summary = Folder.at(out) if out else folder / "export", read_summary(folder)
    lists = list(summary["records"])
    if file_format not in LONGEST_NAME:
        raise InputError(f"There is no format {file_format!r}. Choose csv or xlsx.")
    if file_format == "xlsx":
        writers.refuse_past_excel(summary["records"], summary["entities"])
    names = writers.safe_names(["entities", *(f"records-{name}" for name in lists)], LONGEST_NAME[file_format])
    files = [WORKBOOK] if file_format == "xlsx" else [f"{name}.csv" for name in names]
    _refuse_to_replace(target, [] if overwrite else files)

    with open_records(folder, Folder.at(scratch) if scratch else None) as records:
        merger, ready = Merger(records), records.scratch / "ready"

        def rows_of(source: str) -> Iterator[pa.Table]:
            for block in records.blocks(source):
                merger.add(block)
                yield block.with_ids()
            say(f"export: list {source!r} done")

        # The merged rows come last, since they need every list to have been read.
        streams = [*zip(names[1:], map(rows_of, lists), strict=True), (names[0], merger.tables())]
        if file_format == "xlsx":
            with writers.open_workbook(ready, WORKBOOK, names, records.scratch) as workbook:
                for name, tables in streams:
                    writers.write_sheet(workbook, name, tables)
        else:
            for name, tables in streams:
                writers.write_csv(ready, f"{name}.csv", tables)
        for name in files:  # only now, so that a failure leaves an earlier export whole
            target.copy_from(ready, name)
    return [f"{target.url}/{name}" for name in files]


def _refuse_to_replace(target: Folder, files: list[str]) -> None:
    store, path = target.locate()
    if store.isfile(path):
        raise InputError(f"--out {target.url} is a file. Name a folder.")
    if taken := next(filter(target.exists, files), None):
        raise InputError(f"{target.url}/{taken} exists. Choose another --out, or replace it with --overwrite.")
