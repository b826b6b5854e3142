"""One joint set of draws of every stratum's population. All tables come from it, so they add up to one total."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from linkcount.pipeline.population.strata import Label

if TYPE_CHECKING:
    import pyarrow as pa

    from linkcount.pipeline.core.storage import Folder

FILE = "draws.parquet"
MOST_DRAWS = 2_000
FEWEST_DRAWS = 200
MOST_NUMBERS = 10**6


def draws_for(strata: int) -> int:
    return int(np.clip(MOST_NUMBERS // strata, FEWEST_DRAWS, MOST_DRAWS))


@dataclass(frozen=True)
class Joint:
    lists: tuple[str, ...]
    by: tuple[str, ...]
    labels: list[Label]
    estimate: np.ndarray  # [strata]; they add up to the total's
    population: np.ndarray  # [draws, strata]
    seen_estimate: np.ndarray  # [strata]
    seen: np.ndarray  # [draws, strata]
    listed: np.ndarray  # [lists, strata]: the people on each list

    def table(self) -> "pa.Table":
        """A row for each draw and stratum. A column of strata named like one of the other two gets `_2`."""
        import pyarrow as pa

        draws, strata = self.population.shape
        stratum = np.tile(np.arange(strata), draws)
        columns = {"draw": np.repeat(np.arange(draws, dtype=np.int32), strata)}
        for place, name in enumerate(self.by):
            labels = pa.array([label[place] for label in self.labels], pa.string())
            columns[name + "_2" * (name in ("draw", "population"))] = labels.take(stratum)
        return pa.table(columns | {"population": self.population.ravel()})

    def write(self, folder: "Folder") -> None:
        import pyarrow.parquet as pq

        with folder.create(FILE) as file:
            pq.write_table(self.table(), file)
