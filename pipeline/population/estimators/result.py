"""What an estimator is asked, and what it answers."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from linkcount.pipeline.core.errors import LinkcountError


class NotEstimable(LinkcountError):
    """This table gives no estimate under this model. The message is the reason, and is reported as a result."""


@dataclass(frozen=True)
class Options:
    model: str = "average"
    level: float = 0.95
    seed: int = 0
    bias_correction: bool = False
    replicates: int = 1000  # of the bootstrap of `sparse`
    threshold: float = 0.02  # the p-value under which `sparse` adds a pair
    max_order: int | None = None  # the most lists in one term of the search by `bic`
    prior_count: float | None = None  # of each cell, for `graphical`
    max_missed: int | None = None  # the most people on no list that the prior of `graphical` allows
    classes: int = 10  # of `latent-class`
    pooling: str = "auto"  # whether the strata of `average` share one model: "partial", "none", or as the table needs
    point_only: bool = False  # the caller will not use the interval, so a costly one may be skipped

    @property
    def z(self) -> float:
        return NormalDist().inv_cdf((1 + self.level) / 2)


@dataclass
class Estimate:
    """The answer for one table, with the links taken as certain but for `shifts`."""

    model: str
    estimate: float
    lower: float
    upper: float
    shifts: np.ndarray  # how far the estimate moves under each of the table's deviations
    assumption: str
    model_share: float = 0.0  # of the interval's squared width, due to the choice of model
    bias: float = 0.0  # small-sample bias: slight in one table, but it adds up over strata
    details: dict[str, Any] = field(default_factory=dict)  # the estimator's own figures, fit for JSON
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # reasons to call the estimate weak


Outcome = Estimate | str  # the text is the reason that there is no estimate
