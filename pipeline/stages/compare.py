"""The compare stage: count the patterns of the blocked pairs, and keep those that the first model finds plausible."""

from typing import Any

from linkcount.pipeline.blocking.compare import compare_blocks
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.mixture import Model


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    pairs = compare_blocks(work, work.stages["block"], Model.read(work.stages["pilot"]))
    work.folder.write_json("summary.json", {"pairs_compared": pairs})
