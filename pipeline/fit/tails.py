"""Where the matches lie: among the compared pairs by their odds, and outside them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.block.blocks import Blocks
from pipeline.block.rules import offered
from pipeline.compare.counts import Counts
from pipeline.compare.stage import Compared, read_counts
from pipeline.fit.draws import Drawer, match_classes
from pipeline.fit.model import Model
from pipeline.odds import probability
from pipeline.storage import Folder
from pipeline.totals import add_up
from pipeline.work import Work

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


def measure_tails(work: Work, model: Model, chooser: Model, everyone: Counts) -> Tails:
    """`chooser` is the model that chose which pairs to keep, and `everyone` a sample of all pairs."""
    blocks, compared = Blocks.read(work.stages["block"]), Compared.read(work.stages["compare"])
    task = partial(_measure_partition, work.stages["compare"], blocks, model, chooser, compared.keep_above)
    pairs, matches, by_luck, dropped = add_up(work.map(task, range(compared.partitions), "weigh"))
    scheme = model.structure.scheme
    patterns, mass = Drawer.of(model, everyone, match_classes(model.structure, _DRAWS), work.seed).draw(model)
    unoffered = np.ones(len(patterns))
    for rule, skipped in zip(blocks.rules, blocks.skipped_records, strict=True):
        unoffered[offered(patterns, [rule], scheme)] *= skipped / max(sum(scheme.records), 1)
    # The fit took the skipped blocks for counted, so its matches fall short by their share.
    mass = mass * (mass @ offered(patterns, blocks.rules, scheme) + 1e-9) / (mass @ (1 - unoffered) + 1e-9)
    lost = np.bincount(patterns[:, 0], mass * unoffered, len(model.pairs))
    return Tails(pairs, matches, np.maximum(lost - by_luck, 0), float(dropped))


def _measure_partition(
    folder: Folder, blocks: Blocks, model: Model, chooser: Model, keep_above: float, partition: int
) -> tuple[np.ndarray, ...]:
    counts, groups = read_counts(folder, partition), len(model.pairs)
    odds, group = model.log_odds(counts.patterns), counts.patterns[:, 0].astype(int)
    matches = counts.pairs * probability(odds)
    bins = ((np.clip(odds, ODDS[0], ODDS[-1]) - ODDS[0]) / STEP).astype(int)
    # A rule on part of a value also offers some pairs whose pattern does not show it.
    by_luck = matches * ~offered(counts.patterns, blocks.rules, model.structure.scheme)
    step = 1 + len(counts) // _CHECKED_ROWS  # the rows are in random order
    checked = np.flatnonzero(odds[::step] > _MATTERS) * step
    dropped = step * matches[checked][chooser.log_odds(counts.patterns.take(checked, axis=0)) <= keep_above].sum()
    histogram = np.bincount(group * len(ODDS) + bins, matches, groups * len(ODDS)).reshape(groups, -1)
    return np.bincount(bins, counts.pairs, len(ODDS)), histogram, np.bincount(group, by_luck, groups), dropped
