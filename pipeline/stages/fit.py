"""The fit stage: the final model, its decision regions, and the checks that it makes sense."""

from dataclasses import replace
from typing import Any

from linkcount.pipeline.blocking.blocks import Blocks
from linkcount.pipeline.blocking.compare import compare_blocks
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import locate_decisions
from linkcount.pipeline.decisions.persons import pair_persons
from linkcount.pipeline.model.all_pairs import fit_all_pairs
from linkcount.pipeline.model.describe import describe_fit, doubts
from linkcount.pipeline.model.fitted import Fitted
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.pilot import Pilot
from linkcount.pipeline.model.regions import out_of_reach, set_regions
from linkcount.pipeline.model.tails import Tails, measure_tails
from linkcount.pipeline.model.winkler import among_all_pairs, fit_blocked
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.readers.files import find_files

_TOLERATED_LOSS = 1e-3  # of the matches, to pairs that the first model dropped; they count as missed


def inputs(study: Study) -> Any:
    path = study.linkage.decisions
    return [study.linkage.model_dump(), [file.identity() for file in find_files(path)] if path else None]


def run(work: Work) -> None:
    pilot = Pilot.read(work.stages["pilot"])
    blocks = Blocks.read(work.stages["block"])
    compared = Compared.read(work.stages["compare"])
    asked = work.study.linkage
    labels = None
    summary = {}
    if asked.decisions:
        decided, summary["decisions"] = locate_decisions(work, asked.decisions, pilot.model)
        decided.write(work.folder)
        labels = decided.as_labels(pilot.model.structure.scheme, blocks.rules if asked.fit == "all-pairs" else [()])
    ordinary = pair_persons(work, pilot.model, compared)

    def tails_of(model: Model) -> Tails:
        return measure_tails(model, pilot, compared, blocks.rules, blocks.skipped_records, work.map, work.seed)

    if asked.fit == "blocked":
        fit = fit_blocked(work, pilot.model, compared, Prepared.read(work.stages["prepare"]).aliases, labels)
        model = among_all_pairs(fit.model, pilot.model)
        # That model has never seen a pair outside the blocks, so the first model must say what they lost.
        tails = replace(tails_of(model), drawn=tails_of(pilot.model).drawn)
    else:
        fit = fit_all_pairs(pilot, ordinary, blocks.rules, labels, work.map, work.seed)
        model = fit.model
        tails = tails_of(model)
    if tails.wrongly_dropped > _TOLERATED_LOSS * tails.matches.sum():
        compare_blocks(work, work.stages["block"], model)  # into this stage's folder, where resolve looks first
    regions = set_regions(tails, asked)
    Fitted(model, regions, tails.matches.sum(axis=1), tails.blocked_out, tails.pairs).write(work.folder)
    tails.drawn.write(work.folder)
    work.folder.write_json("summary.json", {"fit": describe_fit(fit, tails, regions), **summary})
    work.warnings += doubts(fit, tails) + out_of_reach(tails, asked)
