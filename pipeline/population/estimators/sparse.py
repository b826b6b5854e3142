"""The estimator for lists with empty overlaps: stepwise choice, and a bootstrap that repeats the choice."""

import math
from statistics import NormalDist

import numpy as np

from linkcount.pipeline.population.estimators.family import formula_of
from linkcount.pipeline.population.estimators.loglinear import goodness_of_fit, misfit_doubts
from linkcount.pipeline.population.estimators.poisson import small_sample_bias
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.stepwise import PairModels, choose_pairs
from linkcount.pipeline.population.estimators.table import Table

MOST_LISTS = 12
BATCH_CELLS = 2**17
NO_LIMIT = 1e100
ASSUMPTION = "Lists depend on each other only in pairs that the table shows, and everyone is equally easy to find."


def sparse(table: Table, options: Options) -> Estimate:
    if len(table.lists) > MOST_LISTS:
        raise NotEstimable(f"sparse takes at most {MOST_LISTS} lists. Use the default, or pool small lists.")
    models = PairModels(len(table.lists))
    counts = table.dense()
    seen = table.seen
    choice = choose_pairs(models, counts[None], options.threshold)
    estimate = float(choice.estimate[0])
    step = choice.step[0]
    if math.isinf(estimate):
        raise NotEstimable("No estimate exists under sparse, not even with independent lists. Try the default.")
    fit, _ = models.fit(counts[None], step[None] > 0)
    missed = estimate - seen
    covariance = fit.covariance
    spread = math.sqrt(covariance[0, 0, 0])
    pairs = [models.pairs[i] for i in np.argsort(step) if step[i]]
    empty = dict(zip(models.pairs, counts @ models.both <= 0, strict=True))
    figures = goodness_of_fit(table, fit.fitted[0, table.history - 1], models.main + len(pairs))
    fixed = [seen + missed * math.exp(sign * options.z * spread) for sign in (-1, 1)]
    details = {
        "formula": formula_of(table, pairs),
        "pairs": [table.name(pair) for pair in pairs],
        "empty_pairs": [table.name(pair) for pair in pairs if empty[pair]],
        "all_pairs_model": models.check(counts, np.ones(len(step), dtype=bool)),
        "interval_given_model": fixed,
        "stderr": math.sqrt(missed + (missed * spread) ** 2),
        **figures,
    }
    lower, upper = fixed
    model_share = 0.0
    if options.replicates and not options.point_only:
        bca, acceleration = _bootstrap(models, counts, estimate, options)
        details |= {"bca": [end if end < NO_LIMIT**0.5 else None for end in bca], "acceleration": acceleration}
        # Resampling keeps the number seen fixed, which leaves out a part of the variance that matters in full lists.
        left_out = options.z * math.sqrt(estimate * missed / seen)
        lower = estimate - math.hypot(max(estimate - bca[0], 0), left_out)
        upper = estimate + math.hypot(max(bca[1] - estimate, 0), left_out) if bca[1] < NO_LIMIT**0.5 else math.inf
        model_share = 1 - min(1, (fixed[1] - fixed[0]) / max(bca[1] - bca[0], 1e-9)) ** 2
    return Estimate(
        "sparse",
        estimate,
        lower,
        upper,
        shifts=table.deviations @ (1 + missed * (models.design[table.history - 1] @ covariance[0, 0])),
        assumption=ASSUMPTION,
        model_share=model_share,
        bias=missed * float(small_sample_bias(models.design, fit.fitted, covariance * (fit.coefficients != 0))[0]),
        details=details,
        doubts=misfit_doubts(table, figures),
    )


def _bootstrap(models: PairModels, counts: np.ndarray, estimate: float, options: Options) -> tuple[list[float], float]:
    """The bias-corrected and accelerated interval, and its acceleration."""
    rng = np.random.default_rng(options.seed)
    normal = NormalDist()
    filled = np.flatnonzero(counts)
    batch = max(1, BATCH_CELLS // len(counts))

    def estimates(tables: np.ndarray) -> np.ndarray:
        return np.minimum(choose_pairs(models, tables.astype(float), options.threshold).estimate, NO_LIMIT)

    resampled = []
    jackknife = []
    for first in range(0, options.replicates, batch):
        size = min(batch, options.replicates - first)
        resampled.append(estimates(rng.multinomial(round(counts.sum()), counts / counts.sum(), size)))
    for first in range(0, len(filled), batch):
        removed = filled[first : first + batch, None] == np.arange(len(counts))
        jackknife.append(estimates(np.maximum(counts - removed, 0)))
    replicates = np.concatenate(resampled)
    without_one = np.concatenate(jackknife)
    weight = counts[filled]
    influence = np.average(without_one, weights=weight) - without_one
    acceleration = float(weight @ influence**3 / (6 * (weight @ influence**2) ** 1.5)) if influence.any() else 0.0
    below = (replicates < estimate * (1 - 1e-9)).mean()
    shift = normal.inv_cdf(min(max(below, 0.5 / len(replicates)), 1 - 0.5 / len(replicates)))
    ends = [shift + sign * options.z for sign in (-1, 1)]
    levels = [normal.cdf(shift + end / max(1 - acceleration * end, 1e-9)) for end in ends]
    return np.quantile(replicates, levels, method="median_unbiased").tolist(), acceleration
