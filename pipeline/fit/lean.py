"""How far its lists and its blank fields foretell that a match is careless.

This is a logistic regression, and not a table of blanks for each class. Some fields go blank together, as a village
does with its district, and the careless class would otherwise turn to modelling that and not the mistakes.
"""

import numpy as np

from pipeline.fit.model import Model
from pipeline.fit.sums import Sums
from pipeline.odds import log_odds

MOST_CARELESS = 10.0  # times the odds of a mistake, or for each blank
_USUAL, _CONVICTION = 0.7, 5.0  # the mean and the precision of the prior on a blank's log odds
_USUAL_BASE, _BASE_CONVICTION = -1.0, 1e-3  # and on those of a pair with no blank
_ALIKE_LISTS = 2.0  # the precision with which a list pair's are taken to be like the others'


def careless_share(totals: np.ndarray) -> np.ndarray:
    """Of the matches in each pair of lists, from the pairs by [list pair, class]."""
    careless, matches = totals[:, -1], totals[:, -2:].sum(axis=1)
    return (careless + 10 * (careless.sum() + 2) / (matches.sum() + 10)) / (matches + 10)


def learn_lean(model: Model, sums: Sums) -> np.ndarray:
    """One Newton step from the leans of the model in which `sums` were tallied."""
    curvature, (observed, expected) = sums.by_blank[:, :-2], sums.by_blank[:, -2:].T
    fields, groups = len(model.structure.scheme.fields), len(model.pairs)
    blanks, lists = slice(fields), slice(fields, None)
    mean = np.repeat([_USUAL, _USUAL_BASE], [fields, groups])
    precision = np.diag(np.repeat([_CONVICTION, _BASE_CONVICTION + _ALIKE_LISTS], [fields, groups]))
    precision[lists, lists] -= _ALIKE_LISTS / groups
    before = np.log(model.lean)
    before[lists] += log_odds(model.weights.mix[:, -1])
    target, curvature = curvature @ before + observed - expected + precision @ mean, curvature + precision
    after = np.clip(np.linalg.solve(curvature, target), 0, np.log(MOST_CARELESS))
    after[lists] = np.linalg.solve(curvature[lists, lists], target[lists] - curvature[lists, blanks] @ after[blanks])
    after[lists] -= log_odds(careless_share(sums.totals))
    return np.exp(after)
