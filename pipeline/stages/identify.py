"""The identify stage. Without a previous run it has nothing to do, and the entities keep the ids from `resolve`."""

from typing import Any

from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import RECEIPT, read_summary
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.register.drift import drift_warnings, ids_on_trust


def inputs(study: Study) -> Any:
    return None  # the runner adds the previous run


def run(work: Work) -> None:
    if work.previous is None:
        return
    from linkcount.pipeline.register.inherit import inherit_ids

    before = read_summary(work.previous)
    now = work.summary | {"records": Prepared.read(work.stages["prepare"]).records}
    generation = before.get("changes", {}).get("generation", 1) + 1
    earlier = work.previous / before["stages"]["prepare"]
    can_compare = earlier.exists(RECEIPT)
    current = work.stages["resolve"] / "publish"
    counts = inherit_ids(work, work.previous, current, generation, earlier if can_compare else None)
    if not can_compare:
        work.warnings.append(ids_on_trust(before, counts))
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
