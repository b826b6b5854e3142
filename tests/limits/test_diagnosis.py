"""The diagnostic of real runs, against their truth. `tests/benchmarks/diagnostic.py` is the wider study."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from linkcount.api.run import run
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.results.evaluate.scores import evaluate
from linkcount.pipeline.simulation.lists import write_lists
from linkcount.pipeline.theory import sharing
from linkcount.pipeline.theory.evidence import Evidence
from linkcount.pipeline.theory.sharing import Sharing, measure_sharing
from linkcount.pipeline.theory.verdict import verdict


def diagnosed(folder, fields="", **options):
    study = write_lists(folder, fields=fields.split(), **({"records": 3000} | options))
    return run(study, folder / "run", prefect=False)["limits"], evaluate(folder / "run", folder / "truth.parquet")


def test_good_fields_give_links_that_can_be_trusted(tmp_path):
    limits, scores = diagnosed(tmp_path)
    assert limits["verdict"] == "links"
    assert scores["accuracy"] <= limits["accuracy_ceiling"]
    assert limits["accuracy_with_noise"] == pytest.approx(scores["accuracy"], abs=0.01)
    assert limits["accuracy_at_ten_times"] < limits["accuracy_with_noise"]
    assert limits["accuracy_without_links"] == pytest.approx(scores["entities_true"] / scores["records"], abs=0.02)
    assert 0 < limits["noise_bits"] < limits["separation_bits"] / 2
    fields = limits["fields"]
    assert 0.6 < fields["sex"]["bits"] < 1 < fields["birth_date"]["bits"] / 8
    assert fields["postcode"]["bits_beyond_others"] < fields["postcode"]["bits"] / 2  # the address says it already
    assert [need["now"] > 0 for need in limits["bits_needed"]][::2] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "options", "expected"),
    [
        ("sex birth_date city", {"records": 10_000}, "totals"),
        ("first_name sex", {}, "neither"),
        ("last_name house_number street postcode", {"noise": 0}, "neither"),
    ],
)
def test_the_verdict_falls_with_the_truth(tmp_path, fields, options, expected):
    limits, scores = diagnosed(tmp_path, fields, **options)
    assert scores["f1"] < 0.92
    assert (abs((scores["population_estimated"] or 0) / scores["population_true"] - 1) < 0.1) == (expected == "totals")
    assert limits["verdict"] == expected
    assert scores["accuracy"] <= limits["accuracy_ceiling"]


def test_namesakes_are_counted_whole_and_from_a_sample(tmp_path, monkeypatch):
    """A list that is free of duplicates leaves no doubt about who is who."""
    codes = [*range(1000, 1600), *range(2000, 2100), *range(2000, 2100), *[3000] * 200]
    (tmp_path / "a.csv").write_text("code\n" + "".join(f"{code}\n" for code in codes))
    (tmp_path / "study.toml").write_text('[lists.a]\npath = "a.csv"\nduplicates = false\n[fields]\ncode = "code"\n')
    limits = run(tmp_path / "study.toml", tmp_path / "run", prefect=False)["limits"]
    assert (limits["records_sharing_values"], limits["identified_share"]) == (400, pytest.approx(0.701))
    monkeypatch.setattr(sharing, "SAMPLE", 300)
    work = Work(None, None, Folder.at(tmp_path / "tmp"), stage_folders(Folder.at(tmp_path / "run")))
    assert 0 < abs(measure_sharing(work).share - 0.4) < 0.1


def test_errors_and_bits_needed_against_a_gaussian_model():
    """Log likelihood ratios of two normals d apart are N(d²/2, d) for matches, and each side errs with Φ(-d/2)."""
    odds = norm.ppf((np.arange(20_000) + 0.5) / 20_000, 4.5, 3) / math.log(2)
    evidence = Evidence(None, None, np.full(len(odds), 1 / len(odds)), odds, odds)
    assert evidence.errors(np.zeros(1)) == pytest.approx(2 * norm.cdf(-1.5), rel=0.001)
    assert replace(evidence, odds=odds - 4).bits_to_reach(2 * norm.cdf(-1.5)) == pytest.approx(4, abs=0.11)


NARROW = {"weak": False, "lower": 95, "estimate": 100, "upper": 105}
WIDE, WEAK = NARROW | {"upper": 130}, NARROW | {"weak": True}


@pytest.mark.parametrize(
    ("false", "missed", "own", "noise", "population", "expected", "words"),
    [
        (0.01, 0.03, 1, 0.2, NARROW, "links", "links can be trusted."),
        (0.01, 0.03, 1, 0.2, WEAK, "links", "total cannot"),
        (0.04, 0.03, 1, 0.2, NARROW, "links", "links can be trusted."),
        (0.04, 0.03, 1, 0.4, NARROW, "totals", "4.0%"),
        (0.08, 0.03, 1, 0.6, NARROW, "totals", "8.0% of the matches are false"),
        (0.01, 0.03, 0.8, 0.2, WIDE, "totals", "same values"),
        (0.01, 0.2, 1, 0.6, WIDE, "neither", "so noisy"),
        (0.01, 0.2, 1, 0.2, WEAK, "neither", "weak"),
        (0.01, 0.2, 1, 0.2, None, "neither", "cannot be estimated"),
        (0.01, 0.7, 1, 0.2, NARROW, "neither", "too little"),
    ],
)
def test_each_reason_for_a_verdict(false, missed, own, noise, population, expected, words):
    linkage = {"false_match_rate": false, "missed_match_rate": missed, "entity_sizes": [400, 300]}
    summary = {"records": {"a": 1000}, "linkage": linkage, "population": population}
    found = verdict(summary, Sharing(2 * (1 - own), own), noise, may_be_groups=False)
    assert found["verdict"] == expected
    assert words in found["explanation"]
