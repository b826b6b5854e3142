"""A bounded subsample for a table of counts, on which the rounds of EM can run."""

import numpy as np

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.model.classes import likeness
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.topics import personal_field

_ROW_SHARES = np.array([0.2, 0.15, 0.5])  # for all pairs; for relatives and closer; for look-alikes and matches
_HEAVY = 0.15  # and for the rows that stand for most pairs


def subsample(counts: Counts, model: Model, rows: int, seed: int) -> Counts:
    """Each sort of class gets its share of the rows, however few pairs it has."""
    posterior = model.classify(counts.patterns)[1]
    by_likeness = posterior @ (likeness(model.structure)[:, None] >= [0, 1, 2])
    by_likeness[:, 2] **= 0.5  # the doubtful matches are those that move the fit
    importance = by_likeness @ (_ROW_SHARES / (counts.seen @ by_likeness + 1))
    importance += _HEAVY * counts.pairs / counts.seen / (counts.pairs.sum() + 1)

    # The sample is stratified by the likeliest class, the pair of lists and the level of the personal field.
    personal = counts.patterns[:, 1 + personal_field(model.structure.scheme)]
    stratum = posterior.argmax(axis=1) << 12 | counts.patterns[:, 0].astype(int) << 6 | personal
    return counts.thinned(rows, seed, importance, stratum.astype(np.uint16))
