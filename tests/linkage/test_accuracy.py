"""Whole populations: floors on accuracy, true error rates, and one result however the work is laid out."""

import csv
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.entities.rates import Resolved
from tests.linkage.rig import Run, generated, rewrite

FLOORS = {  # of F1, just under what each set reaches
    "el_salvador": 0.62,
    "union_army": 0.892,
    "poland_sds": 0.978,
    "historical_50k": 0.943,
    "winkler_census": 0.952,
    "ons_census_cis": 0.999,
    "multilink_dup": 0.994,
    "febrl4": 0.999,
}


def assert_calibrated(run, scores):
    """Within a factor of 1.5, or 0.002, beyond two standard errors of so small a count of mistakes."""
    for rate in ("false_match_rate", "missed_match_rate"):
        true, estimated = scores[rate], run.summary["linkage"][rate]
        luck = 2 * np.sqrt(max(true, estimated) / scores["pairs_true"])
        assert abs(estimated - true) <= max(0.5 * min(true, estimated), 0.002) + luck, (rate, true, estimated)


@pytest.mark.parametrize(
    ("kind", "noise", "floor"),
    [("households", 1, 0.98), ("households", 2, 0.96), ("conflict", 1, 0.95), ("conflict", 2, 0.88)],
)
def test_accuracy_and_error_rates(tmp_path, kind, noise, floor):
    study, truth = generated(tmp_path, kind, records=5000, noise=noise, seed=11)
    run = Run(study, tmp_path / "run").until("resolve")
    scores = run.scores(truth)
    assert scores["f1"] >= floor
    assert_calibrated(run, scores)


def test_matches_that_blocking_loses_are_counted_as_missed_and_restored_to_the_estimate(tmp_path):
    study, truth = generated(tmp_path, people=5000, seed=12)
    study.blocking.rules, study.population.model = [["first_name", "last_name"]], "Mt"
    run = Run(study, tmp_path / "run").until()
    scores = run.scores(truth)
    assert scores["missed_match_rate"] > 0.2
    assert_calibrated(run, scores)
    assert run.summary["population"]["lower"] < 5000 < run.summary["population"]["upper"]


def test_ten_lists(tmp_path):
    study, truth = generated(tmp_path, people=1500, capture=[0.2] * 10, seed=13)
    study.population.model = "Mt"
    run = Run(study, tmp_path / "run").until()
    scores = run.scores(truth)
    assert scores["f1"] >= 0.98
    assert_calibrated(run, scores)
    assert run.summary["population"]["estimate"] == pytest.approx(1500, rel=0.04)


@pytest.mark.parametrize("records", [1500, 6000])
def test_a_placeholder_links_no_one(tmp_path, records):
    """Its holders may still be mistaken for others of their household, as they would be with those fields blank."""

    def people_merged(folder, *values):
        def hide(table):
            is_hidden = pc.ends_with(table["rec_id"], "0")
            columns = dict(zip(table.column_names, table.columns, strict=True))
            for name, value in zip(["first_name", "last_name", "birth_date"], values, strict=True):
                columns[name] = pc.if_else(is_hidden, pa.scalar(value, pa.string()), columns[name])
            return pa.table(columns)

        study, truth = generated(folder, records=records, seed=14)
        rewrite(study, hide)
        run = Run(study, folder / "run").until("resolve")
        entities = run.entities()
        held = {(entities[record], person) for record, person in truth.items() if record[1].endswith("0")}
        return len(held) - len(dict(held)), max(Counter(entities.values()).values())

    merged, largest = people_merged(tmp_path / "placeholder", "John", "Doe", "1900-01-01")
    if_blank, _ = people_merged(tmp_path / "blank", None, None, None)
    assert merged <= if_blank + 1
    assert largest <= 7


@pytest.mark.parametrize("records", [1500, pytest.param(60_000, marks=pytest.mark.slow)])
def test_one_result_whatever_the_order_the_workers_and_the_memory(tmp_path, records):
    study, _ = generated(tmp_path, records=records, seed=15, noise=2)
    study.population.by = ["sex"]
    first = Run(study, tmp_path / "first").until()
    rewrite(study, lambda table: table.take(np.random.default_rng(0).permutation(len(table))))
    study.lists, study.fields = dict(reversed(study.lists.items())), dict(reversed(study.fields.items()))
    second = Run(study, tmp_path / "second", {"workers": 3, "task_bytes": 2**24}).until()
    buckets = [Resolved.read(run.stages["resolve"]).buckets for run in (first, second)]
    assert records < 40_000 or 1 < buckets[0] < buckets[1]
    assert second.entities() == first.entities()
    order = [(f"{column}_{end}", "ascending") for end in "ab" for column in ("source", "record_id")]
    assert second.links().sort_by(order).equals(first.links().sort_by(order))
    assert second.summary["fit"] == first.summary["fit"]
    for section, key in [
        ("linkage", "false_match_rate"),
        ("linkage", "missed_match_rate"),
        *(("population", key) for key in ("estimate", "lower", "upper")),
    ]:
        assert second.summary[section][key] == pytest.approx(first.summary[section][key], rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOORS)
def test_labelled_sets_keep_their_accuracy(shared, tmp_path, name):
    folder = shared / "data/labelled" / name
    with open(folder / "truth.csv") as file:
        truth = {(row["source"], row["rec_id"]): row["entity"] for row in csv.DictReader(file)}
    run = Run(load_study(folder / "study.toml"), tmp_path).until("resolve")
    assert run.scores(truth)["f1"] >= FLOORS[name]
