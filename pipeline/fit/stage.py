"""The fit stage: the final model, its decision regions, and the checks that it makes sense."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.block.blocks import Blocks
from pipeline.compare.stage import compare_blocks
from pipeline.fit.all_pairs import fit_all_pairs
from pipeline.fit.describe import describe_fit, doubts
from pipeline.fit.model import Model
from pipeline.fit.regions import Regions, set_regions
from pipeline.fit.tails import measure_tails
from pipeline.pilot.stage import Pilot
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

_TOLERATED_LOSS = 2e-4  # of the matches, to pairs that the first model dropped; they count as missed


@dataclass(frozen=True)
class Fitted:
    model: Model
    regions: Regions
    matches: np.ndarray  # [list pair]: those expected among the compared pairs
    blocked_out: np.ndarray  # [list pair]: those expected among the others
    kept: Folder  # where the plausible pairs are; see `Compared`

    @staticmethod
    def read(stages: dict[str, Folder]) -> "Fitted":
        folder = stages["fit"]
        kept = folder if folder.exists("compared.json") else stages["compare"]
        regions = Regions(**folder.read_json("regions.json"))
        return Fitted(Model.read(folder), regions, kept=kept, **folder.read_arrays("matches.npz"))


def inputs(study: Study) -> Any:
    return study.linkage.model_dump()


def run(work: Work) -> None:
    pilot = Pilot.read(work.stages["pilot"])
    fit = fit_all_pairs(work, Blocks.read(work.stages["block"]).rules)
    tails = measure_tails(work, fit.model, pilot.model, pilot.counts)
    if tails.wrongly_dropped > _TOLERATED_LOSS * tails.matches.sum():
        compare_blocks(work, fit.model)
    regions = set_regions(tails, work.study.linkage)
    fit.model.write(work.folder)
    work.folder.write_json("regions.json", vars(regions))
    work.folder.write_arrays("matches.npz", {"matches": tails.matches.sum(axis=1), "blocked_out": tails.blocked_out})
    work.folder.write_json("summary.json", {"fit": describe_fit(fit, tails, regions)})
    work.warnings += doubts(fit)
