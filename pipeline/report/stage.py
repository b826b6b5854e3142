"""The report stage."""

from typing import Any

from pipeline.prepare.prepared import Prepared
from pipeline.report.overlaps import Overlaps, read_table
from pipeline.report.page import render
from pipeline.study import Study
from pipeline.work import Work


def inputs(study: Study) -> Any:
    return study.notes  # the earlier stages cover the rest of the study


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    lists = list(prepared.records)
    table = read_table(work.stages["tabulate"] / "publish", lists)
    work.folder.write_text("publish/report.html", render(work.summary, work.study, prepared, Overlaps.of(table, lists)))
