"""Madigan and York's Bayesian average over decomposable graphs, with hyper-Dirichlet priors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from linkcount.pipeline.population.estimators.graphs import decomposable_graphs
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table

MOST_LISTS = 6
REACH = 30  # by default the prior allows up to this many missed for each person seen
NEGLIGIBLE = 25.0  # in log probability
FINE = 1e-9
COARSE = 1e-4  # the error allowed in the probability between two points of the grid
ASSUMPTION = "Lists depend on each other as some decomposable graph says, and everyone is equally easy to find."


@dataclass(frozen=True)
class Posterior:
    missed: np.ndarray  # float[points]: whole numbers, close together where it matters
    graphs: np.ndarray  # the rows of `decomposable_graphs` that are not negligible
    density: np.ndarray  # float[graphs, points]

    @property
    def mass(self) -> np.ndarray:
        """By the trapezium rule, which is exact where the points are consecutive."""
        edges = np.concatenate([self.missed[:1] - 1, self.missed, self.missed[-1:] + 1])
        mass = self.density * (edges[2:] - edges[:-2])
        return mass / mass.sum()

    def quantiles(self, levels: list[float], graph: int | None = None) -> np.ndarray:
        """Rounded up, these are the first whole numbers at which the cumulative probability reaches the levels."""
        density = self.density.sum(axis=0) if graph is None else self.density[graph]
        steps = np.diff(self.missed) * (density[1:] + density[:-1]) / 2
        cumulative = np.append(0, np.cumsum(steps)) + (density[0] + density) / 2
        return np.interp(np.array(levels) * cumulative[-1], np.maximum.accumulate(cumulative), self.missed)


def graphical(table: Table, options: Options) -> Estimate:
    lists = len(table.lists)
    seen = table.seen
    if lists > MOST_LISTS:
        raise NotEstimable(f"graphical takes at most {MOST_LISTS} lists. Use the default, or pool small lists.")
    posterior = _posterior(table, options, decomposable_graphs(lists), FINE)
    levels = [(1 - options.level) / 2, 0.5, (1 + options.level) / 2]
    lower, median, upper = (seen + np.ceil(posterior.quantiles(levels))).tolist()
    mass = posterior.mass
    log_size = np.log(seen + posterior.missed)
    weight = mass.sum(axis=1)
    marginal = mass.sum(axis=0)
    centred = log_size - marginal @ log_size
    between = ((mass @ centred) ** 2 / np.maximum(weight, 1e-300)).sum()
    # Other graphs could take over as the counts move, but which graph is right is in the interval already.
    likely = weight > 1e-3 * weight.max()
    moved = [
        _median_at_fixed_weights(
            table.with_counts(table.counts + deviation), options, posterior.graphs[likely], weight[likely]
        )
        for deviation in table.deviations
    ]
    models = [
        {
            "model": " + ".join(table.name(clique) for clique in np.flatnonzero(posterior.graphs[i] > 0).tolist()),
            "weight": float(weight[i]),
            **dict(
                zip(
                    ("lower", "estimate", "upper"),
                    (seen + np.ceil(posterior.quantiles(levels, i))).tolist(),
                    strict=True,
                )
            ),
        }
        for i in np.argsort(-weight, kind="stable")[:20].tolist()
        if weight[i] >= 0.01 * weight.max()
    ]
    at_limit = marginal[posterior.missed > 0.9 * posterior.missed[-1]].sum() > 0.002
    return Estimate(
        "graphical",
        median,
        lower,
        upper,
        shifts=np.array(moved) - np.mean(moved) if moved else np.zeros(0),
        assumption=ASSUMPTION,
        model_share=min(1.0, float(between / max(marginal @ centred**2, 1e-300))),
        details={"mean": float(seen + marginal @ posterior.missed), "models": models},
        doubts=[f"the prior's limit of {posterior.missed[-1]:,.0f} missed holds the interval down"] * bool(at_limit),
    )


def _median_at_fixed_weights(table: Table, options: Options, graphs: np.ndarray, weight: np.ndarray) -> float:
    posterior = _posterior(table, options, graphs, COARSE, np.log(weight))
    return table.seen + float(posterior.quantiles([0.5])[0])


def _posterior(
    table: Table, options: Options, graphs: np.ndarray, resolution: float, log_weight: np.ndarray | None = None
) -> Posterior:
    """On a grid that is halved around each graph's peak, and then wherever the probability lies."""
    lists = len(table.lists)
    seen = table.seen
    sets = np.arange(2**lists)
    prior = options.prior_count or 2.0**-lists
    cell_prior = prior * 2.0 ** (lists - np.bitwise_count(sets))
    margins = np.array([np.bincount(table.history & chosen, table.counts, len(sets)) for chosen in sets])
    constant = (gammaln(cell_prior[:, None] + margins[:, 1:]) - gammaln(cell_prior)[:, None]).sum(axis=1)
    constant -= gammaln(cell_prior)

    def log_density(missed: np.ndarray) -> np.ndarray:
        shared = gammaln(seen + missed) - gammaln(missed + 1)
        return graphs @ (constant[:, None] + gammaln((cell_prior + margins[:, 0])[:, None] + missed)) + shared

    missed = np.unique(np.geomspace(1, options.max_missed or math.ceil(REACH * seen), 64).round())
    logs = log_density(missed)
    while True:
        rows = np.arange(len(graphs))
        peak = logs.argmax(axis=1)
        left = np.maximum(peak - 1, 0)
        right = np.minimum(peak + 1, len(missed) - 1)
        top = logs[rows, peak]
        drop = top - np.minimum(logs[rows, left], logs[rows, right])
        density = np.exp(logs - top[:, None])
        area = np.log(density @ np.gradient(missed))
        evidence = top + area if log_weight is None else log_weight
        live = (evidence + 2 * drop > (evidence - np.log1p(drop)).max() - NEGLIGIBLE) | (log_weight is not None)
        density *= np.exp(evidence - evidence.max() - area)[:, None]
        mixed = density.sum(axis=0)
        between = np.diff(missed) * (mixed[1:] + mixed[:-1])
        split = between * np.diff(np.log(mixed + 1e-300)) ** 2 > resolution * between.sum()
        steep = live & (drop > 0.5)
        split[left[steep]] = split[right[steep] - 1] = True
        split &= np.diff(missed) > 1
        if not split.any():
            return Posterior(missed, graphs[live], density[live])
        graphs = graphs[live]
        at = np.flatnonzero(split) + 1
        added = (missed[at - 1] + missed[at]) // 2
        missed = np.insert(missed, at, added)
        logs = np.insert(logs[live], at, log_density(added), axis=1)
