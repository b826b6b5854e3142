"""The first model, fitted to a sample of all pairs. It chooses the blocking rules and starts the final fit."""

from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import Rule
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.model import em
from linkcount.pipeline.model.e_step import Truncation
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.subsample import subsample

_ROWS = 15_000
_ROUNDS = 11
_RESTRUCTURE_AT = (1, 6)
_LEAST_OF_GUESS = 0.1


@dataclass(frozen=True)
class Pilot:
    model: Model
    counts: Counts  # weighted to stand for all pairs
    well_sampled: list[Rule]  # the rules whose pairs the sample holds enough of to count their matches

    def write(self, folder: Folder) -> None:
        self.model.write(folder)
        folder.write_table("counts.arrow", self.counts.to_table())
        folder.write_json("well_sampled.json", self.well_sampled)

    @staticmethod
    def read(folder: Folder) -> "Pilot":
        well_sampled = [tuple((f, part) for f, part in rule) for rule in folder.read_json("well_sampled.json")]
        return Pilot(Model.read(folder), Counts.from_table(folder.read_table("counts.arrow")), well_sampled)


def fit_pilot(start: Model, counts: Counts, well_sampled: list[Rule], seed: int) -> Pilot:
    rows = subsample(counts, start, _ROWS, seed)
    fitted = em.fit(start, rows, Truncation(well_sampled, well_sampled), seed, _ROUNDS, _RESTRUCTURE_AT).model
    # A sample can miss every match of two lists, so the first guess keeps some say.
    pairs = np.maximum(fitted.pairs, _LEAST_OF_GUESS * start.pairs)
    return Pilot(replace(fitted, pairs=pairs), counts, well_sampled)
