"""Known answers, independent oracles and awkward tables."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.signal import lfilter

from linkcount.api.estimate import estimate
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.estimators.choice import MODELS, estimate_table
from linkcount.pipeline.population.estimators.convergence import r_hat_and_effective_size
from linkcount.pipeline.population.estimators.formula import parse_formula
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.estimators.stepwise import PairModels
from linkcount.pipeline.population.estimators.table import Table, all_histories, membership

QUICK = [model for model in MODELS if model != "latent-class"]
LATENT_CLASS = pytest.param("latent-class", marks=pytest.mark.slow)


def test_two_lists(columns):
    table = columns({"10": 150, "01": 70, "11": 50})
    assert estimate(table, "lincoln-petersen")["estimate"] == pytest.approx(200 * 120 / 50)
    chapman = estimate(table, "chapman")
    assert chapman["estimate"] == pytest.approx(201 * 121 / 51 - 1)
    assert chapman["stderr"] ** 2 == pytest.approx(201 * 121 * 150 * 70 / (51**2 * 52))
    assert estimate(table) == chapman
    assert "independent" in chapman["warnings"][0]


def test_two_lists_that_share_one_person_give_a_weak_estimate(columns):
    result = estimate(columns({"10": 59, "01": 59, "11": 1}))
    assert 119 <= result["lower"] < result["estimate"] < result["upper"]
    assert result["weak"]


@pytest.mark.parametrize("model", MODELS)
def test_no_overlap_is_a_result_with_a_reason(columns, model):
    result = estimate(columns({"100": 40, "010": 40, "001": 9}), model)
    assert result["estimate"] is None
    assert "No overlap" in result["reason"]


def test_a_list_that_shares_nobody_is_named(columns):
    table = columns({"100": 400, "010": 300, "110": 200, "001": 100})
    result = estimate(table)
    assert result["weak"]
    assert "c shares nobody" in result["warnings"][0]
    assert "does not fix" in estimate(table, "a*b + c")["reason"]


def test_an_empty_overlap_is_named(columns):
    result = estimate(columns({"100": 400, "010": 300, "110": 200, "001": 100, "101": 60}))
    assert any("b and c" in warning for warning in result["warnings"])


def test_lists_that_hold_everyone(columns):
    result = estimate(columns({"11": 5000}))
    assert (result["lower"], result["estimate"]) == (5000, 5000)
    assert result["upper"] < 5003


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_table_gives_ordered_finite_figures_or_a_reason(columns, seed):
    rng, lists = np.random.default_rng(seed), 2 + seed % 3
    counts = np.exp(rng.uniform(0, rng.choice([2, 6, 18]), 2**lists)).astype(int) * (rng.random(2**lists) < 0.6)
    table = columns({f"{cell:0{lists}b}": int(counts[cell]) + (cell == 1) for cell in range(1, 2**lists)})
    for model in QUICK:
        result = estimate(table, model, replicates=100)
        json.dumps(result, allow_nan=False)
        if result["estimate"] is None:
            assert result["reason"]
        else:
            assert result["seen"] <= result["lower"] <= result["estimate"] <= (result["upper"] or np.inf), model
            assert result["upper"] or result["weak"]


@pytest.mark.parametrize("model", ["Mh-chao", "Mth-chao", "Mb", "bic", "sparse", "graphical", "(.)^2"])
def test_twenty_lists_work_or_are_refused_with_a_reason(simulate, model):
    table = simulate(np.random.default_rng(0), 5000, [0.07] * 20)
    if model in ("Mh-chao", "Mb"):
        assert estimate_table(table, Options(model)).estimate == pytest.approx(5000, rel=0.1)
    else:
        with pytest.raises(NotEstimable, match="pool small lists"):
            estimate_table(table, Options(model))


def test_search_of_many_lists_finds_the_planted_pairs(simulate):
    table = simulate(np.random.default_rng(0), 20_000, [0.2] * 7, {(0, 1): 2.0, (3, 6): 0.5})
    terms = estimate_table(table, Options("bic")).model.split(" + ")
    assert {term for term in terms if "*" in term} == {"list0*list1", "list3*list6"}


@pytest.mark.parametrize(
    "model",
    ["average", "Mt", "Mh-darroch", "Mb", "list0*list1", "bic", "sparse", "graphical", LATENT_CLASS],
)
def test_linkage_shifts_agree_with_estimating_afresh(simulate, model):
    table = simulate(np.random.default_rng(3), 3000, (0.4, 0.4, 0.4))
    missed_links = np.array([24, 24, -10, 24, -10, -10, -4.0])
    options = Options(model, replicates=0)
    shifts = estimate_table(replace(table, deviations=np.array([missed_links, -missed_links])), options).shifts
    more, fewer = (estimate_table(table.with_counts(table.counts + s * missed_links), options) for s in (1, -1))
    assert shifts[0] - shifts[1] == pytest.approx(more.estimate - fewer.estimate, rel=0.2)


def test_existence_agrees_with_the_linear_programme():
    rng, models, outcomes = np.random.default_rng(0), PairModels(4), []
    for _ in range(150):
        counts = rng.integers(1, 50, 15) * (rng.random(15) < 0.45) + 1.0 * np.isin(all_histories(4), [1, 2, 4, 8])
        chosen = rng.random(6) < 0.6
        empty = chosen & (counts @ models.both == 0)
        cells = models.both[:, empty].sum(axis=1) == 0
        design = models.design[cells][:, np.append(np.ones(5, bool), chosen & ~empty)]
        # The largest floor under a table with the same margins.
        floor = linprog(
            np.append(np.zeros(len(design)), -1),
            A_eq=np.column_stack([design.T, design.sum(axis=0)]),
            b_eq=counts[cells] @ design,
        )
        outcomes.append(-floor.fun > 1e-9)
        assert models.check(counts, chosen)["exists"] == outcomes[-1]
    assert 10 < sum(outcomes) < 140


@pytest.mark.slow
def test_latent_class_agrees_with_weighting_draws_of_the_prior():
    rng, size, classes = np.random.default_rng(0), 400_000, 3
    table = Table.of(("a", "b", "c"), all_histories(3), np.array([5, 3, 0, 3, 1, 0, 4.0]))
    sticks = 1 - rng.random((size, classes)) ** (1 / rng.gamma(0.25, 4, (size, 1)))
    sticks[:, -1] = 1
    weights = sticks * np.cumprod(np.column_stack([np.ones(size), 1 - sticks[:, :-1]]), axis=1)
    rates = rng.random((size, classes, 3))
    chance = np.array(
        [(weights * np.where(on, rates, 1 - rates).prod(axis=2)).sum(axis=1) for on in membership(np.arange(8), 3)]
    )
    likelihood = np.exp(table.counts @ np.log(chance[1:] / (1 - chance[0])))
    expected = np.average(table.seen / (1 - chance[0]), weights=likelihood)
    result = estimate_table(table, Options("latent-class", classes=classes))
    assert result.details["mean"] == pytest.approx(expected, rel=0.02)


@pytest.mark.slow
def test_latent_class_has_no_cap(columns):
    result = estimate(columns({"10": 3000, "01": 3000, "11": 30}), "latent-class", classes=1)
    assert result["estimate"] == pytest.approx(3030**2 / 30, rel=0.1)  # 50 times the number seen


def test_convergence_check():
    draws = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(4, 20_000)))
    r_hat, effective = r_hat_and_effective_size(draws)
    assert r_hat < 1.01
    assert effective == pytest.approx(draws.size * 0.1 / 1.9, rel=0.15)
    assert r_hat_and_effective_size(draws + np.array([[0], [0], [0], [4]]))[0] > 1.1


@pytest.mark.parametrize(
    ("formula", "terms"),
    [("a*b + c", [3]), ("~ a:b", [3]), ("(a + b + c)^2", [3, 5, 6]), ("a*b*c", [3, 5, 6, 7]), ("c * red cross", [12])],
)
def test_formulas(formula, terms):
    assert parse_formula(formula, ["a", "b", "c", "red cross"]) == terms


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "Mth-choa"}, "did you mean 'Mth-chao'"),
        ({"model": "a*z"}, "no model or list 'z'"),
        ({"model": "a*b*c"}, "all the lists"),
        ({"model": "(a + b"}, "closing bracket"),
        ({"model": "a*"}, "ends too early"),
        ({"level": 95}, "level"),
        ({"bias_correction": True}, "Bias correction"),
        ({"levle": 0.9}, "no setting"),
    ],
)
def test_bad_settings(columns, settings, message):
    with pytest.raises(InputError, match=message):
        estimate(columns({"110": 5, "101": 4, "100": 9}), **settings)
