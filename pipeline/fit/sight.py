"""The E step, in which each rare class is learnt only where it can be seen.

Random pairs outnumber matches by millions, so a slight misfit among them would, in plain EM, draw the match class away
from its meaning. Here a pattern informs a rare class only as far as that class stands out in it and its pairs were
counted well. The rest of the class is hidden: it is filled in from the model itself, by drawing patterns. That is EM
for truncated data, and it also says how many matches blocking lost.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.block.rules import Rule, offered
from pipeline.compare.counts import Counts
from pipeline.compare.scheme import Scheme
from pipeline.fit.classes import likeness
from pipeline.fit.draws import Drawer
from pipeline.fit.gross_mistakes import unproven
from pipeline.fit.model import MATCH, Model, Structure
from pipeline.fit.sums import Sums

_FAINT, _CLEAR = 0.15, 0.6  # a class comes into sight in a pattern as its probability there rises between these
_TRACE = 1e-6  # lets a cell that no draw hit fall back on a wider average


@dataclass(frozen=True)
class Visible:
    """The rules under which pairs were counted well enough to learn from."""

    matches: list[Rule]
    relatives: list[Rule]

    def mark(self, patterns: np.ndarray, scheme: Scheme) -> np.ndarray:
        return np.array([offered(patterns, rules, scheme) for rules in (self.relatives, self.matches)])


def seen_share(structure: Structure, posterior: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """[pattern, class]: how far the class can be seen. It is hidden by the classes that are less like a match."""
    sorts = likeness(structure)
    seen = (sorts >= np.array([[0], [1], [2], [2]])) / (_CLEAR - _FAINT) @ posterior.T - _FAINT / (_CLEAR - _FAINT)
    np.clip(seen, 0, 1, out=seen)
    seen[1:] *= marks[[0, 0, 1]]
    return seen.T @ (sorts == np.arange(4)[:, None]).astype(float)


def seen_mass(model: Model, counts: Counts, marks: np.ndarray) -> np.ndarray:
    """The E step: [row, class], the pairs of each class that are seen in each row."""
    posterior = model.classify(counts.patterns)[1]
    return posterior * seen_share(model.structure, posterior, marks) * counts.pairs[:, None]


def draw_hidden(model: Model, drawer: Drawer, visible: Visible) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drawn patterns, and by [pattern, class] the pairs that each stands for: all of them, and those out of sight."""
    structure = model.structure
    patterns, pairs = drawer.draw(model)
    posterior, matches = model.classify(patterns)[1], structure.side(MATCH)
    seen = seen_share(structure, posterior, visible.mark(patterns, structure.scheme))
    mass = np.zeros_like(seen)
    mass[np.arange(len(patterns)), drawer.classes] = pairs
    hidden = mass * (1 - seen)
    hidden[:, matches] *= 1 - unproven(model, patterns, mass[:, matches].sum(axis=1), posterior)[:, None]
    return patterns, mass, hidden


def hidden_sums(model: Model, drawer: Drawer, visible: Visible, layout: Model) -> Sums:
    """What the model expects of the pairs of the rare classes that cannot be seen, tallied in the cells of `layout`."""
    structure, (patterns, mass, unseen) = model.structure, draw_hidden(model, drawer, visible)
    hidden = Sums.of(layout, patterns, unseen, np.ones(len(mass)))
    if layout is not model:
        return hidden
    # The draws only say what share of a cell is hidden: their luck in hitting it would add up over the rounds.
    drawn, overall = Sums.of(model, patterns, mass, np.ones(len(mass))), hidden.totals.sum(axis=0)
    overall /= drawn.totals.sum(axis=0) + _TRACE
    for side, f in np.ndindex(2, len(structure.scheme.comparisons)):
        tables = (
            structure.table(by_cell, side, f)[:, :, 1:] for by_cell in (hidden.by_cell, drawn.by_cell[..., 0], model.p)
        )
        sums, hits, p = tables
        by_level = (sums[..., 0].sum(axis=(0, 1)) + _TRACE * overall) / (hits.sum(axis=(0, 1)) + _TRACE)
        share = (sums[..., 0] + _TRACE * by_level) / (hits + _TRACE)
        sums[:] = (share * hits.sum(axis=2, keepdims=True) * p)[..., None]
    return hidden
