"""Where the matches lie: among the compared pairs by their odds, and outside them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.rules import Rule, offered
from linkcount.pipeline.core.odds import probability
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


@dataclass(frozen=True)
class Tails:
    pairs: np.ndarray  # [bin]: the compared pairs
    matches: np.ndarray  # [list pair, bin]: how many of them are expected to be matches
    blocked_out: np.ndarray  # [list pair]: the expected matches that no rule offered
    wrongly_dropped: float  # the expected matches among pairs that matter now but were not kept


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
    unoffered = np.ones(len(patterns))
    for rule, skipped in zip(rules, skipped_records, strict=True):
        unoffered[offered(patterns, [rule], scheme)] *= skipped / max(sum(scheme.records), 1)
    # The fit took the skipped blocks for counted, so its matches fall short by their share.
    mass = mass * (mass @ offered(patterns, rules, scheme) + 1e-9) / (mass @ (1 - unoffered) + 1e-9)
    lost = np.bincount(patterns[:, 0], mass * unoffered, len(model.pairs))
    return Tails(pairs, matches, np.maximum(lost - by_chance, 0), float(dropped))


def _measure_partition(
    compared: Compared, rules: list[Rule], model: Model, chooser: Model, partition: int
) -> tuple[np.ndarray, ...]:
    counts = compared.counts(partition)
    groups = len(model.pairs)
    odds = model.log_odds(counts.patterns)
    group = counts.patterns[:, 0].astype(int)
    matches = counts.pairs * probability(odds)
    bins = ((np.clip(odds, ODDS[0], ODDS[-1]) - ODDS[0]) / STEP).astype(int)
    # A rule on part of a value also offers some pairs whose pattern does not show it.
    by_chance = matches * ~offered(counts.patterns, rules, model.structure.scheme)
    step = 1 + len(counts) // _CHECKED_ROWS  # the rows are in random order
    checked = np.flatnonzero(odds[::step] > _MATTERS) * step
    dropped = (
        step * matches[checked][chooser.log_odds(counts.patterns.take(checked, axis=0)) <= compared.keep_above].sum()
    )
    histogram = np.bincount(group * len(ODDS) + bins, matches, groups * len(ODDS)).reshape(groups, -1)
    return np.bincount(bins, counts.pairs, len(ODDS)), histogram, np.bincount(group, by_chance, groups), dropped
