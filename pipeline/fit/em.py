"""EM on the table of all pairs, with each rare class learnt only where it can be seen.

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
from pipeline.fit.dependence import find_dependence
from pipeline.fit.labels import Labels
from pipeline.fit.maximise import Sums, maximise
from pipeline.fit.model import MATCH, Model, Structure

_FAINT, _CLEAR = 0.25, 0.6  # a class comes into sight in a pattern as its probability there rises between these
_SETTLED = 1e-4  # the share of the matches that may change hands in a last round


@dataclass(frozen=True)
class Visible:
    """The rules under which pairs were counted well enough to learn from."""

    matches: list[Rule]
    relatives: list[Rule]

    def mark(self, patterns: np.ndarray, scheme: Scheme) -> np.ndarray:
        return np.array([offered(patterns, rules, scheme) for rules in (self.relatives, self.matches)])


def seen_share(posterior: np.ndarray, marks: np.ndarray, first_match: int) -> tuple[np.ndarray, np.ndarray]:
    """How far relatives and matches can be seen in each pattern."""
    match = posterior[:, first_match:] @ np.ones(posterior.shape[1] - first_match)
    relatives, matches = marks * np.clip((np.array([1 - posterior[:, 0], match]) - _FAINT) / (_CLEAR - _FAINT), 0, 1)
    return relatives, matches


def seen_mass(model: Model, counts: Counts, marks: np.ndarray) -> np.ndarray:
    """The E step: [row, class], the pairs of each class that are seen in each row."""
    first_match, posterior = model.structure.first_match, model.classify(counts.patterns)[1]
    relatives, matches = seen_share(posterior, marks, first_match)
    posterior[:, 0] *= counts.pairs
    posterior[:, 1:first_match] *= (relatives * counts.pairs)[:, None]
    posterior[:, first_match:] *= (matches * counts.pairs)[:, None]
    return posterior


@dataclass(frozen=True)
class Drawer:
    """Draws patterns of the rare classes from fixed random numbers, so that the rounds of EM can settle."""

    blanks: np.ndarray
    classes: np.ndarray
    chance: np.ndarray
    share: np.ndarray  # each draw's share of its list pair and class

    @staticmethod
    def of(model: Model, counts: Counts, sizes: dict[int, int], seed: int) -> "Drawer":
        """Make about `sizes[class]` draws of each class. Fields are missing as often as in the pairs of `counts`."""
        random, groups = np.random.default_rng([seed, *sizes.values()]), counts.patterns[:, 0]
        present = np.unique(groups)
        rows, classes, share = [], [], []
        for group in present:
            members = np.flatnonzero(groups == group)
            edges = counts.pairs[members].cumsum()
            for c, size in sizes.items():
                weight = np.sqrt(model.pairs[present, c] + 1)
                draws = 20 + int(size * np.sqrt(model.pairs[group, c] + 1) / weight.sum())
                rows.append(members[np.searchsorted(edges, (np.arange(draws) + 0.5) / draws * edges[-1])])
                classes.append(np.full(draws, c))
                share.append(np.full(draws, 1 / draws))
        blanks = counts.patterns.take(np.concatenate(rows), axis=0)
        chance = random.random((len(blanks), len(model.structure.scheme.comparisons)))
        return Drawer(blanks, np.concatenate(classes), chance, np.concatenate(share))

    def draw(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Return the patterns, and how many pairs each stands for."""
        pairs = model.pairs[self.blanks[:, 0], self.classes] * self.share
        return model.draw(self.blanks, self.classes, self.chance), pairs


def match_classes(structure: Structure, draws: int) -> dict[int, int]:
    classes = range(structure.first_match, len(structure.classes))
    return dict.fromkeys(classes, draws // len(classes))


def rare_classes(structure: Structure, match_draws: int) -> dict[int, int]:
    return dict.fromkeys(range(1, structure.first_match), 1000) | match_classes(structure, match_draws)


def hidden_mass(model: Model, drawer: Drawer, visible: Visible) -> tuple[np.ndarray, np.ndarray]:
    """Return drawn patterns and [pattern, class]: the pairs of the rare classes that cannot be seen."""
    structure = model.structure
    patterns, pairs = drawer.draw(model)
    posterior = model.classify(patterns)[1]
    relatives, matches = seen_share(posterior, visible.mark(patterns, structure.scheme), structure.first_match)
    mass = np.zeros_like(posterior)
    seen = np.where(drawer.classes >= structure.first_match, matches, relatives)
    mass[np.arange(len(mass)), drawer.classes] = pairs * (1 - seen)
    return patterns, mass


@dataclass(frozen=True)
class Fit:
    model: Model
    history: list[float]  # the share of the matches that changed hands in each round

    @property
    def converged(self) -> bool:
        return self.history[-1] < _SETTLED


def blank_model(structure: Structure, like: Model) -> Model:
    """A model that has only a layout, to tally in."""
    return Model(
        structure, np.ones((structure.cells, like.p.shape[1])), np.ones((structure.cells, len(like.pairs))), like.pairs
    )


def fit(
    model: Model,
    counts: Counts,
    visible: Visible,
    seed: int,
    rounds: int,
    restructure_at: tuple[int, ...],
    labels: Labels | None = None,
) -> Fit:
    """Run up to `rounds` rounds, looking anew for dependence between fields in those of `restructure_at`."""
    structure, history = model.structure, []
    drawer = Drawer.of(model, counts, rare_classes(structure, 6000), seed)
    marks, unit = visible.mark(counts.patterns, structure.scheme), counts.pairs / counts.seen
    before = np.zeros(len(counts))
    for number in range(rounds):
        mass = seen_mass(model, counts, marks)
        drawn, hidden = hidden_mass(model, drawer, visible)
        layout = blank_model(find_dependence(model, counts, mass), model) if number in restructure_at else model
        sums = Sums.of(layout, counts.patterns, mass, unit) + Sums.of(layout, drawn, hidden, np.ones(len(drawn)))
        sums = labels.correct(sums, model, layout) if labels else sums
        model = maximise(layout.structure, sums)
        matches = mass[:, structure.side(MATCH)].sum(axis=1)
        history.append(float(np.abs(matches - before).sum() / (matches.sum() + 10)))
        before = matches
        if number > max(restructure_at, default=0) + 1 and history[-1] < _SETTLED:
            break
    return Fit(model, history)
