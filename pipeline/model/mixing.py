"""How far its lists and its blank fields foretell that a match is careless.

This is a logistic regression, and not a table of blanks for each class. Some fields go blank together, as a village
does with its district, and the careless class would otherwise turn to modelling that and not the mistakes.
"""

import numpy as np

from linkcount.pipeline.core.odds import log_odds
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.statistics import Statistics


def careless_share(totals: np.ndarray) -> np.ndarray:
    """Of the matches in each pair of lists, from the pairs by [list pair, class]."""
    careless = totals[:, -1]
    matches = totals[:, -2:].sum(axis=1)
    overall = (careless.sum() + 2) / (matches.sum() + 10)
    return (careless + 10 * overall) / (matches + 10)


def learn_mixing(model: Model, sums: Statistics) -> np.ndarray:
    """One Newton step from the mixing factors of the model in which `sums` were tallied."""
    curvature = sums.by_blank[:, :-2]
    observed, expected = sums.by_blank[:, -2:].T
    fields = len(model.structure.scheme.fields)
    list_pairs = len(model.pairs)
    blanks = slice(fields)
    lists = slice(fields, None)

    # The prior is normal. The list pairs' intercepts are drawn towards their own mean.
    mean = np.repeat([PRIORS.blank_mean, PRIORS.careless_mean], [fields, list_pairs])
    precision = np.diag(np.repeat([PRIORS.blank_precision, PRIORS.careless_precision], [fields, list_pairs]))
    precision[lists, lists] += PRIORS.lists_precision * (np.eye(list_pairs) - 1 / list_pairs)

    before = np.log(model.mixing)
    before[lists] += log_odds(model.weights.mix[:, -1])
    target = curvature @ before + observed - expected + precision @ mean
    curvature = curvature + precision
    after = np.clip(np.linalg.solve(curvature, target), 0, np.log(PRIORS.most_careless))
    # The bounds are for the blanks, so the intercepts are solved again given those.
    after[lists] = np.linalg.solve(curvature[lists, lists], target[lists] - curvature[lists, blanks] @ after[blanks])
    after[lists] -= log_odds(careless_share(sums.totals))
    return np.exp(after)
