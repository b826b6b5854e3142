"""Weigh the kept pairs by the final model, and pass on those worth sampling as `scratch/weighed/N.arrow`."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.anchors import Anchors
from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.followers import Followers, FrequentPeople
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import patterns_from_arrow, patterns_to_arrow
from linkcount.pipeline.comparison.encode import read_frequencies
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.evidence_kernel import Prior
from linkcount.pipeline.entities.prior import pair_odds
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.fitted import Fitted
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.tails import ODDS

_ALWAYS_KEPT = -2.0  # log odds
_UNLIKELY_LINKS = 50_000  # kept below those odds, or one for each record if that is more


class Weighed(NamedTuple):
    files: int
    links: int  # but for those of followers
    matches: np.ndarray  # [list pair]: expected among the compared pairs that reach the least weight


def weigh_links(work: Work, model: Model, compared: Compared, blocks: Blocks, least_weight: np.ndarray) -> Weighed:
    pilot = work.stages["pilot"]
    frequent = FrequentPeople.read(pilot)
    task = partial(_weigh, compared, work.scratch, model, least_weight, frequent)
    links, matches = add_up(work.map(task, range(compared.tasks), "weigh links"))
    if not frequent:
        return Weighed(compared.tasks, links, matches)
    anchors = Anchors(frequent.anchors, model, read_frequencies(pilot, model.structure.scheme))
    follow = partial(_weigh_followers, work.stages, work.scratch, anchors, compared.tasks)
    work.map(follow, range(blocks.parts), "weigh followers")
    return Weighed(compared.tasks + blocks.parts, links, matches)


def least_link_weight(fitted: Fitted, prior: Prior) -> np.ndarray:
    """By list pair. Lesser pairs are left out of the draws, and their matches counted among the unseen instead."""
    scheme = fitted.model.structure.scheme
    log_prior = fitted.model.weights.log_prior
    records = sum(scheme.records)
    least_log_odds = np.log(np.clip(records / 3e7, 1e-3, 1e-2))
    most_favourable_prior = np.maximum(pair_odds(prior)[scheme.list_pairs], log_prior)

    # Weak fields would leave too many unlikely links, so the bar then rises until they are few enough.
    at_or_above = np.cumsum(fitted.pairs[ODDS < _ALWAYS_KEPT][::-1])[::-1]
    affordable_log_odds = ODDS[np.count_nonzero(at_or_above > max(records, _UNLIKELY_LINKS))]
    return np.maximum(least_log_odds - most_favourable_prior, affordable_log_odds - np.maximum(log_prior, -1e3))


def _weigh(
    compared: Compared,
    scratch: Folder,
    model: Model,
    least_weight: np.ndarray,
    frequent: FrequentPeople | None,
    number: int,
) -> tuple[int, np.ndarray]:
    pairs = compared.pairs(number)
    patterns = patterns_from_arrow(pairs["pattern"])
    weight = model.classify(patterns)[0]
    list_pair = patterns[:, 0]
    odds = weight + model.weights.log_prior[list_pair]
    is_kept = weight >= least_weight[list_pair]
    matches = np.bincount(list_pair[is_kept], probability(odds[is_kept]), len(least_weight))
    matches = matches.astype(float)  # NumPy counts no links in integers
    if frequent:
        ends = pairs["a"].to_numpy(), pairs["b"].to_numpy()
        # What tells two anchors apart recurs too often to be a mistake. An example's only link is to its anchor.
        are_anchors = frequent.are_anchors(*ends)
        odds[are_anchors] = -FORCED
        is_kept = (is_kept | are_anchors) & ~frequent.hold_an_example(*ends)
    rows = np.flatnonzero(is_kept)
    links = pairs.take(rows).append_column("weight", pa.array(weight[rows])).append_column("odds", pa.array(odds[rows]))
    scratch.write_table(f"weighed/{number}.arrow", links)
    return len(rows), matches


def _weigh_followers(stages: dict[str, Folder], scratch: Folder, anchors: Anchors, first_file: int, part: int) -> None:
    followers = Followers.read(stages["pilot"], part)
    records = rows_in_order(stages["block"], part, ["row"])
    patterns = anchors.patterns(records["row"].combine_chunks(), np.column_stack([followers.row, followers.anchor]))
    weight = anchors.model.classify(patterns)[0]
    links = {
        "a": records["position"].to_numpy()[followers.row].astype(np.int64),
        "b": anchors.table["position"].take(followers.anchor),
        "pattern": patterns_to_arrow(patterns),
        "weight": weight,
        "odds": weight + anchors.log_prior[followers.anchor],
    }
    scratch.write_table(f"weighed/{first_file + part}.arrow", pa.table(links))
