"""Poisson regression with a log link, for many small problems at once."""

from dataclasses import dataclass

import numpy as np

ROUNDS = 100
TOLERANCE = 1e-10
JITTER = 1e-11  # keeps the information invertible where a coefficient is undetermined or infinite


@dataclass(frozen=True)
class Fit:
    """Every array has one row for each problem."""

    coefficients: np.ndarray  # [problems, columns]
    fitted: np.ndarray  # [problems, cells]
    information: np.ndarray  # [problems, columns, columns], the prior's included
    deviance: np.ndarray  # [problems]

    @property
    def covariance(self) -> np.ndarray:
        return np.linalg.inv(self.information)


def deviance_terms(counts: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    ratio = np.maximum(counts, 1e-300) / np.maximum(fitted, 1e-100)
    return 2 * (counts * np.log(np.where(counts > 0, ratio, 1)) - counts + fitted)


def fit_poisson(
    design: np.ndarray,
    counts: np.ndarray,
    *,
    precision: np.ndarray | float = 0.0,
    centre: np.ndarray | float = 0.0,
    exposure: np.ndarray | float = 1.0,
    start: np.ndarray | None = None,
) -> Fit:
    """Newton's method with step halving.

    `design` is [cells, columns] and shared. `counts` and `exposure` (0 leaves a cell out) broadcast to
    [problems, cells]; `precision` and `centre`, those of a normal prior, to [problems, columns]. An infinite
    precision leaves a column out.
    """
    cells, columns = design.shape
    problems = max(len(np.atleast_2d(given)) for given in (counts, precision, exposure))
    counts, exposure = (np.broadcast_to(given, (problems, cells)) for given in (counts, exposure))
    used = np.broadcast_to(np.isfinite(precision), (problems, columns))
    precision = np.where(used, precision, 1.0)
    centre = centre * used
    diagonal = np.arange(columns)
    # With many problems on a small table, one product with the columns' outer products is far faster.
    small = cells * columns**2 < (2**18 if problems > 1 else 2**12)
    outer = (design[:, :, None] * design[:, None, :]).reshape(cells, -1) if small else None

    def information(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if outer is None:
            matrix = np.zeros((len(rows), columns, columns))
            for square, weight, kept in zip(matrix, weights, used[rows], strict=True):
                scaled = (design if kept.all() else design[:, kept]) * np.sqrt(weight)[:, None]
                square[np.ix_(kept, kept)] = scaled.T @ scaled
        else:
            matrix = (weights @ outer).reshape(-1, columns, columns)
            matrix *= used[rows, :, None] & used[rows, None, :]
        matrix[:, diagonal, diagonal] += precision[rows] + JITTER + 1e-14 * matrix[:, diagonal, diagonal]
        return matrix

    def solve(weights: np.ndarray, score: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.linalg.solve(information(weights, rows), (score * used[rows])[:, :, None])[:, :, 0]

    def evaluate(trial: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        linear = np.minimum(trial @ design.T, 200)
        mean = exposure[rows] * np.exp(linear)
        penalty = (precision[rows] * (trial - centre[rows]) ** 2).sum(axis=1) / 2
        return mean, (mean - counts[rows] * linear).sum(axis=1) + penalty

    rows = everything = np.arange(problems)
    if start is None:
        guess = (counts + np.minimum(0.1, counts.mean(axis=1, keepdims=True) + 1e-9)) * (exposure > 0)
        working = np.log(np.where(exposure > 0, guess, 1) / np.where(exposure > 0, exposure, 1))
        coefficients = solve(guess, (guess * working + counts - guess) @ design, rows)
    else:
        coefficients = start * used
    fitted, loss = evaluate(coefficients, rows)
    for _ in range(ROUNDS):
        score = (counts[rows] - fitted[rows]) @ design - precision[rows] * (coefficients[rows] - centre[rows])
        step = solve(fitted[rows], score, rows)
        promised = (step * score).sum(axis=1)
        moving = rows
        for _ in range(40):
            trial = coefficients[moving] + step
            mean, trial_loss = evaluate(trial, moving)
            better = trial_loss <= loss[moving] + 1e-12 * (1 + np.abs(loss[moving]))
            taken = moving[better]
            coefficients[taken] = trial[better]
            fitted[taken] = mean[better]
            loss[taken] = trial_loss[better]
            if better.all():
                break
            moving = moving[~better]
            step = step[~better] / 2
        rows = rows[promised > TOLERANCE]
        if not len(rows):
            break
    return Fit(coefficients, fitted, information(fitted, everything), deviance_terms(counts, fitted).sum(axis=1))


def small_sample_bias(design: np.ndarray, fitted: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The first-order bias of exp(intercept), as a share of it. Arrays have one row for each problem."""
    leverage = fitted * ((design @ covariance) * design).sum(axis=-1)
    return (covariance[..., 0, 0] - ((leverage @ design) * covariance[..., 0, :]).sum(axis=-1)) / 2
