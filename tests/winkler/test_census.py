"""Whole runs on files like Winkler's."""

import csv
from collections import Counter
from dataclasses import replace

import jellyfish
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkcount.api.run import run
from linkcount.api.winkler import VARIANTS, reproduce
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.results.evaluate.scores import evaluate
from linkcount.pipeline.simulation import draw
from linkcount.pipeline.simulation.census import SETS, write_census

HIS = {"levels": "winkler", "fit": "blocked"}


def blocked(study, truth):
    """The pairs and the matches that agree on block and first letter of the surname."""
    person = {(row["source"], row["rec_id"]): row["entity"] for row in truth.to_pylist()}
    a, b = (
        {
            person[name, row["rec_id"]]: (row["block"], row["last_name"][0].lower())
            for row in pq.read_table(source["path"]).to_pylist()
        }
        for name, source in study["lists"].items()
    )
    in_b = Counter(b.values())
    return (len(a), len(b)), sum(in_b[key] for key in a.values()), sum(b.get(who) == key for who, key in a.items())


@pytest.fixture(scope="module")
def census(tmp_path_factory):
    folder = tmp_path_factory.mktemp("census")
    study, truth = write_census(folder, replace(SETS["B"], records=(2000, 2100), pairs=17_000, matches=1500), 3)

    def run_with(**linkage):
        return run(make_study(study | {"linkage": HIS | linkage}), folder / "run", prefect=False, workers=1)

    return folder / "run", study, truth, run_with


@pytest.mark.parametrize("name", SETS)
def test_the_files_have_the_counts_of_table_2(name, tmp_path):
    records, pairs, matches = blocked(*write_census(tmp_path, SETS[name], 1))
    assert records == SETS[name].records
    assert pairs == pytest.approx(SETS[name].pairs, rel=0.015)
    assert matches == pytest.approx(SETS[name].matches, rel=0.015)


def test_his_levels_and_tails(census, tmp_path):
    out, study, truth, run_with = census
    summary = run_with()
    assert summary["fit"]["converged"]
    names = {
        (name, row["rec_id"]): row["first_name"]
        for name, source in study["lists"].items()
        for row in pq.read_table(source["path"]).to_pylist()
    }
    seen = set()
    for link in pq.read_table(out / "links.parquet").to_pylist():
        a, b = (names[link[f"source_{end}"], link[f"record_id_{end}"]] for end in "ab")
        if a and b and (a + b).isalpha() and min(len(a), len(b)) > 3:  # a short name can be a word for "unknown"
            step = np.searchsorted([0.66, 0.88, 0.94], jellyfish.jaro_winkler_similarity(a.lower(), b.lower()))
            assert link["level_first_name"] == ["different", "(0.66, 0.88]", "(0.88, 0.94]", "(0.94, 1]"][step]
        seen.add(link["level_first_name"])
    assert len(seen) == 5

    scores = evaluate(out, truth, tails=tmp_path)
    with open(tmp_path / "tails.csv") as file:
        rows = [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
    _, pairs, matches = blocked(study, truth)
    assert sum(row["pairs"] for row in rows) == pytest.approx(pairs, rel=0.002)  # a few surnames read as "unknown"
    assert sum(row["matches_true"] for row in rows) == pytest.approx(matches, rel=0.002)
    assert sum(row["matches_estimated"] for row in rows) == pytest.approx(
        summary["fit"]["expected_matches"] - summary["fit"]["lost_in_blocking"]
    )
    assert scores["match_tail_gap"] < 0.04
    assert scores["non_match_tail_gap"] < 0.003
    assert scores["f1"] > 0.96
    assert (tmp_path / "tails.png").read_bytes().startswith(b"\x89PNG")


def test_the_two_thresholds_keep_to_the_rates_asked_for(census):
    out, _, truth, run_with = census
    fit = run_with(false_match_rate=0.005, missed_match_rate=0.06)["fit"]
    curves, regions = fit["curves"], fit["regions"]
    link, review = (np.searchsorted(curves["log_odds"], regions[name] - 1e-9) for name in ("link", "review"))
    assert review < link
    assert curves["false_match_rate"][link] <= 0.005 < curves["false_match_rate"][link - 1]
    assert curves["missed_match_rate"][review] <= 0.06 < curves["missed_match_rate"][review + 1]
    strict = evaluate(out, truth)
    assert strict["false_match_rate"] <= 0.005
    links = pq.read_table(out / "links.parquet").to_pylist()
    assert strict["pairs_linked"] == sum(one["decision"] == "link" for one in links) < len(links)
    warnings = " ".join(run_with(false_match_rate=1e-9, missed_match_rate=1e-9)["warnings"])
    assert "no pair is linked" in warnings
    assert "Blocking alone loses" in warnings
    assert evaluate(out, truth)["pairs_linked"] == 0


@pytest.mark.slow
def test_the_reproduction(tmp_path):
    rows = {row["variant"]: row for row in reproduce(tmp_path, sets="C", seed=1)}
    assert list(rows) == list(VARIANTS)
    assert len({row["false_estimated"] for row in rows.values()}) == len(rows), "every setting changes the fit"
    for variant in ("3 classes", "pseudo-truth", "labels, lambda 0.5", "default"):
        assert rows[variant]["match_tail_gap"] < 0.05
        assert 0.5 < rows[variant]["false_estimated"] / rows[variant]["false_true"] < 2
    assert rows["2 classes"]["false_true"] > 0.5, "two classes find households"
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"winkler.csv", "winkler.png"}


def test_a_match_class_that_found_events_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    event = rng.integers(3, size=300)
    columns = {"first_name": draw.names(rng, "male", 300), "last_name": draw.names(rng, "surnames", 300)}
    columns |= dict.fromkeys(("place", "unit", "cause"), draw.text(["north", "east", "west"])[event])
    pq.write_table(pa.table(columns), tmp_path / "dead.parquet")
    study = {
        "lists": {"dead": {"path": "dead.parquet"}},
        "fields": dict.fromkeys(columns, "category") | {"first_name": "given_name", "last_name": "family_name"},
        "blocking": {"rules": [[]]},
        "linkage": HIS | {"classes": 2},
    }
    with pytest.raises(InputError, match="wider than one person"):
        run(make_study(study, str(tmp_path)), tmp_path / "run", prefect=False, workers=1)
