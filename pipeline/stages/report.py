"""The report stage."""

from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.results.report.overlaps import Overlaps, read_table
from linkcount.pipeline.results.report.page import render


def inputs(study: Study) -> Any:
    return [study.notes, study.report.language]  # the earlier stages cover the rest of the study


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    lists = list(prepared.records)
    table = read_table(work.stages["tabulate"] / "publish", lists)
    work.folder.write_text("publish/report.html", render(work.summary, work.study, prepared, Overlaps.of(table, lists)))
