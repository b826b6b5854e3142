"""The rounds of EM on the table of all pairs, and when to stop them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.model.classes import likeness
from linkcount.pipeline.model.dependence import find_dependence
from linkcount.pipeline.model.draws import PatternSampler, rare_classes
from linkcount.pipeline.model.e_step import Truncation, draw_truncated, observed_mass, truncated_sums
from linkcount.pipeline.model.labels import Labels
from linkcount.pipeline.model.m_step import maximise
from linkcount.pipeline.model.mixture import MATCH, Model, Structure
from linkcount.pipeline.model.statistics import ControlVariate, Statistics
from linkcount.pipeline.model.topics import personal_field

_MATCH_DRAWS = 6000
_FULL_PASS_AT = 8  # the round that passes over all the counts, once the classes have taken shape
_MOMENTUM = 0.8
_MOMENTUM_ROUNDS = 20  # after these it would only magnify the jitter of the draws
_SURE_SHARE = 0.02  # of all matches count as doubtful, so that clean data can settle too
_LEAST_ROUNDS = 21  # look-alikes take this long to part from the matches, while moving few pairs
_SETTLED = 0.008  # the share of the doubtful matches that may still come or go in a round
_ONE_WAY = 0.2  # moves that cancel out count this much; the non-match classes go on trading pairs for long
_SPAN = 6  # rounds over which that is measured, since the draws make single rounds jitter


@dataclass(frozen=True)
class Fit:
    model: Model
    history: list[float]  # the share of the doubtful matches that changed hands in each round
    log_likelihood: list[float]  # of the counted pairs, under the model that each round started from

    @property
    def converged(self) -> bool:
        return self.history[-1] < _SETTLED


def blank_model(structure: Structure, like: Model) -> Model:
    """A model that has only a layout, to tally in."""
    return replace(Model.plain(structure, np.ones((structure.cells, like.p.shape[1])), like.pairs), mixing=like.mixing)


def _restructured(
    model: Model, counts: Counts, mass: np.ndarray, sampler: PatternSampler, truncation: Truncation
) -> Model:
    """The hidden pairs count too: among the seen alone, any two fields that the rules use would seem to depend."""
    patterns, _, hidden = draw_truncated(model, sampler, truncation)
    ones = np.ones(len(patterns))
    whole = Counts.join([counts, Counts(patterns, ones, ones)])
    return blank_model(find_dependence(model, whole, np.vstack([mass, hidden])), model)


def _momentum(structure: Structure) -> np.ndarray:
    """[cell, class], for the matches and their look-alikes.

    Matches and relatives compete for the pairs that differ on the personal field. Those cells get no momentum, so that
    the matches gain there only what the likelihood really gives them.
    """
    momentum = np.tile(_MOMENTUM * (likeness(structure) > 1), (structure.cells, 1))
    personal = personal_field(structure.scheme)
    is_unlike = structure.scheme.comparisons[personal].grades == o.UNLIKE
    structure.table(momentum, MATCH, personal)[:, :, is_unlike] = 0
    return momentum


def fit(
    model: Model,
    counts: Counts,
    truncation: Truncation,
    seed: int,
    rounds: int,
    restructure_at: tuple[int, ...],
    labels: Labels | None = None,
    expect_all: Callable[[Model], Statistics] | None = None,
) -> Fit:
    """Run up to `rounds` rounds, looking anew for dependence between fields in those of `restructure_at`.

    If `counts` only stand in for a larger table, `expect_all` is the E step over that, and is called once.
    """
    structure = model.structure
    history = []
    log_likelihood = []
    sampler = PatternSampler.of(model, counts, rare_classes(structure, _MATCH_DRAWS), seed)
    marks = truncation.mark(counts.patterns, structure.scheme)
    unit = counts.pairs / counts.seen
    earlier = deque([np.zeros(len(counts))], _SPAN)
    last = None
    control = None
    for number in range(rounds):
        mass, reached = observed_mass(model, counts, marks)
        log_likelihood.append(reached)
        layout = _restructured(model, counts, mass, sampler, truncation) if number in restructure_at else model
        seen = Statistics.of(layout, counts.patterns, mass, unit)
        if expect_all and number == _FULL_PASS_AT:
            control = ControlVariate(expect_all(model), seen)
            last = None
        if control:
            seen = control.correct(seen)
        sums = seen + truncated_sums(model, sampler, truncation, layout)
        if labels:
            sums = labels.correct(sums, model, layout)
        has_momentum = number < _MOMENTUM_ROUNDS and layout is model
        ahead = sums.beyond(last, _momentum(model.structure)) if last and has_momentum else sums
        model = maximise(layout.structure, ahead, model)
        last = sums

        matches = mass[:, structure.side(MATCH)].sum(axis=1)
        doubtful = matches @ (1 - matches / counts.pairs) + _SURE_SHARE * matches.sum()
        moved = (matches - earlier[0]) / len(earlier)
        turnover = max(abs(moved.sum()), _ONE_WAY * np.abs(moved).sum())
        history.append(float(turnover / (doubtful + 30)))
        earlier.append(matches)
        if number + 1 >= _LEAST_ROUNDS and history[-1] < _SETTLED:
            break
    return Fit(model, history, log_likelihood)
