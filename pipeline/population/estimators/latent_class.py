"""Manrique-Vallier's Dirichlet-process mixture: hidden classes of people, with the lists independent inside each."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from linkcount.pipeline.population.estimators.convergence import r_hat_and_effective_size
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options
from linkcount.pipeline.population.estimators.sampler import run_chain
from linkcount.pipeline.population.estimators.table import Table

CHAINS = 4
DRAWS = 4000  # kept of each chain in a round; each round is twice as long as the last
AIM = (1.01, 2000)  # the R-hat and the effective sample size at which sampling stops
ENOUGH = (1.05, 100)  # short of these, the estimate is weak
BUDGET = 6e8  # sweeps times their cost, for one chain
MOST_CELLS = 20_000
ASSUMPTION = "People fall into hidden classes, and inside a class the lists are independent and everyone is alike."


class Chain:
    def __init__(self, on: np.ndarray, counts: np.ndarray, classes: int, seed: list[int]) -> None:
        self.rng = np.random.default_rng(seed)
        self.on = on
        self.counts = counts
        # Starts differ in the classes and in the number missed, or agreement between chains would show little.
        weights = np.sort(self.rng.dirichlet(np.full(classes, 0.3)))[::-1]
        shares = weights * self.rng.dirichlet(np.ones(classes), len(counts))
        members = self.rng.multinomial(counts, shares / shares.sum(axis=1, keepdims=True)).T
        self.seen = members.sum(axis=1).astype(float)
        self.on_list = np.ascontiguousarray(members @ on)
        self.sizes = np.round(self.seen * self.rng.uniform(1, 4))
        self.alpha = 1.0

    def run(self, draws: int, thin: int) -> tuple[np.ndarray, np.ndarray]:
        totals = np.empty(draws)
        moments = np.zeros((2, len(self.counts) + 1))
        state = self.seen, self.sizes, self.on_list, self.alpha
        self.alpha = run_chain(self.rng, self.on, self.counts, *state, thin, totals, moments)
        return totals, moments / draws


def _advance(chains: list[Chain], draws: int, thin: int) -> tuple[np.ndarray, np.ndarray]:
    """A table on its own has every core for its chains. In a cluster's task, the other tasks have them."""
    with ThreadPoolExecutor(len(chains) if threading.current_thread() is threading.main_thread() else 1) as threads:
        totals, moments = zip(*threads.map(lambda chain: chain.run(draws, thin), chains), strict=True)
    return np.array(totals), np.array(moments)


def latent_class(table: Table, options: Options) -> Estimate:
    whole = np.diff(np.round(np.cumsum(table.counts)), prepend=0).astype(np.int64)  # keeps the total
    if len(whole) > MOST_CELLS:
        raise NotEstimable(f"latent-class takes at most {MOST_CELLS:,} combinations of lists. Pool small lists.")
    on = table.on.astype(float)
    chains = [Chain(on, whole, options.classes, [options.seed, number]) for number in range(CHAINS)]
    most_sweeps = BUDGET / (options.classes * (len(whole) + 10) * (len(table.lists) + 4))
    draws = int(np.clip(most_sweeps / 4, 200, DRAWS))
    thin = 1
    _advance(chains, draws // 4, 1)
    rounds: list[tuple[np.ndarray, np.ndarray]] = []
    while True:
        totals, moments = _advance(chains, draws, thin)
        # The last three rounds are kept, thinned alike; all before them is burn-in.
        rounds = [*((past[:, ::2], means) for past, means in rounds[-2:]), (totals, moments)]
        sample = np.hstack([past for past, _ in rounds])
        r_hat, effective = r_hat_and_effective_size(sample)
        thin *= 2
        if (r_hat <= AIM[0] and effective >= AIM[1]) or 2 * draws * thin > most_sweeps:
            break
    tail = (1 - options.level) / 2
    lower, median, upper = np.quantile(sample, [tail, 0.5, 1 - tail]).tolist()
    # How a posterior mean moves with a count is its covariance with that history's log probability.
    covariance = (moments[:, 1, :-1] - moments[:, 0, :-1] * moments[:, 0, -1:]).mean(axis=0)
    doubts = []
    if not (converged := r_hat <= ENOUGH[0] and effective >= ENOUGH[1]):
        doubts.append(f"the chains have not converged (R-hat {r_hat:.2f}, {effective:,.0f} effective samples)")
    return Estimate(
        "latent-class",
        median,
        lower,
        upper,
        shifts=table.deviations @ (median * (1 / table.seen + covariance)),
        assumption=ASSUMPTION,
        details={
            "mean": float(sample.mean()),
            "chains": CHAINS,
            "r_hat": r_hat,
            "effective_sample_size": effective,
            "converged": converged,
        },
        doubts=doubts,
    )
