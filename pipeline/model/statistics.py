"""The expected counts that pass from the E step to the M step."""

from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.model import mixture_kernel
from linkcount.pipeline.model.mixture import Model


@dataclass(frozen=True)
class Statistics:
    """The sufficient statistics. They add up over partitions."""

    by_cell: np.ndarray  # [cell, class, (pairs, their variance)]
    by_lists: np.ndarray  # [list pair, cell, likewise], of the random pairs and of the matches
    totals: np.ndarray  # [list pair, class]
    by_blank: np.ndarray  # [covariate, (curvature with each covariate, careless matches, how many were expected)]

    @staticmethod
    def of(model: Model, patterns: np.ndarray, mass: np.ndarray, unit: np.ndarray) -> "Statistics":
        return Statistics(*mixture_kernel.tally(model.weights, patterns, mass, unit))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(*add_up(tuple(vars(sums).values()) for sums in (self, other)))

    def beyond(self, last: "Statistics", momentum: np.ndarray) -> "Statistics":
        """Go on in the direction from the last round's sums: EM alone crawls where two classes look alike."""

        def growth(now: np.ndarray, before: np.ndarray, momentum: np.ndarray) -> np.ndarray:
            return np.clip((now + 0.1) / (before + 0.1), 0.7, 1.4) ** momentum

        by_cell = self.by_cell * growth(self.by_cell[..., 0], last.by_cell[..., 0], momentum)[..., None]
        totals = self.totals * growth(self.totals, last.totals, momentum.max(axis=0))
        return replace(self, by_cell=by_cell, totals=totals)


@dataclass(frozen=True)
class ControlVariate:
    """One model's sums over all the counts and over their subsample. The gap is sampling error, which lasts."""

    whole: Statistics
    subsample: Statistics

    def correct(self, sums: Statistics) -> Statistics:
        """From the subsample's sums under a later model. Where a class has since shrunk, so has that error."""
        growth = (sums.totals.sum(axis=0) + 1e-9) / (self.subsample.totals.sum(axis=0) + 1e-9)

        def counts(now: np.ndarray, whole: np.ndarray, then: np.ndarray, growth: np.ndarray) -> np.ndarray:
            return np.maximum(now + (whole - then) * np.minimum((now + growth) / (then + 1), 1), 0)

        def with_variance(now: np.ndarray, whole: np.ndarray, then: np.ndarray, growth: np.ndarray) -> np.ndarray:
            corrected = counts(now[..., 0], whole[..., 0], then[..., 0], growth)
            return np.stack([corrected, corrected * (whole[..., 1] + 1e-9) / (whole[..., 0] + 1e-9)], axis=-1)

        return Statistics(
            with_variance(sums.by_cell, self.whole.by_cell, self.subsample.by_cell, growth),
            with_variance(sums.by_lists, self.whole.by_lists, self.subsample.by_lists, growth[:1]),
            counts(sums.totals, self.whole.totals, self.subsample.totals, growth),
            sums.by_blank,
        )
