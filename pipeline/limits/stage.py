"""The diagnose stage: what no linkage can achieve with these fields, and what the run's results are good for."""

from typing import Any

from pipeline.fit.model import Model
from pipeline.limits.diagnosis import diagnose
from pipeline.limits.evidence import Evidence
from pipeline.limits.sharing import measure_sharing
from pipeline.pilot.stage import Pilot
from pipeline.study import Study
from pipeline.work import Work


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    evidence = Evidence.draw(Model.read(work.stages["fit"]), Pilot.read(work.stages["pilot"]).counts, work.seed)
    limits = diagnose(work.summary, measure_sharing(work), evidence)
    work.folder.write_json("summary.json", {"limits": limits})
    if limits["verdict"] != "links":
        work.warnings.append(limits["explanation"])
