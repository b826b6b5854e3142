"""How far its blank fields foretell that a match is careless.

This is a logistic regression on the blanks, and not a table for each class. Some fields go blank together, as a village
does with its district, and the careless class would otherwise turn to modelling that and not the mistakes.
"""

import numpy as np

from pipeline.fit.model import Model
from pipeline.fit.sums import Sums
from pipeline.odds import log_odds

MOST_CARELESS = 10.0  # times the odds of a mistake, or for each blank
_USUAL, _CONVICTION = 0.7, 5.0  # the mean and the precision of the prior on a blank's log odds
_USUAL_BASE, _BASE_CONVICTION = -1.0, 1e-3  # and on those of a pair with no blank


def careless_share(totals: np.ndarray) -> float:
    """Of the matches, from the pairs by [list pair, class]."""
    return float((totals[:, -1].sum() + 2) / (totals[:, -2:].sum() + 10))


def learn_lean(model: Model, sums: Sums) -> np.ndarray:
    """One Newton step from the leans of the model in which `sums` were tallied."""
    curvature, (observed, expected) = sums.by_blank[:, :-2], sums.by_blank[:, -2:].T
    mean, precision = np.full(len(observed), _USUAL), np.full(len(observed), _CONVICTION)
    mean[0], precision[0] = _USUAL_BASE, _BASE_CONVICTION
    before = np.log(model.lean)
    before[0] += log_odds(careless_share(model.pairs))
    target, curvature = curvature @ before + observed - expected + precision * mean, curvature + np.diag(precision)
    after = np.clip(np.linalg.solve(curvature, target), 0, np.log(MOST_CARELESS))
    after[0] = (target[0] - curvature[0, 1:] @ after[1:]) / curvature[0, 0] - log_odds(careless_share(sums.totals))
    return np.exp(after)
