"""EM on the table of all pairs, with each rare class learnt only where it can be seen.

Random pairs outnumber matches by millions, so a slight misfit among them would, in plain EM, draw the match class away
from its meaning. Here a pattern informs a rare class only as far as that class stands out in it and its pairs were
counted well. The rest of the class is hidden: it is filled in from the model itself, by drawing patterns. That is EM
for truncated data, and it also says how many matches blocking lost.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.block.rules import Rule, offered
from pipeline.compare import outcomes as o
from pipeline.compare.counts import Counts
from pipeline.compare.scheme import Scheme
from pipeline.fit.classes import likeness, personal_field
from pipeline.fit.dependence import find_dependence
from pipeline.fit.labels import Labels
from pipeline.fit.maximise import maximise
from pipeline.fit.model import MATCH, Model, Structure
from pipeline.fit.sums import Anchor, Sums

_FAINT, _CLEAR = 0.15, 0.6  # a class comes into sight in a pattern as its probability there rises between these
_TRACE = 1e-6  # lets a cell that no draw hit fall back on a wider average
_ROW_SHARES = np.array([0.2, 0.15, 0.5])  # for all pairs; for relatives and closer; for look-alikes and matches
_HEAVY = 0.15  # and for the rows that stand for most pairs
_MOMENTUM, _HASTY = 0.8, 24  # for so many rounds; after them it would only magnify the jitter of the draws
_SURE_SHARE = 0.02  # of all matches count as doubtful, so that clean data can settle too
_LEAST_ROUNDS = 26  # look-alikes take this long to part from the matches, while moving few pairs
_SETTLED = 0.008  # the share of the doubtful matches that may still come or go in a round
_ONE_WAY = 0.2  # moves that cancel out count this much; the non-match classes go on trading pairs for long
_ANCHOR_AT = 9
_SPAN = 6  # rounds over which that is measured, since the draws make single rounds jitter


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
        if not len(counts):  # a lone record is in no pair
            counts = Counts(np.zeros((1, model.structure.scheme.width), np.uint8), np.ones(1), np.ones(1))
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
        groups, lean, last = self.blanks[:, 0], model.weights.lean, len(model.structure.classes) - 1
        odds = np.exp(lean[:, 0].sum() + (self.blanks[:, 1 : 1 + len(lean)] == 0) @ (lean[:, 1] - lean[:, 0]))
        tilt = np.where(self.classes == last, odds, 1) / (1 + np.exp(model.weights.log_mix[groups, last]) * (odds - 1))
        share, cell = (
            self.share * np.where(self.classes < model.structure.first_match, 1, tilt),
            groups * np.int64(last + 1) + self.classes,
        )
        pairs = model.pairs.ravel()[cell] * share / np.bincount(cell, share)[cell]
        return model.draw(self.blanks, self.classes, self.chance), pairs


def match_classes(structure: Structure, draws: int) -> dict[int, int]:
    classes = range(structure.first_match, len(structure.classes))
    return dict.fromkeys(classes, draws // len(classes))


def rare_classes(structure: Structure, match_draws: int) -> dict[int, int]:
    return dict.fromkeys(range(1, structure.first_match), 1000) | match_classes(structure, match_draws)


def _draw_hidden(model: Model, drawer: Drawer, visible: Visible) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drawn patterns, and by [pattern, class] the pairs that each stands for: all of them, and those out of sight."""
    structure = model.structure
    patterns, pairs = drawer.draw(model)
    seen = seen_share(structure, model.classify(patterns)[1], visible.mark(patterns, structure.scheme))
    mass = np.zeros_like(seen)
    mass[np.arange(len(patterns)), drawer.classes] = pairs
    return patterns, mass, mass * (1 - seen)


def hidden_sums(model: Model, drawer: Drawer, visible: Visible, layout: Model) -> Sums:
    """What the model expects of the pairs of the rare classes that cannot be seen, tallied in the cells of `layout`."""
    structure, (patterns, mass, unseen) = model.structure, _draw_hidden(model, drawer, visible)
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


@dataclass(frozen=True)
class Fit:
    model: Model
    history: list[float]  # the share of the doubtful matches that changed hands in each round

    @property
    def converged(self) -> bool:
        return self.history[-1] < _SETTLED


