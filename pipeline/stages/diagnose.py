"""The diagnose stage: what no linkage can achieve with these fields, and what the run's results are good for."""

from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.pilot import Pilot
from linkcount.pipeline.theory.diagnosis import diagnose
from linkcount.pipeline.theory.evidence import Evidence
from linkcount.pipeline.theory.sharing import measure_sharing


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    evidence = Evidence.draw(Model.read(work.stages["fit"]), Pilot.read(work.stages["pilot"]).counts, work.seed)
    limits = diagnose(work.summary, measure_sharing(work), evidence)
    work.folder.write_json("summary.json", {"limits": limits})
    if limits["verdict"] != "links":
        work.warnings.append(limits["explanation"])
