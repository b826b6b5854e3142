"""The error rates of the entities, from the draws and from the matches that no draw could see."""

from dataclasses import astuple, dataclass

import numpy as np

from pipeline.block.price import pairs_in
from pipeline.resolve.bucket import Grouping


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
        return Tally(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


def tally(grouping: Grouping) -> Tally:
    sizes = np.bincount(grouping.entity)
    linked, (doubtful, draws) = int(pairs_in(sizes).sum()), grouping.draws.shape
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