def thin_sample(sample: Counts, model: Model, rows: int, seed: int) -> Counts:
    """Each sort of class gets its share of the rows, however few pairs it has."""
    posterior = model.classify(sample.patterns)[1]
    sorts = posterior @ (likeness(model.structure)[:, None] >= [0, 1, 2])
    sorts[:, 2] **= 0.5  # the doubtful matches are those that move the fit
    personal = sample.patterns[:, 1 + personal_field(model.structure.scheme)]
    strata = (posterior.argmax(axis=1) << 12 | sample.patterns[:, 0].astype(int) << 6 | personal).astype(np.uint16)
    favour = sorts @ (_ROW_SHARES / (sample.seen @ sorts + 1))
    return sample.thinned(rows, seed, favour + _HEAVY * sample.pairs / sample.seen / (sample.pairs.sum() + 1), strata)


def blank_model(structure: Structure, like: Model) -> Model:
    """A model that has only a layout, to tally in."""
    return Model(
        structure, np.ones((structure.cells, like.p.shape[1])), np.ones((structure.cells, len(like.pairs))), like.pairs
    )


def _restructured(model: Model, counts: Counts, mass: np.ndarray, drawer: Drawer, visible: Visible) -> Model:
    """The hidden pairs count too: among the seen alone, any two fields that the rules use would seem to depend."""
    patterns, _, hidden = _draw_hidden(model, drawer, visible)
    ones = np.ones(len(patterns))
    whole = Counts.join([counts, Counts(patterns, ones, ones)])
    return blank_model(find_dependence(model, whole, np.vstack([mass, hidden])), model)


def _momentum(structure: Structure) -> np.ndarray:
    """[cell, class]. Where matches and relatives race for the pairs that differ on the personal field, the relatives
    get there first: the matches then gain only what the likelihood really gives them."""
    momentum = np.tile(_MOMENTUM * (likeness(structure) > 1), (structure.cells, 1))
    personal = personal_field(structure.scheme)
    structure.table(momentum, MATCH, personal)[:, :, structure.scheme.comparisons[personal].grades == o.UNLIKE] = 0
    return momentum


def fit(
    model: Model,
    counts: Counts,
    visible: Visible,
    seed: int,
    rounds: int,
    restructure_at: tuple[int, ...],
    labels: Labels | None = None,
    expect_all: Callable[[Model], Sums] | None = None,
) -> Fit:
    """Run up to `rounds` rounds, looking anew for dependence between fields in those of `restructure_at`.

    If `counts` only stand in for a larger table, `expect_all` is the E step over that, and is called once.
    """
    structure, history = model.structure, []
    drawer = Drawer.of(model, counts, rare_classes(structure, 6000), seed)
    marks, unit = visible.mark(counts.patterns, structure.scheme), counts.pairs / counts.seen
    earlier, last, anchor = deque([np.zeros(len(counts))], _SPAN), None, None
    for number in range(rounds):
        mass = seen_mass(model, counts, marks)
        layout = _restructured(model, counts, mass, drawer, visible) if number in restructure_at else model
        seen = Sums.of(layout, counts.patterns, mass, unit)
        if expect_all and number == _ANCHOR_AT:
            anchor, last = Anchor(expect_all(model), seen), None
        sums = (anchor.correct(seen) if anchor else seen) + hidden_sums(model, drawer, visible, layout)
        sums = labels.correct(sums, model, layout) if labels else sums
        ahead = sums.beyond(last, _momentum(model.structure)) if last and number < _HASTY and layout is model else sums
        model, last = maximise(layout.structure, ahead), sums
        matches = mass[:, structure.side(MATCH)].sum(axis=1)
        doubt = matches @ (1 - matches / counts.pairs) + _SURE_SHARE * matches.sum()
        moved = (matches - earlier[0]) / len(earlier) / (doubt + 30)
        history.append(float(max(np.abs(moved).sum() * _ONE_WAY, abs(moved.sum()))))
        earlier.append(matches)
        if number + 1 >= _LEAST_ROUNDS and history[-1] < _SETTLED:
            break
    return Fit(model, history)
