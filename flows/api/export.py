"""`linkcount export`, as a Python function."""

from collections.abc import Iterator
from typing import Literal

import pyarrow as pa

from linkcount.options import Place
from linkcount.pipeline.core.errors import InputError, only_safe_errors
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.run_folder import read_summary, stage_folders
from linkcount.pipeline.results.export import writers
from linkcount.pipeline.results.export.draws import entity_draws
from linkcount.pipeline.results.export.examples import examples
from linkcount.pipeline.results.export.merge import Merger
from linkcount.pipeline.results.export.records import Records, open_records
from linkcount.pipeline.results.export.write_back import is_database, write_back
from linkcount.pipeline.results.report.page import with_records

WORKBOOK = "export.xlsx"
PAGE = "report-with-records.html"
LONGEST_FILE_NAME = 60
LONGEST_SHEET_NAME = 31


@only_safe_errors()
def export(
    run: Place,
    out: Place | None = None,
    *,
    file_format: Literal["csv", "parquet", "xlsx", "html"] = "csv",
    overwrite: bool = False,
    scratch: Place | None = None,
    draws: int | None = None,
) -> list[str]:
    """Write one merged row for each entity, and each list's rows with their entity ids. Returns the files' paths.

    The format "html" writes instead a copy of the report that shows doubtful pairs and some entities.
    `out` is a folder, by default `export` in the run's. The lists must be where they were, and unchanged.
    If `out` is a database, such as "postgresql://me@host/db#entities", that table gets each record's entity id.
    With `draws`, one file is written instead: so many plausible versions of who is who.
    """
    folder = Folder.at(run)
    if draws is not None:
        if file_format not in ("csv", "parquet") or (out and is_database(out)):
            raise InputError("--draws writes a CSV or Parquet file. Name a folder, and one of those formats.")
        target = Folder.at(out) if out else folder / "export"
        name = f"entity-draws.{file_format}"
        _refuse_to_replace(target, [] if overwrite else [name])
        write = writers.write_csv if file_format == "csv" else writers.write_parquet
        write(target, name, entity_draws(stage_folders(folder)["resolve"], draws))
        return [f"{target.url}/{name}"]
    if out and is_database(out):
        if file_format != "csv":
            raise InputError("--format is for files. Leave it out when --out is a database.")
        return [write_back(folder, out, overwrite)]
    target = Folder.at(out) if out else folder / "export"
    summary = read_summary(folder)
    names = ["entities", *(f"records-{name}" for name in summary["records"])]
    names = writers.safe_names(names, LONGEST_SHEET_NAME if file_format == "xlsx" else LONGEST_FILE_NAME)
    formats = {ending: [f"{name}.{ending}" for name in names] for ending in ("csv", "parquet")}
    formats |= {"xlsx": [WORKBOOK], "html": [PAGE]}
    if not (files := formats.get(file_format)):
        raise InputError(f"There is no format {file_format!r}. Choose csv, parquet, xlsx or html.")
    if file_format == "xlsx":
        writers.refuse_many_rows(summary["records"], summary["entities"])
    _refuse_to_replace(target, [] if overwrite else files)

    with open_records(folder, Folder.at(scratch) if scratch else None, spare=target) as records:
        ready = records.scratch / "ready"
        if file_format == "html":
            with (records.stages["report"] / "publish").open("report.html") as file:
                page = file.read().decode()
            shown = examples(folder, records, summary["entities"])
            ready.write_text(PAGE, with_records(page, list(records.prepared.fields), *shown))
        elif file_format == "xlsx":
            _refuse_past_excel(records)
            with writers.open_workbook(ready, WORKBOOK, names, records.scratch) as workbook:
                for name, tables in _streams(records, list(summary["records"]), names):
                    writers.write_sheet(workbook, name, tables)
        else:
            write = writers.write_csv if file_format == "csv" else writers.write_parquet
            for name, tables in _streams(records, list(summary["records"]), files):
                write(ready, name, tables)
        for name in files:  # only now, so that a failure leaves an earlier export whole
            target.copy_from(ready, name)
    return [f"{target.url}/{name}" for name in files]


def _streams(records: Records, lists: list[str], names: list[str]) -> list[tuple[str, Iterator[pa.Table]]]:
    """The merged rows have the first name but come last, since they need every list to have been read."""
    merger = Merger(records)

    def rows_of(source: str) -> Iterator[pa.Table]:
        for block in records.blocks(source):
            merger.add(block)
            yield block.with_ids()
        say(f"export: list {source!r} done")

    return [*zip(names[1:], map(rows_of, lists), strict=True), (names[0], merger.tables())]


def _refuse_past_excel(records: Records) -> None:
    """Reading the lists once more takes a small part of the time that writing a workbook does."""
    writers.refuse_many_columns(Merger(records).width(next(records.blocks(name)) for name in records.prepared.records))
    for name in records.prepared.records:
        writers.refuse_long_cells((block.given for block in records.blocks(name)), name)


def _refuse_to_replace(target: Folder, files: list[str]) -> None:
    store, path = target.locate()
    if store.isfile(path):
        raise InputError(f"--out {target.url} is a file. Name a folder.")
    if taken := next(filter(target.exists, files), None):
        raise InputError(f"{target.url}/{taken} exists. Choose another --out, or replace it with --overwrite.")
