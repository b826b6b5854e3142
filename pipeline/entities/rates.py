"""The error rates of the entities, from the draws and from the matches that no draw could see."""

from dataclasses import astuple, dataclass

import numpy as np
from pydantic import BaseModel

from linkcount.pipeline.blocking.price import pairs_in
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.entities.bucket import Grouping
from linkcount.pipeline.entities.invisible import ASSUMPTION


class Resolved(BaseModel):
    buckets: int
    unseen: list[float]  # [list pair]: the expected matches that are together in no draw
    matches: list[float]  # [list pair]
    false_pairs: float
    missed_pairs: float  # among those that the draws can see

    @classmethod
    def read(cls, folder: Folder) -> "Resolved":
        return cls.model_validate(folder.read_json("resolved.json"))


@dataclass(frozen=True)
class Tally:
    """Counts of record pairs. They add up over buckets."""

    entities: int
    linked: int  # in one entity
    true: float  # together in a draw, on average
    right: float  # both
    offered: float  # together in a draw, and among the kept links
    sizes: np.ndarray  # how many entities have 1, 2, ... records; the last counts all larger ones

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*add_up([astuple(self), astuple(other)]))


def tally(grouping: Grouping) -> Tally:
    sizes = np.bincount(grouping.entity)
    linked = int(pairs_in(sizes).sum())
    doubtful, draws = grouping.draws.shape
    entity = grouping.entity[grouping.doubtful]
    settled = linked - int(pairs_in(np.bincount(entity)).sum())
    true = sum(pairs_in(np.bincount(draw)).sum() for draw in grouping.draws.T) / draws
    right = (
        sum(pairs_in(np.unique(entity * doubtful + draw, return_counts=True)[1]).sum() for draw in grouping.draws.T)
        / draws
    )
    by_size = np.bincount(np.minimum(sizes, 20), minlength=21)[1:]
    return Tally(
        int(by_size.sum()), linked, settled + true, settled + right, float(grouping.probability.sum()), by_size
    )


def write_rates(folder: Folder, total: Tally, left_out: np.ndarray, matches: np.ndarray, buckets: int) -> None:
    """`left_out` are the matches expected outside the kept links. A third record joins some all the same,
    but never those of people with just two records."""
    not_joined = 1 - max(total.true - total.offered, 0) / max(left_out.sum(), 1e-9)
    unseen = left_out * max(not_joined, total.sizes[1] / max(total.linked, 1))
    resolved = Resolved(
        buckets=buckets,
        unseen=unseen.tolist(),
        matches=matches.tolist(),
        false_pairs=total.linked - total.right,
        missed_pairs=total.true - total.right,
    )
    folder.write_json("resolved.json", resolved.model_dump())
    true = total.true + unseen.sum()
    linkage = {
        "false_match_rate": resolved.false_pairs / max(total.linked, 1),
        "missed_match_rate": (true - total.right) / max(true, 1),
        "linked_pairs": total.linked,
        "expected_matches": true,
        "unseen_matches": unseen.sum(),
        "entity_sizes": total.sizes.tolist(),
        "assumption": ASSUMPTION,
    }
    folder.write_json("summary.json", {"entities": total.entities, "linkage": linkage})
