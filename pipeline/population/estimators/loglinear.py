"""One log-linear model: its estimate, standard error, fit and profile-likelihood interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.population.estimators.poisson import Fit, deviance_terms, fit_poisson, small_sample_bias
from linkcount.pipeline.population.estimators.profile import profile_interval
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table

UNDETERMINED = 300  # a standard error of this many times the number on no list: a coefficient ran off to infinity


@dataclass(frozen=True)
class Model:
    """Histories that the model cannot tell apart share one row, so that 20 exchangeable lists need only 20."""

    name: str
    assumption: str
    design: np.ndarray  # [rows, columns], the intercept first
    row: np.ndarray  # int[cells of the table]
    histories: np.ndarray  # float[rows], how many share the row
    nonnegative: int = 0  # so many last columns are dropped if their coefficients are negative

    def counts(self, table: Table) -> np.ndarray:
        return np.bincount(self.row, table.counts, len(self.design))


def fit_constrained(
    design: np.ndarray, counts: np.ndarray, histories: np.ndarray, nonnegative: int, start: np.ndarray | None = None
) -> tuple[Fit, np.ndarray]:
    """The fit and the columns in it. Of the columns that must not be negative, the first that is goes, in turn."""
    used = np.ones(design.shape[1], dtype=bool)
    bounded = np.arange(len(used)) >= len(used) - nonnegative
    while True:
        fit = fit_poisson(design, counts, precision=np.where(used, 0.0, np.inf), exposure=histories, start=start)
        negative = np.flatnonzero(bounded & (fit.coefficients[0] < 0))
        if not len(negative):
            return fit, used
        used[negative[0]] = False


def is_determined(fit: Fit, covariance: np.ndarray) -> np.ndarray:
    """Whether the table fixes the number on no list. It may fix it at zero."""
    missed = np.exp(fit.coefficients[:, 0].clip(max=100))
    return np.sqrt(np.abs(covariance[:, 0, 0])) * np.minimum(missed, 1) < UNDETERMINED


def goodness_of_fit(table: Table, fitted: np.ndarray, parameters: int) -> dict[str, float]:
    """Over all histories; `fitted` holds those in the table. The others' share is what is left of the total."""
    counts = table.counts
    deviance = max(0.0, float(deviance_terms(counts, fitted).sum() + 2 * (table.seen - fitted.sum())))
    saturated = sum(y * math.log(y) - y - math.lgamma(y + 1) for y in counts.tolist() if y > 0)
    return {
        "deviance": deviance,
        "df": 2 ** len(table.lists) - 1 - parameters,
        "aic": deviance - 2 * saturated + 2 * parameters,
        "bic": deviance - 2 * saturated + parameters * math.log(table.seen),
    }


def estimate_loglinear(table: Table, model: Model, options: Options) -> Estimate:
    counts = model.counts(table)
    seen = table.seen
    fit, used = fit_constrained(model.design, counts, model.histories, model.nonnegative)
    covariance = fit.covariance
    if not is_determined(fit, covariance)[0]:
        raise NotEstimable(
            f"Under {model.name} the table does not fix the number on no list: the model has too many terms for "
            "these lists, or rests on an overlap that is empty."
        )
    missed = math.exp(fit.coefficients[0, 0])
    variance = float(covariance[0, 0, 0])
    stderr = math.sqrt(missed + missed**2 * variance)
    lower = upper = seen + missed
    if not options.point_only:
        independent = np.array_equal(model.design[model.row, 1:], table.on)
        deviance = _deviance_if_independent(table) if independent else _completed_deviance(model, counts, fit)
        lower, upper = profile_interval(deviance, seen, missed, stderr, options.z)
    figures = goodness_of_fit(table, (fit.fitted[0] / model.histories)[model.row], int(used.sum()))
    return Estimate(
        model.name,
        seen + missed,
        lower,
        upper,
        shifts=table.deviations @ (1 + missed * (model.design[model.row] @ covariance[0, 0])),
        assumption=model.assumption,
        bias=missed * float(small_sample_bias(model.design, fit.fitted, covariance * used[:, None])[0]),
        details={"stderr": stderr, **figures},
        doubts=misfit_doubts(table, figures),
    )


def misfit_doubts(table: Table, figures: dict[str, float]) -> list[str]:
    """Wilson and Hilferty's approximation to the chi-squared, at a p-value near 0.001."""
    deviance = figures["deviance"]
    df = figures["df"]
    if df < 1 or deviance < df * (1 - 2 / (9 * df) + 3.1 * math.sqrt(2 / (9 * df))) ** 3:
        return []
    return [f"the model does not fit the table (deviance {deviance:,.1f} on {df:,} degrees of freedom)"]


def _completed_deviance(model: Model, counts: np.ndarray, fit: Fit) -> Callable[[float], float]:
    """The model's deviance on the table with a given number on no list."""
    design = np.vstack([np.eye(1, model.design.shape[1]), model.design])
    histories = np.append(1.0, model.histories)
    start = fit.coefficients if fit.covariance[0, 0, 0] < 100 and not model.nonnegative else None

    def deviance(missed: float) -> float:
        completed = np.append(missed, counts)
        return float(fit_constrained(design, completed, histories, model.nonnegative, start)[0].deviance[0])

    return deviance


def _deviance_if_independent(table: Table) -> Callable[[float], float]:
    """The same, but for a constant, with no fit: each list then finds its own share of the completed table."""
    seen = table.seen
    sizes = table.sizes.tolist()

    def part(found: float, total: float) -> float:
        return (total - found) * math.log1p(-found / total) if found < total else 0.0

    def deviance(missed: float) -> float:
        total = seen + missed
        spread = (sum(sizes) - seen) * math.log1p(missed / seen)
        return 2 * (spread + part(seen, total) - sum(part(size, total) for size in sizes))

    return deviance
