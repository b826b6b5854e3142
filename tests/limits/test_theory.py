"""The formulas against brute force and quadrature."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, stats

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.theory import bayes, gaussian, namesakes
from linkcount.pipeline.theory.name_tables import population_namesakes
from linkcount.pipeline.theory.namesakes import Namesakes


def fixed_points(size):
    return [sum(at == value for at, value in enumerate(order)) for order in itertools.permutations(range(size))]


@pytest.mark.parametrize("size", range(1, 8))
def test_derangements_against_every_permutation(size):
    seen = Counter(fixed_points(size))
    right = range(-1, size + 2)
    expected = [seen[number] / math.factorial(size) for number in right]
    assert np.exp(namesakes.log_probability_correct(size, right)) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("size", [1, 2, 3, 10, 11, 500, 300_000_000])
def test_one_namesake_is_right_on_average_within_remark_1(size):
    lower, upper = namesakes.expected_correct_bounds(size)
    assert namesakes.expected_correct(size) == pytest.approx(1)
    assert lower <= 1 <= upper
    assert (upper - lower < 0.001) == (size >= 11)
    assert namesakes.log_probability_correct(size, size) == pytest.approx(-math.lgamma(size + 1))
    if size < 20:
        incomplete_gamma = integrate.quad(lambda t: t ** (size - 1) * math.exp(-t), 1, np.inf)[0]
        assert lower == pytest.approx(incomplete_gamma / math.gamma(size))


def test_a_list_against_every_assignment():
    sizes = [1, 1, 2, 2, 3, 3, 2, 2, 2, 2]
    shares = np.array([sum(right) for right in itertools.product(*map(fixed_points, sizes))]) / sum(sizes)
    counted = Namesakes.of(sizes[:3]) + Namesakes.of(sizes[3:])
    assert counted.expected_correct_share == pytest.approx(shares.mean())
    assert counted.log_probability_all_correct == pytest.approx(math.log(np.mean(shares == 1)))
    assert counted.log_deviation_bound(0.3) == pytest.approx(math.log(2) - 2 * 400 * 0.09 / 44)
    assert np.mean(abs(shares - shares.mean()) > 0.3) <= math.exp(counted.log_deviation_bound(0.3))


def test_huge_counts_do_not_overflow():
    counted = Namesakes.of([4_000_000_000, 1])
    assert counted.squares == pytest.approx(1.6e19)
    assert counted.log_probability_all_correct == pytest.approx(counted.records - counted.n_log_n)  # Stirling


@pytest.mark.parametrize(("people", "digits"), [(20_000, 0), (400_000, 0), (400_000, 1)])
def test_name_tables_against_a_drawn_population(people, digits):
    rng = np.random.default_rng(0)
    tables = [1 / np.arange(1, 90), 1 / np.arange(1, 400)]
    chance = np.repeat(np.outer(*tables).ravel(), 10**digits)
    drawn = Namesakes.of(rng.multinomial(people, chance / chance.sum(), size=20))
    expected = {name: total / 20 for name, total in vars(drawn).items()}
    assert vars(population_namesakes(people, tables, digits=digits)) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("people", "digits", "share"), [(320e6, 0, 0.17), (39e6, 0, 0.37), (585e3, 0, 0.82), (320e6, 4, 0.97)]
)
def test_the_us_examples(people, digits, share):
    assert population_namesakes(int(people), digits=digits).expected_correct_share == pytest.approx(share, abs=0.006)


def test_a_tail_is_more_names_as_rare_as_the_rarest():
    spelt_out = population_namesakes(30, [[0.5, 0.2, 0.1, 0.1, 0.1]])
    assert vars(population_namesakes(30, [[0.5, 0.2, 0.1]], tail=True)) == pytest.approx(vars(spelt_out))


def test_eq_5_against_quadrature():
    inner, end = (integrate.quad(stats.norm(0, 0.4).pdf, start, 0.35)[0] for start in (-0.35, -np.inf))
    assert gaussian.accuracy(0.7, 0.4) == pytest.approx(inner)
    assert gaussian.end_accuracy(0.7, 0.4) == pytest.approx(end)
    assert gaussian.accuracy(0.7, 0.4, entities=5) == pytest.approx((3 * inner + 2 * end) / 5)
    assert gaussian.chi_squared_accuracy(0.7, 0.4, 1) == pytest.approx(inner)


def test_remark_2():
    right = stats.binom(200, gaussian.accuracy(1, 2))
    far = abs(np.arange(201) - right.mean()) > 200 * 0.1
    assert right.pmf(np.arange(201))[far].sum() < math.exp(gaussian.log_deviation_bound(200, 0.1)) < 0.04
    assert gaussian.log_probability_none_correct(1, 2, 200) == pytest.approx(right.logpmf(0))
    assert gaussian.log_probability_none_correct(100, 1, 3) == pytest.approx(3 * (math.log(2) + stats.norm.logsf(50)))
    entities = 300_000_000
    crowded = gaussian.log_probability_none_correct(5 / (entities - 1), 0.3, 2 * entities)
    assert crowded == pytest.approx(gaussian.log_probability_none_correct_limit(5, 0.3, 2))


def test_chi_squared_accuracy_is_the_mass_of_a_ball_and_below_that_of_a_grid_cell():
    noise = np.random.default_rng(0).normal(0, 0.2, (200_000, 4))
    ball = gaussian.chi_squared_accuracy(1, 0.2, 4)
    assert ball == pytest.approx(np.mean(np.linalg.norm(noise, axis=1) < 0.5), abs=0.004)
    assert ball < np.mean(abs(noise).max(axis=1) < 0.5)
    assert gaussian.normal_accuracy(201, 1, 10_000) == pytest.approx(gaussian.chi_squared_accuracy(201, 1, 1e4), 0.01)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_greedy_packing_lies_within_the_bounds(dimensions):
    points = np.random.default_rng(0).uniform(-1, 1, (5000, dimensions))
    points, packed = points[np.linalg.norm(points, axis=1) <= 1], 0
    while len(points):
        points, packed = points[np.linalg.norm(points - points[0], axis=1) >= 0.3], packed + 1
    lower, upper = gaussian.log_packing_bounds(0.3, dimensions)
    assert lower < math.log(packed) < upper
    narrowest, widest = gaussian.separation_bounds(packed, dimensions)
    assert narrowest < 0.3 < widest


def test_dimensions_needed_is_the_first_that_suffices():
    first = next(p for p in range(1, 99) if stats.chi2(p).cdf((1e6 ** (-1 / p) / 0.02 / 2) ** 2) >= 0.99)
    needed = gaussian.dimensions_needed(1_000_000, 0.02, 0.99)
    assert needed["dimensions_optimistic"] < needed["dimensions"] == first
    assert gaussian.dimensions_needed(1_000_000, 0.2, 0.99)["dimensions"] is None


def test_eq_9_against_quadrature():
    values, labels, weights = np.array([0.1, 0.9, -0.4, 0.5]), np.array([0, 2, 0, 0]), np.array([0.5, 0.2, 0.3])

    def density(centre, members):
        return stats.norm.pdf(centre, 0, 1.3) * stats.norm.pdf(members, centre, 0.6).prod()

    expected = weights[labels].prod() * math.prod(
        integrate.quad(density, -12, 12, args=(values[labels == k],))[0] for k in range(3)
    )
    assert bayes.log_marginal_likelihood(values, labels, weights, 0.6, 1.3) == pytest.approx(math.log(expected))


@pytest.mark.parametrize("sigma", [0.6, 1e-9])
def test_the_bayes_factor_is_a_ratio_of_eq_9(sigma):
    values = [0.7, 0.7 + 2 * sigma]
    apart, together = (bayes.log_marginal_likelihood(values, g, [0.25, 0.75], sigma, 3) for g in ([0, 1], [1, 1]))
    assert bayes.log_bayes_factor(*values, sigma, 3, weight_ratio=1 / 3) == pytest.approx(apart - together)


@pytest.mark.parametrize(("one", "other", "sigma", "tau"), [(0.2, 0.5, 1, 1), (0, 1, 0.7, 0.9), (0.3, 0.3, 1, 2)])
def test_eq_10_against_quadrature(one, other, sigma, tau):
    grid = np.arange(-25, 25, 0.25)
    factors = bayes.log_bayes_factor(grid[:, None], grid, sigma, tau)
    mean = np.exp(factors + stats.norm.logpdf(grid[:, None], one, sigma) + stats.norm.logpdf(grid, other, sigma)).sum()
    assert bayes.log_expected_bayes_factor(one, other, sigma, tau) == pytest.approx(math.log(mean / 16))


@pytest.mark.parametrize(
    "call",
    [
        lambda: gaussian.accuracy(1, 0),
        lambda: gaussian.accuracy(math.nan, 1),
        lambda: gaussian.dimensions_needed(10, 1, 1.5),
        lambda: bayes.log_marginal_likelihood([1, 2], [0, 2], [0.5, 0.5], 1, 1),
        lambda: population_namesakes(10, [[-1, 2]]),
        lambda: population_namesakes(10, [[40, 2]], tail=True),
    ],
)
def test_meaningless_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()
