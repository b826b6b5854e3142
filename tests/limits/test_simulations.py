import csv
import itertools
import json

import numpy as np
import pytest
from scipy.special import softmax
from typer.testing import CliRunner

from linkcount.api.simulate import simulate
from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.theory.assignment import (
    adjacency_distance,
    nearest_centre,
    simulate_assignment,
    simulate_gibbs,
    simulate_names,
)
from linkcount.pipeline.theory.bayes import log_marginal_likelihood
from linkcount.pipeline.theory.kernels import gibbs_sweeps
from linkcount.pipeline.theory.population import cluster, simulate_population


def column(rows, name):
    return [row[name] for row in rows]


def test_figure_1():
    assert column(simulate_names(replicates=20_000), "simulated") == pytest.approx([1] * 10, abs=0.025)


def test_figure_2a_gives_the_papers_accuracies():
    rows = simulate_assignment([0.1, 0.25, 2 / 3, 2])
    assert column(rows, "theory") == pytest.approx([1, 0.954, 0.547, 0.197], abs=0.001)
    assert column(rows, "simulated") == pytest.approx(column(rows, "theory"), abs=0.003)


def test_the_nearest_centre_is_the_most_likely_one():
    values = np.random.default_rng(0).uniform(-0.5, 1.5, 500)
    assert np.array_equal(nearest_centre(values, 7), abs(values[:, None] - np.arange(1, 8) / 7).argmin(axis=1))


def test_the_sampler_against_exact_enumeration():
    values, weights = np.array([-0.5, -0.1, 0.4, 1.6]), np.array([0.5, 0.3, 0.2])
    labellings = itertools.product(range(3), repeat=4)
    exact = softmax([log_marginal_likelihood(values, labels, weights, 0.5, 1.5) for labels in labellings])
    uniforms = np.random.default_rng(0).random((300_000, 4))
    samples = gibbs_sweeps(values, np.zeros(4, np.int64), weights, 0.5, 1.5, uniforms)
    assert abs(np.bincount(samples @ [27, 9, 3, 1], minlength=81) / len(samples) - exact).sum() / 2 < 0.01


def test_adjacency_distance_against_the_matrices():
    one, other = np.random.default_rng(0).integers(12, size=(2, 40))
    assert adjacency_distance(one, other) == np.sum((one[:, None] == one) != (other[:, None] == other))


def test_figure_2b_worsens_with_noise():
    clean, fair, poor = column(simulate_gibbs([0.1, 0.25, 2], replicates=2, sweeps=100), "median")
    assert 3 * clean < fair < poor / 3


def test_clusters_join_the_closest_first_and_keep_a_lists_records_apart():
    values, source = np.array([0.0, 0.3, 0.4, 0.6, 50.0]), np.array([0, 1, 0, 2, 1])
    assert cluster(values, source, sigma=1).tolist() == [0, 1, 1, 1, 2]


@pytest.mark.parametrize("replicates", [12, pytest.param(250, marks=pytest.mark.slow)])
def test_figure_3_holds_only_with_known_centres(replicates):
    rows = simulate_population([0.1, 0.5, 1, 2], replicates=replicates)
    known, unknown = rows[:4], rows[4:]
    assert column(known, "accuracy") == pytest.approx([1, 0.68, 0.38, 0.20], abs=0.01)
    assert column(known, "coverage") == pytest.approx([0.95] * 4, abs=0.6 / replicates**0.5)
    assert column(known, "size_accuracy") == pytest.approx([0.98] * 4, abs=0.012)
    assert column(known, "table_accuracy") == sorted(column(known, "table_accuracy"), reverse=True)
    assert unknown[0]["coverage"] > 0.8
    assert max(column(unknown[1:], "coverage")) < 0.1


def test_tables_too_thin_to_estimate_are_counted():
    rows = simulate_population([1], entities=2, replicates=20, lists=2)
    assert rows[0]["not_estimable"] > 0
    json.dumps(rows, allow_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("names", ["--largest", "3"]),
        ("assignment", ["--c", "0.2", "1"]),
        ("gibbs", ["--c", "0.2", "1", "--sweeps", "10"]),
        ("population", ["--c", "0.2", "1", "--entities", "300"]),
    ],
)
def test_each_command_writes_its_table_and_figure(tmp_path, name, options):
    result = CliRunner().invoke(
        app, ["simulate", name, *options, "--replicates", "3", "--out", str(tmp_path), "--json"]
    )
    with open(tmp_path / f"{name}.csv") as table:
        written = list(csv.DictReader(table))
    assert written == [{key: str(value) for key, value in row.items()} for row in json.loads(result.stdout)]
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_seed_gives_one_result_on_any_cluster():
    design = {"levels": [0.3, 1], "entities": 200, "replicates": 6}
    assert simulate("population", workers=2, **design) == simulate_population(**design)
    assert simulate_population(seed=1, **design) != simulate_population(**design)


@pytest.mark.parametrize("design", [{"levels": [0]}, {"levels": []}, {"entities": 1}, {"replicates": 0}, {"lists": 1}])
def test_a_meaningless_design_is_refused(design):
    with pytest.raises(InputError):
        simulate_population(**design)
