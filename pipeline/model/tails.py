"""Where the matches lie: among the compared pairs by their odds, and outside them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.rules import Rule, agrees, offered
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.model.draws import PatternSampler, match_classes
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.pilot import Pilot

STEP = 0.25
ODDS = np.arange(-30, 40 + STEP, STEP)  # the lower edges of the histogram's bins, in natural log odds
_DRAWS = 50_000
_CHECKED_ROWS = 100_000
_MATTERS = np.log(0.1)  # a pair with these odds could become a link
_SURE = np.log(20)
_KEEP_RATES = np.linspace(0.05, 0.95, 10)


@dataclass(frozen=True)
class DrawnMatches:
    """Patterns drawn from the classes of matches."""

    patterns: np.ndarray
    matches: np.ndarray  # how many each stands for
    unoffered: np.ndarray  # the chance that no rule offers it

    def write(self, folder: Folder) -> None:
        folder.write_arrays("drawn.npz", vars(self))

    @staticmethod
    def read(folder: Folder) -> "DrawnMatches":
        return DrawnMatches(**folder.read_arrays("drawn.npz"))


@dataclass(frozen=True)
class Tails:
    pairs: np.ndarray  # [bin]: the compared pairs
    matches: np.ndarray  # [list pair, bin]: how many of them are expected to be matches
    drawn: DrawnMatches
    wrongly_dropped: float  # the expected matches among pairs that matter now but were not kept

    @property
    def blocked_out(self) -> np.ndarray:
        """[list pair]: the expected matches that no rule offered."""
        return np.bincount(self.drawn.patterns[:, 0], self.drawn.matches * self.drawn.unoffered, len(self.matches))


def measure_tails(
    model: Model,
    pilot: Pilot,
    compared: Compared,
    rules: list[Rule],
    skipped_records: list[int],
    map_: Mapper,
    seed: int,
) -> Tails:
    """The pilot's model chose which pairs to keep. `skipped_records` are those in each rule's blocks over the cap."""
    task = partial(_measure_partition, compared, rules, model, pilot.model)
    pairs, matches, by_chance, dropped = add_up(map_(task, range(compared.partitions), "weigh"))
    scheme = model.structure.scheme
    patterns, mass = PatternSampler.of(model, pilot.counts, match_classes(model.structure, _DRAWS), seed).draw(model)
    in_reach = [1 - skipped / max(sum(scheme.records), 1) for skipped in skipped_records]
    is_implied = offered(patterns, rules, scheme)
    # The fit took the skipped blocks for counted, so its matches fall short by their share.
    counted = 1 - _unoffered(patterns, rules, in_reach, scheme, 0)
    mass = mass * (mass @ is_implied + 1e-9) / (mass @ counted + 1e-9)

    # A misspelt name may keep its initial or its sound. How often it does is learnt from the sure matches that were
    # offered only so, whose number is about Poisson. The doubtful ones would bring in every misfit of the non-matches.
    is_telling = ~is_implied & (model.log_odds(patterns) > _SURE)
    unoffered = np.array([_unoffered(patterns[is_telling], rules, in_reach, scheme, rate) for rate in _KEEP_RATES])
    expected = (1 - unoffered) @ mass[is_telling] + 1e-9
    log_likelihood = by_chance * np.log(expected) - expected
    keep_rate = np.average(_KEEP_RATES, weights=np.exp(log_likelihood - log_likelihood.max()))
    drawn = DrawnMatches(patterns, mass, _unoffered(patterns, rules, in_reach, scheme, keep_rate))
    return Tails(pairs, matches, drawn, float(dropped))


def _unoffered(
    patterns: np.ndarray, rules: list[Rule], in_reach: list[float], scheme: Scheme, keep_rate: float
) -> np.ndarray:
    """The chance that no rule offers a pair, if a part that its level may keep is kept at `keep_rate`."""
    chance = np.ones(len(patterns))
    for rule, reached in zip(rules, in_reach, strict=True):
        offers = np.full(len(patterns), reached)
        for f, part in rule:
            may_keep = np.array([part in level.often_keeps for level in scheme.comparisons[f].levels])
            offers *= np.maximum(agrees(patterns, (f, part), scheme), keep_rate * may_keep[patterns[:, 1 + f]])
        chance *= 1 - offers
    return chance


def _measure_partition(
    compared: Compared, rules: list[Rule], model: Model, chooser: Model, partition: int
) -> tuple[np.ndarray, np.ndarray, float, float]:
    counts = compared.counts(partition)
    list_pairs = len(model.pairs)
    odds = model.log_odds(counts.patterns)
    matches = counts.pairs * probability(odds)
    bins = ((np.clip(odds, ODDS[0], ODDS[-1]) - ODDS[0]) / STEP).astype(int)
    cell = counts.patterns[:, 0].astype(int) * len(ODDS) + bins
    histogram = np.bincount(cell, matches, list_pairs * len(ODDS)).reshape(list_pairs, -1)

    sure = np.flatnonzero(odds > _SURE)
    by_chance = matches[sure] @ ~offered(counts.patterns.take(sure, axis=0), rules, model.structure.scheme)

    step = 1 + len(counts) // _CHECKED_ROWS  # the rows are in random order
    checked = np.flatnonzero(odds[::step] > _MATTERS) * step
    was_dropped = chooser.log_odds(counts.patterns.take(checked, axis=0)) <= compared.keep_above
    dropped = step * matches[checked] @ was_dropped
    return np.bincount(bins, counts.pairs, len(ODDS)), histogram, by_chance, dropped
