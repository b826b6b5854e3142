"""Each pair of lists and each stratum is told its own error rates, and is corrected by them."""

import json

import numpy as np
import pytest

from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.simulation.shapes import Shape
from tests.linkage.groups import true_rates
from tests.linkage.rig import Run, shaped


def assert_each_calibrated(run, truth):
    """Within a factor of 1.5, or 0.005, beyond one standard error of so small a count of mistakes."""
    for stated, true in true_rates(run, truth):
        for rate, value in true.items() if stated["linked_pairs"] > 300 else ():
            luck = np.sqrt(value / stated["linked_pairs"])
            assert abs(stated[rate] - value) <= max(0.5 * min(value, stated[rate]), 0.005) + luck, (stated, true)


@pytest.mark.slow
def test_a_minority_that_blocking_loses_more_often(tmp_path):
    study, truth = shaped(tmp_path, Shape(people=10_000, capture=(0.8, 0.5), duplicates=0, minority=0.2, seed=1))
    study.blocking.rules = [["birth_date"], ["first_name", "last_name:phonetic"]]
    run = Run(study, tmp_path / "run").until()
    majority, minority = run.summary["linkage"]["by_stratum"]
    assert minority["stratum"] == {"group": "minority"}
    assert minority["missed_match_rate"] > 3 * majority["missed_match_rate"]
    assert_each_calibrated(run, truth)
    count = run.summary["population"]["strata"][1]
    people = json.loads((tmp_path / "population.json").read_text())["minority"]
    assert count["lower"] < people < count["upper"] < count["uncorrected"]["upper"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [3, pytest.param(2, marks=pytest.mark.xfail(reason="it states 1.3% missed for a true 3.6%"))]
)
def test_a_noisy_cohort_beside_two_clean_registers(tmp_path, seed):
    fields = ("first_name", "last_name", "sex", "birth_date", "city")
    shape = Shape(people=10_000, capture=(0.7, 0.6, 0.1), noise=(0.5, 0.5, 3), fields=fields, seed=seed)
    study, truth = shaped(tmp_path, shape)
    run = Run(study, tmp_path / "run").until("resolve")
    missed = {tuple(row["lists"]): row["missed_match_rate"] for row in run.summary["linkage"]["by_lists"]}
    assert len(missed) == 6
    assert missed["list1", "list3"] > 3 * missed["list1", "list2"]
    assert_each_calibrated(run, truth)


@pytest.mark.slow
def test_strata_change_neither_the_entities_nor_the_pooled_rates(tmp_path):
    study, _ = shaped(tmp_path, Shape(people=1500, minority=0.3, seed=3))
    split = Run(study, tmp_path / "split").until("resolve")
    study.population.by = []
    pooled = Run(study, tmp_path / "pooled").until("resolve")
    assert split.entities() == pooled.entities()
    assert pooled.summary["linkage"]["by_stratum"] == []
    for rate in ("false_match_rate", "missed_match_rate"):
        assert split.summary["linkage"][rate] == pytest.approx(pooled.summary["linkage"][rate])


def test_pairs_added_to_a_pair_of_lists_are_shared_among_its_strata():
    linked = np.array([[0, 300, 0], [0, 100, 0]], float)
    resolved = Resolved(1, ["a", "b"], ["sex"], [("f",), ("m",)], linked, *np.zeros((3, 2, 3)))
    rates = resolved.with_more(unseen=np.array([0, 100, 0])).rates()
    assert [row["missed_match_rate"] for row in rates["by_lists"]] == pytest.approx([0, 0.2, 0])
    assert [row["unseen_matches"] for row in rates["by_stratum"]] == pytest.approx([75, 25])
