"""The default estimator on simulated tables."""

from dataclasses import replace

import numpy as np
import pytest

from linkcount.pipeline.population.estimators.choice import estimate_table, estimate_tables
from linkcount.pipeline.population.estimators.result import Options

FIVE = (0.35, 0.3, 0.25, 0.2, 0.15)


def replicates(simulate, count, people, **design):
    rng = np.random.default_rng(0)
    results = [estimate_table(simulate(rng, people, **design), Options()) for _ in range(count)]
    return np.array([[result.lower, result.estimate, result.upper] for result in results]).T / people


@pytest.mark.parametrize(
    ("design", "half_width"), [({}, 0.03), ({"dependence": 2.5}, 0.03), ({"heterogeneity": 0.7}, 0.1)]
)
def test_large_lists(simulate, design, half_width):
    lower, estimate, upper = replicates(simulate, 4, 392_000, **design)
    assert np.all(np.abs(estimate - 1) < 0.01)
    assert np.all((lower < 1) & (upper > 1) & (upper - lower < 2 * half_width))


@pytest.mark.parametrize(
    "design",
    [
        {"rates": (0.6, 0.5)},
        {},
        {"dependence": 2.5},
        {"dependence": {(0, 1): 0.6, (1, 2): 1.2}},
        {"heterogeneity": 0.3},
        {"heterogeneity": 0.7, "dependence": 2.0},
        {"rates": (0.4, 0.3, 0.3, 0.2), "dependence": 2.0},
        {"rates": FIVE, "heterogeneity": 1.0},
    ],
)
def test_coverage_bias_and_width(simulate, design):
    lower, estimate, upper = replicates(simulate, 100, 16_000, **design)
    assert np.mean((lower < 1) & (upper > 1)) >= 0.9
    assert abs(estimate.mean() - 1) < 0.01
    assert np.median(upper - lower) / 2 < (0.1 if "heterogeneity" in design else 0.05)


def test_noise_in_the_links_does_not_pass_for_dependence(simulate):
    table = simulate(np.random.default_rng(0), 2_000_000)
    split = 3000 * np.array([1, 1, -1, 0, 0, 0, 0.0])  # links missed between the first two lists
    spoiled = replace(table, counts=table.counts + split)
    doubted = replace(spoiled, deviations=np.random.default_rng(1).normal(size=(40, 1)) * split)

    def weight_of_independence(table):
        models = estimate_table(table, Options()).details["models"]
        return sum(model["weight"] for model in models if model["model"] == "independent lists")

    assert weight_of_independence(spoiled) == 0
    assert weight_of_independence(doubted) > 0.05


def test_order_of_the_lists_does_not_matter(simulate):
    table = simulate(np.random.default_rng(0), 3000, FIVE, 2.0, 0.5)
    first, second = (estimate_table(t, Options()) for t in (table, table.regroup([[3], [0], [4], [2], [1]])))
    assert (second.lower, second.estimate, second.upper) == pytest.approx((first.lower, first.estimate, first.upper))


def test_twenty_lists_are_pooled(simulate):
    result = estimate_table(simulate(np.random.default_rng(0), 5000, [0.07] * 20), Options())
    assert result.lower < 5000 < result.upper < 7000
    assert "pooled" in result.notes[0]


def test_tables_fitted_together_give_what_each_gives_alone(simulate):
    rng = np.random.default_rng(5)
    designs = [(60, [0.3, 0.2, 0.4]), (9000, [0.5, 0.1, 0.2]), (500, [0.3, 0.3]), (700, [0.2] * 4), (3, [0.3] * 3)]
    tables = [simulate(rng, people, rates) for people, rates in designs * 4]
    tables[::3] = [replace(table, deviations=rng.normal(size=(20, len(table.counts)))) for table in tables[::3]]
    for table, together in zip(tables, estimate_tables(tables, Options()), strict=True):
        [alone] = estimate_tables([table], Options())
        if isinstance(alone, str):
            assert together == alone
        else:
            figures = [[one.estimate, one.lower, one.upper, one.bias, *one.shifts] for one in (together, alone)]
            assert figures[0] == pytest.approx(figures[1], rel=1e-4, abs=1e-6)
