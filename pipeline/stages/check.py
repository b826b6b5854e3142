"""The check stage: test the entities without the fitted model. It leaves the errors as revised; see `Resolved`."""

from dataclasses import asdict
from typing import Any

from linkcount.pipeline.blocking.blocks import Blocks
from linkcount.pipeline.checks.check import Check
from linkcount.pipeline.checks.rare_names import find_rare_names
from linkcount.pipeline.checks.revision import check_linkage
from linkcount.pipeline.checks.table import count_pairs
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.ledger import AUDIT_ANSWERS, Ledger
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.model.pilot import Pilot
from linkcount.pipeline.records.prepared import Prepared


def inputs(study: Study) -> Any:
    return None  # the runner adds the audit


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    pilot = Pilot.read(work.stages["pilot"])
    rules = Blocks.read(work.stages["block"]).rules
    compared = Compared.read(work.stages["compare"])
    entities = work.stages["resolve"]
    stated = Resolved.read(entities)

    table = count_pairs(pilot.model.structure.scheme, rules, compared, pilot.counts, entities, stated.buckets, work.map)
    rare_names = find_rare_names(prepared, work.stages["prepare"], entities, work.map)
    audited, audit_checks, summary = _audit(work, stated)
    checks, revised = check_linkage(table, rare_names, prepared, stated, audited)
    checks += audit_checks

    revised.write(work.folder)
    work.folder.write_json("summary.json", {"checks": list(map(asdict, checks)), "linkage": revised.rates(), **summary})
    work.warnings += [check.message for check in checks if not check.passed]


def _audit(work: Work, stated: Resolved) -> tuple[Resolved, list[Check], dict[str, Any]]:
    ledger = Ledger.beside(work.out, AUDIT_ANSWERS)
    if not ledger.exists():
        return stated, [], {}
    from linkcount.pipeline.results.audit.revise import apply_audit

    return apply_audit(work, ledger, stated)
