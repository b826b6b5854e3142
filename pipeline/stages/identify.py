"""The identify stage. Without a previous run it has nothing to do, and the entities keep the ids from `resolve`."""

from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.register.drift import drift_warnings


def inputs(study: Study) -> Any:
    return None  # the runner adds the previous run


def run(work: Work) -> None:
    if work.previous is None:
        return
    from linkcount.pipeline.register.inherit import inherit_ids

    before = read_summary(work.previous)
    now = work.summary | {"records": Prepared.read(work.stages["prepare"]).records}
    generation = before.get("changes", {}).get("generation", 1) + 1
    counts = inherit_ids(work, work.previous, work.stages["resolve"] / "publish", generation)
    changes = {
        "generation": generation,
        **counts,
        "previous": {
            "records": before["records"],
            "entities": before["entities"],
            "estimate": (before["population"] or {}).get("estimate"),
        },
    }
    work.warnings += drift_warnings(before, now, changes)
    work.folder.write_json("summary.json", {"changes": changes})
