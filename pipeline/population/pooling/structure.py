"""The default's average over dependence and heterogeneity, for terms that all strata share.

The regression is fitted once, with every term. Near that fit the likelihood of the shared terms is taken as normal, so
each candidate model costs one small solve.
"""

from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.population.estimators.average import model_weights
from linkcount.pipeline.population.estimators.candidates import (
    FORMS,
    FREE_SD,
    LIST_SD,
    TRIPLE_SD,
    Dependence,
    Model,
    candidates,
    terms_of,
)
from linkcount.pipeline.population.pooling.regression import Data, Regression, fitted

_UNINFORMED = 1e-6  # a direction with less information than this is not in the data


@dataclass(frozen=True)
class Structures:
    regression: Regression  # with every term
    models: list[Model]
    weight: np.ndarray  # [models]
    change: np.ndarray  # [models, terms]: from the regression's shared terms to the model's
    covariance: np.ndarray  # [models, terms, terms]
    dispersion: float

    def respond(self, deviations: Data) -> tuple[np.ndarray, np.ndarray]:
        """How the shared terms [terms, draws] and the strata's effects [strata, ways, draws] move with the table."""
        score, effects = _gradients(self.regression, deviations)
        shared = np.tensordot(self.weight, self.covariance, 1) @ score
        return shared, effects - self.regression.offset @ shared


def interaction_columns(lists: int) -> np.ndarray:
    """X for all histories: each list's own term, then the interactions."""
    columns = terms_of(lists)[1][:, 1:] if lists > 2 else np.array([[1.0, 0], [0, 1], [1, 1]])
    return np.pad(columns, ((1, 0), (0, 0)))


def average_structures(start: Regression, lists: int, copies: tuple[int, ...], deviations: Data) -> Structures:
    orders = [term.bit_count() for term in terms_of(lists)[0][1:]][: start.x.shape[1]]
    precision = np.array([(LIST_SD, FREE_SD, TRIPLE_SD)[order - 1] ** -2 for order in orders])
    regression = fitted(start, precision)
    if lists == 2:
        covariance = np.linalg.inv(regression.information + np.diag(precision))
        return Structures(regression, [(Dependence(), ())], np.ones(1), np.zeros((1, 2)), covariance[None], 1.0)

    # The candidates are chosen for the table that a typical stratum would have if every list reached it.
    typical = np.exp(regression.x[1:] @ regression.shared)
    models = candidates((typical * regression.data.seen.sum() / typical.sum())[None], lists, copies)
    models = replace(models, precision=models.precision[..., 1:], centre=models.centre[..., 1:])
    regression = replace(
        regression,
        x=np.pad(models.design[:, 1:], ((1, 0), (0, 0))),
        shared=np.pad(regression.shared, (0, len(FORMS))),
    )
    information = regression.information
    target = information @ regression.shared + regression.scores(regression.data)[0]

    used = np.isfinite(models.precision[0])
    prior = np.where(used, models.precision[0], 1)
    both_used = used[:, :, None] & used[:, None, :]
    covariance = np.linalg.inv(information * both_used + prior[:, :, None] * np.eye(len(target))) * both_used
    coefficients = np.einsum("mtu,mu->mt", covariance, target + prior * models.centre[0])

    # In these coordinates the data are independent standard normals.
    strength, directions = np.linalg.eigh(information)
    is_informed = strength > _UNINFORMED * max(1, 1e-3 * strength.max())
    whiten = (directions[:, is_informed] / np.sqrt(strength[is_informed])).T
    residual = (target - coefficients @ information) @ whiten.T
    noise = _gradients(regression, deviations)[0] / np.sqrt(max(len(deviations.seen) - 1, 1))
    left = whiten @ (noise - information @ covariance @ noise)
    judged = np.linalg.solve(left @ left.mT + np.eye(len(whiten)), residual[..., None])[..., 0]
    misfit = np.vecdot(residual, judged)
    weight, dispersion = model_weights(models, coefficients[None], covariance[None], misfit[None], len(whiten))
    change = coefficients - regression.shared
    return Structures(regression, models.models[0], weight[0], change, dispersion[0] * covariance, float(dispersion[0]))


def _gradients(regression: Regression, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """For each table, the gradient in the shared terms once the effects have moved, and that move."""
    in_shared, in_strata = regression.scores(data)
    effects = regression.total_response(in_strata.transpose(1, 2, 0))
    return in_shared.T - np.einsum("swt,swd->td", regression.zx, effects, optimize=True), effects
