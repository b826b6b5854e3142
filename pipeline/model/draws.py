"""Patterns drawn from the model, which stand for the pairs that cannot be counted."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.model.mixture import Model, Structure


@dataclass(frozen=True)
class PatternSampler:
    """Draws patterns of the rare classes from fixed random numbers, so that the rounds of EM can settle."""

    blanks: np.ndarray
    classes: np.ndarray
    chance: np.ndarray
    share: np.ndarray  # each draw's share of its list pair and class

    @staticmethod
    def of(model: Model, counts: Counts, sizes: dict[int, int], seed: int) -> "PatternSampler":
        """Make about `sizes[class]` draws of each class. Fields are missing as often as in the pairs of `counts`."""
        if not len(counts):  # a lone record is in no pair
            counts = Counts(np.zeros((1, model.structure.scheme.width), np.uint8), np.ones(1), np.ones(1))
        random = np.random.default_rng([seed, *sizes.values()])
        list_pairs = counts.patterns[:, 0]
        present = np.unique(list_pairs)
        rows = []
        classes = []
        share = []
        for list_pair in present:
            members = np.flatnonzero(list_pairs == list_pair)
            edges = counts.pairs[members].cumsum()
            for c, size in sizes.items():
                roots = np.sqrt(model.pairs[:, c] + 1)  # so that small pairs of lists get enough draws too
                draws = 20 + int(size * roots[list_pair] / roots[present].sum())
                evenly_spaced = (np.arange(draws) + 0.5) / draws * edges[-1]
                rows.append(members[np.searchsorted(edges, evenly_spaced)])
                classes.append(np.full(draws, c))
                share.append(np.full(draws, 1 / draws))
        blanks = counts.patterns.take(np.concatenate(rows), axis=0)
        chance = random.random((len(blanks), len(model.structure.scheme.comparisons)))
        return PatternSampler(blanks, np.concatenate(classes), chance, np.concatenate(share))

    def draw(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Return the patterns, and how many pairs each stands for."""
        list_pairs = self.blanks[:, 0]
        careless = len(model.structure.classes) - 1
        fields = len(model.structure.scheme.fields)

        # Careless matches have more blanks, so the draws of each match class are weighted by theirs.
        of_blanks, of_lists = np.split(np.log(model.mixing), [fields])
        odds = np.exp((self.blanks[:, 1 : 1 + fields] == 0) @ of_blanks + of_lists[list_pairs])
        mean_odds = 1 + model.weights.mix[list_pairs, careless] * (odds - 1)
        by_blanks = np.where(self.classes == careless, odds, 1) / mean_odds
        share = self.share * np.where(self.classes < model.structure.first_match, 1, by_blanks)

        cell = list_pairs * np.int64(careless + 1) + self.classes
        pairs = model.pairs.ravel()[cell] * share / np.bincount(cell, share)[cell]
        return model.draw(self.blanks, self.classes, self.chance), pairs


def match_classes(structure: Structure, draws: int) -> dict[int, int]:
    classes = range(structure.first_match, len(structure.classes))
    return dict.fromkeys(classes, draws // len(classes))


def rare_classes(structure: Structure, match_draws: int) -> dict[int, int]:
    return dict.fromkeys(range(1, structure.first_match), 1000) | match_classes(structure, match_draws)
