"""The expected counts that pass from the E step to the M step."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.fit import model_kernel
from pipeline.fit.model import Model
from pipeline.totals import add_up


@dataclass(frozen=True)
class Sums:
    """The sufficient statistics. They add up over partitions."""

    by_cell: np.ndarray  # [cell, class, (pairs, their variance)]
    by_group: np.ndarray  # [list pair, cell, likewise], of class 0
    totals: np.ndarray  # [list pair, class]
    by_blank: np.ndarray  # [lean, (curvature with each lean, careless matches, how many were expected)]

    @staticmethod
    def of(model: Model, patterns: np.ndarray, mass: np.ndarray, unit: np.ndarray) -> "Sums":
        return Sums(*model_kernel.tally(model.weights, patterns, mass, unit))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*add_up(tuple(vars(sums).values()) for sums in (self, other)))

    def beyond(self, last: "Sums", momentum: np.ndarray) -> "Sums":
        """Go on in the direction from the last round's sums: EM alone crawls where two classes look alike."""

        def growth(now: np.ndarray, before: np.ndarray, momentum: np.ndarray) -> np.ndarray:
            return np.clip((now + 0.1) / (before + 0.1), 0.7, 1.4) ** momentum

        by_cell = self.by_cell * growth(self.by_cell[..., 0], last.by_cell[..., 0], momentum)[..., None]
        totals = self.totals * growth(self.totals, last.totals, momentum.max(axis=0))
        return replace(self, by_cell=by_cell, totals=totals)


@dataclass(frozen=True)
class Anchor:
    """One model's sums over all the counts and over their stand-in. The gap is the stand-in's luck, which lasts."""

    whole: Sums
    stand_in: Sums

    def correct(self, sums: Sums) -> Sums:
        """From the stand-in's sums under a later model. Where a class has since shrunk, so has its luck."""
        growth = (sums.totals.sum(axis=0) + 1e-9) / (self.stand_in.totals.sum(axis=0) + 1e-9)

        def counts(now: np.ndarray, whole: np.ndarray, then: np.ndarray, growth: np.ndarray) -> np.ndarray:
            return np.maximum(now + (whole - then) * np.minimum((now + growth) / (then + 1), 1), 0)

        def with_variance(now: np.ndarray, whole: np.ndarray, then: np.ndarray, growth: np.ndarray) -> np.ndarray:
            corrected = counts(now[..., 0], whole[..., 0], then[..., 0], growth)
            return np.stack([corrected, corrected * (whole[..., 1] + 1e-9) / (whole[..., 0] + 1e-9)], axis=-1)

        return Sums(
            with_variance(sums.by_cell, self.whole.by_cell, self.stand_in.by_cell, growth),
            with_variance(sums.by_group, self.whole.by_group, self.stand_in.by_group, growth[:1]),
            counts(sums.totals, self.whole.totals, self.stand_in.totals, growth),
            sums.by_blank,
        )
