"""The final model as it is stored, with its thresholds and the matches that it expects."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.regions import Regions


@dataclass(frozen=True)
class Fitted:
    model: Model
    regions: Regions
    matches: np.ndarray  # [list pair]: those expected among the compared pairs
    blocked_out: np.ndarray  # [list pair]: those expected among the others
    pairs: np.ndarray  # the compared pairs by their odds; see `Tails`

    def write(self, folder: Folder) -> None:
        self.model.write(folder)
        folder.write_json("regions.json", vars(self.regions))
        folder.write_arrays("matches.npz", {name: getattr(self, name) for name in ("matches", "blocked_out", "pairs")})

    @staticmethod
    def read(folder: Folder) -> "Fitted":
        regions = Regions(**folder.read_json("regions.json"))
        return Fitted(Model.read(folder), regions, **folder.read_arrays("matches.npz"))
