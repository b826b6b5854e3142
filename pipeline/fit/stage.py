"""The fit stage: the final model, its decision regions, and the checks that it makes sense."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeline.block.blocks import Blocks
from pipeline.block.rules import Rule, offered
from pipeline.compare.scheme import Scheme
from pipeline.compare.stage import compare_blocks
from pipeline.fit.all_pairs import fit_all_pairs
from pipeline.fit.describe import describe_fit, doubts
from pipeline.fit.labels import Labels
from pipeline.fit.model import Model
from pipeline.fit.regions import Regions, out_of_reach, set_regions
from pipeline.fit.tails import measure_tails
from pipeline.pilot.stage import Pilot
from pipeline.prepare.readers.files import find_files
from pipeline.review.bind import Decided, locate_decisions
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.winkler.fit import among_all_pairs, fit_blocked
from pipeline.work import Work

_TOLERATED_LOSS = 1e-3  # of the matches, to pairs that the first model dropped; they count as missed


@dataclass(frozen=True)
class Fitted:
    model: Model
    regions: Regions
    matches: np.ndarray  # [list pair]: those expected among the compared pairs
    blocked_out: np.ndarray  # [list pair]: those expected among the others
    pairs: np.ndarray  # the compared pairs by their odds; see `Tails`
    kept: Folder  # where the plausible pairs are; see `Compared`

    @staticmethod
    def read(stages: dict[str, Folder]) -> "Fitted":
        folder = stages["fit"]
        kept = folder if folder.exists("compared.json") else stages["compare"]
        regions = Regions(**folder.read_json("regions.json"))
        return Fitted(Model.read(folder), regions, kept=kept, **folder.read_arrays("matches.npz"))


def inputs(study: Study) -> Any:
    path = study.linkage.decisions
    return [study.linkage.model_dump(), [file.identity() for file in find_files(path)] if path else None]


def run(work: Work) -> None:
    pilot, rules, asked = Pilot.read(work.stages["pilot"]), Blocks.read(work.stages["block"]).rules, work.study.linkage
    labels, summary = None, {}
    if asked.decisions:
        decided, summary["decisions"] = locate_decisions(work, asked.decisions, pilot.model)
        decided.write(work.folder)
        labels = _labels(decided, pilot.model.structure.scheme, rules if asked.fit == "all-pairs" else [()])
    if asked.fit == "blocked":
        fit = fit_blocked(work, pilot.model, labels)
        model = among_all_pairs(fit.model, pilot.model)
        # That model has never seen a pair outside the blocks, so the first model must say what they lost.
        lost = measure_tails(work, pilot.model, pilot.model, pilot.counts).blocked_out
        tails = replace(measure_tails(work, model, pilot.model, pilot.counts), blocked_out=lost)
    else:
        fit = fit_all_pairs(work, rules, labels)
        model, tails = fit.model, measure_tails(work, fit.model, pilot.model, pilot.counts)
    if tails.wrongly_dropped > _TOLERATED_LOSS * tails.matches.sum():
        compare_blocks(work, model)
    regions = set_regions(tails, asked)
    model.write(work.folder)
    work.folder.write_json("regions.json", vars(regions))
    found = {"matches": tails.matches.sum(axis=1), "blocked_out": tails.blocked_out, "pairs": tails.pairs}
    work.folder.write_arrays("matches.npz", found)
    work.folder.write_json("summary.json", {"fit": describe_fit(fit, tails, regions), **summary})
    work.warnings += doubts(fit) + out_of_reach(tails, asked)


def _labels(decided: Decided, scheme: Scheme, rules: list[Rule]) -> Labels | None:
    """The decided pairs that are in the fit's counts. With no count to answer it, one label could outweigh the data."""
    is_counted = (
        decided.is_offered & offered(decided.patterns, rules, scheme) & scheme.can_match[decided.patterns[:, 0]]
    )
    patterns = decided.patterns[is_counted]
    return Labels(patterns, decided.is_same[is_counted], np.ones(len(patterns))) if len(patterns) else None
