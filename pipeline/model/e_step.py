"""The E step, in which each rare class is learnt only where it can be seen.

Random pairs outnumber matches by millions, so a slight misfit among them would, in plain EM, draw the match class away
from its meaning. Here a pattern informs a rare class only as far as that class stands out in it and its pairs were
counted well. The rest of the class is hidden: it is filled in from the model itself, by drawing patterns. That is EM
for truncated data, and it also says how many matches blocking lost.
"""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import Rule, offered
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.model.classes import MATCH_LIKENESS, likeness
from linkcount.pipeline.model.draws import PatternSampler
from linkcount.pipeline.model.gross_mistakes import unsupported_share
from linkcount.pipeline.model.mixture import MATCH, Model, Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.statistics import Statistics

_TRACE = 1e-6  # lets a cell that no draw hit fall back on a wider average


@dataclass(frozen=True)
class Truncation:
    """The rules under which pairs were counted well enough to learn from."""

    matches: list[Rule]
    relatives: list[Rule]

    def mark(self, patterns: np.ndarray, scheme: Scheme) -> np.ndarray:
        return np.array([offered(patterns, rules, scheme) for rules in (self.relatives, self.matches)])


def observed_share(structure: Structure, posterior: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """[pattern, class]: how far the class can be seen. It is hidden by the classes that are less like a match."""
    rank = likeness(structure)
    ranks = np.arange(MATCH_LIKENESS + 1)
    # Look-alikes and matches do not hide each other, or nothing could be learnt where they meet.
    stands_with = rank >= np.minimum(ranks, MATCH_LIKENESS - 1)[:, None]
    standing_out = stands_with.astype(float) @ posterior.T
    seen = np.clip((standing_out - PRIORS.faint) / (PRIORS.clear - PRIORS.faint), 0, 1)
    for_relatives, for_matches = marks
    seen[1:MATCH_LIKENESS] *= for_relatives
    seen[MATCH_LIKENESS] *= for_matches
    return seen.T @ (rank == ranks[:, None]).astype(float)


def observed_mass(model: Model, counts: Counts, marks: np.ndarray) -> tuple[np.ndarray, float]:
    """The E step: [row, class], the pairs of each class that are seen in each row; and the log likelihood of all."""
    posterior, log_likelihood = model.expect(counts.patterns)
    mass = posterior * observed_share(model.structure, posterior, marks) * counts.pairs[:, None]
    return mass, float(counts.pairs @ log_likelihood)


def draw_truncated(
    model: Model, sampler: PatternSampler, truncation: Truncation
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drawn patterns, and by [pattern, class] the pairs that each stands for: all of them, and the truncated ones."""
    structure = model.structure
    patterns, pairs = sampler.draw(model)
    posterior = model.classify(patterns)[1]
    seen = observed_share(structure, posterior, truncation.mark(patterns, structure.scheme))
    mass = np.zeros_like(seen)
    mass[np.arange(len(patterns)), sampler.classes] = pairs
    hidden = mass * (1 - seen)
    matches = structure.side(MATCH)
    hidden[:, matches] *= 1 - unsupported_share(model, patterns, mass[:, matches].sum(axis=1), posterior)[:, None]
    return patterns, mass, hidden


def truncated_sums(model: Model, sampler: PatternSampler, truncation: Truncation, layout: Model) -> Statistics:
    """What the model expects of the pairs of the rare classes that cannot be seen, tallied in the cells of `layout`."""
    structure = model.structure
    patterns, mass, unseen = draw_truncated(model, sampler, truncation)
    hidden = Statistics.of(layout, patterns, unseen, np.ones(len(mass)))
    if layout is not model:
        return hidden
    # The draws only say what share of a cell is hidden: their error in hitting it would add up over the rounds.
    drawn = Statistics.of(model, patterns, mass, np.ones(len(mass)))
    hidden_share = hidden.totals.sum(axis=0) / (drawn.totals.sum(axis=0) + _TRACE)
    for side, f in np.ndindex(2, len(structure.scheme.comparisons)):
        sums = structure.table(hidden.by_cell, side, f)[:, :, 1:]
        hits = structure.table(drawn.by_cell, side, f)[:, :, 1:, :, 0]
        p = structure.table(model.p, side, f)[:, :, 1:]
        share_by_level = (sums[..., 0].sum(axis=(0, 1)) + _TRACE * hidden_share) / (hits.sum(axis=(0, 1)) + _TRACE)
        share_by_cell = (sums[..., 0] + _TRACE * share_by_level) / (hits + _TRACE)
        expected = hits.sum(axis=2, keepdims=True) * p
        sums[:] = (share_by_cell * expected)[..., None]
    return hidden
