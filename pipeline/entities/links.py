"""Weigh the kept pairs by the final model, and pass on those worth sampling as `scratch/weighed/N.arrow`."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import patterns_from_arrow
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.evidence_kernel import Prior
from linkcount.pipeline.entities.prior import pair_odds
from linkcount.pipeline.model.fitted import Fitted
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.tails import ODDS

_ALWAYS_KEPT = -2.0  # log odds
_UNLIKELY_LINKS = 50_000  # kept below those odds, or one for each record if that is more


def weigh_links(work: Work, fitted: Fitted, compared: Compared, least_weight: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the number of links, and the matches expected among them in each pair of lists."""
    task = partial(_weigh, compared, work.scratch, fitted.model, least_weight)
    links, matches = add_up(work.map(task, range(compared.tasks), "weigh links"))
    return links, matches


def least_link_weight(fitted: Fitted, prior: Prior) -> np.ndarray:
    """By list pair. Lesser pairs are left out of the draws, and their matches counted among the unseen instead."""
    scheme = fitted.model.structure.scheme
    log_prior = fitted.model.weights.log_prior
    records = sum(scheme.records)
    unlikely = ODDS < _ALWAYS_KEPT
    least = np.log(np.clip(records / 3e7, 1e-3, 1e-2)) - np.maximum(pair_odds(prior)[scheme.list_pairs], log_prior)
    too_many = np.cumsum(fitted.pairs[unlikely][::-1])[::-1] > max(records, _UNLIKELY_LINKS)
    return np.maximum(least, ODDS[too_many.sum()] - np.maximum(log_prior, -1e3))


def _weigh(
    compared: Compared, scratch: Folder, model: Model, least_weight: np.ndarray, number: int
) -> tuple[int, np.ndarray]:
    pairs = compared.pairs(number)
    patterns = patterns_from_arrow(pairs["pattern"])
    weight = model.classify(patterns)[0]
    group = patterns[:, 0]
    rows = np.flatnonzero(weight >= least_weight[group])
    odds = weight[rows] + model.weights.log_prior[group[rows]]
    scratch.write_table(
        f"weighed/{number}.arrow",
        pairs.take(rows).append_column("weight", pa.array(weight[rows])).append_column("odds", pa.array(odds)),
    )
    return len(rows), np.bincount(group[rows], probability(odds), len(least_weight))
