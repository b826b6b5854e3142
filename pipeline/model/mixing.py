"""How far its lists and its blank fields foretell that a match is careless.

This is a logistic regression, and not a table of blanks for each class. Some fields go blank together, as a village
does with its district, and the careless class would otherwise turn to modelling that and not the mistakes.
"""

import numpy as np

from linkcount.pipeline.core.odds import log_odds
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.statistics import Statistics

MOST_CARELESS = 10.0  # times the odds of a mistake, or for each blank
_USUAL = 0.7  # the mean of the prior on a blank's log odds
_PRECISION = 5.0  # its precision
_USUAL_BASE = -1.0  # likewise for a pair with no blank
_BASE_PRECISION = 1e-3
_ALIKE_LISTS = 2.0  # the precision with which a list pair's are taken to be like the others'


def careless_share(totals: np.ndarray) -> np.ndarray:
    """Of the matches in each pair of lists, from the pairs by [list pair, class]."""
    careless = totals[:, -1]
    matches = totals[:, -2:].sum(axis=1)
    return (careless + 10 * (careless.sum() + 2) / (matches.sum() + 10)) / (matches + 10)


def learn_mixing(model: Model, sums: Statistics) -> np.ndarray:
    """One Newton step from the mixing factors of the model in which `sums` were tallied."""
    curvature = sums.by_blank[:, :-2]
    observed, expected = sums.by_blank[:, -2:].T
    fields = len(model.structure.scheme.fields)
    groups = len(model.pairs)
    blanks = slice(fields)
    lists = slice(fields, None)
    mean = np.repeat([_USUAL, _USUAL_BASE], [fields, groups])
    precision = np.diag(np.repeat([_PRECISION, _BASE_PRECISION + _ALIKE_LISTS], [fields, groups]))
    precision[lists, lists] -= _ALIKE_LISTS / groups
    before = np.log(model.mixing)
    before[lists] += log_odds(model.weights.mix[:, -1])
    target = curvature @ before + observed - expected + precision @ mean
    curvature = curvature + precision
    after = np.clip(np.linalg.solve(curvature, target), 0, np.log(MOST_CARELESS))
    after[lists] = np.linalg.solve(curvature[lists, lists], target[lists] - curvature[lists, blanks] @ after[blanks])
    after[lists] -= log_odds(careless_share(sums.totals))
    return np.exp(after)
