"""The default estimator on simulated capture tables, with perfect links. Prints Markdown.

    python tests/benchmarks/default_tables.py [TABLES_IN_EACH_CELL]

Each table has 12,000 to 24,000 people, unequal lists whose rates add up to between 1 and 1.5, and up to two pairs of
lists with odds ratios from 0.7 to 3.
"""

import os
import sys
from itertools import combinations

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np

from linkcount.pipeline.population.estimators.choice import estimate_table
from linkcount.pipeline.population.estimators.result import Options
from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.simulation.lists import catch

SPREADS = (0, 0.3, 0.7, 1)


def one_table(rng, lists, heterogeneity):
    people = int(rng.integers(12_000, 24_000))
    rates = (rng.dirichlet(np.full(lists, 12)) * rng.uniform(1, 1.5)).clip(0.05, 0.8)
    pairs = rng.permutation(list(combinations(range(lists), 2)))[: rng.integers(3)].tolist()
    dependence = {tuple(pair): np.exp(rng.uniform(np.log(0.7), np.log(3))) for pair in pairs}
    history = (1 << np.arange(lists)) @ catch(rng, people, rates, dependence, heterogeneity)
    cells, counts = np.unique(history[history > 0], return_counts=True)
    result = estimate_table(Table.of(tuple(map(str, range(lists))), cells, counts.astype(float)), Options())
    return np.array([result.lower, result.estimate, result.upper]) / people


if __name__ == "__main__":
    rng, tables = np.random.default_rng(2), int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print("| Lists | " + " | ".join(f"Heterogeneity {spread}" for spread in SPREADS) + " |\n" + "|---" * 5 + "|")
    for lists in (3, 4, 5):
        cells = []
        for spread in SPREADS:
            lower, estimate, upper = np.array([one_table(rng, lists, spread) for _ in range(tables)]).T
            covered = np.mean((lower <= 1) & (upper >= 1))
            cells.append(f"{covered:.0%}, {estimate.mean() - 1:+.1%}, ±{np.median(upper - lower) / 2:.1%}")
        print(f"| {lists} | {' | '.join(cells)} |", flush=True)
