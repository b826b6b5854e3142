"""Pairs whose side is known, as the fits use them."""

from dataclasses import astuple, dataclass

import numpy as np

from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.statistics import Statistics


@dataclass(frozen=True)
class Labels:
    patterns: np.ndarray
    is_match: np.ndarray
    pairs: np.ndarray  # how many each row stands for

    def mass(self, model: Model) -> np.ndarray:
        """[row, class]: a label names the side, and the model divides the pairs among that side's classes."""
        posterior = model.classify(self.patterns)[1] + 1e-300
        posterior *= (np.arange(posterior.shape[1]) >= model.structure.first_match) == self.is_match[:, None]
        return posterior * (self.pairs / posterior.sum(axis=1))[:, None]

    def correct(self, sums: Statistics, model: Model, layout: Model) -> Statistics:
        """Count the labelled pairs by their labels, in place of the model's guess at them that `sums` holds.

        Each pair still counts once, so a reviewer's choice of pairs, however lopsided, adds no pair to the table.
        """
        unit = np.ones(len(self.pairs))
        guess = model.classify(self.patterns)[1] * self.pairs[:, None]
        known, guessed = (Statistics.of(layout, self.patterns, mass, unit) for mass in (self.mass(model), guess))
        parts = zip(astuple(sums), astuple(guessed), astuple(known), strict=True)
        return Statistics(*(np.maximum(total - old, 0) + new for total, old, new in parts))
