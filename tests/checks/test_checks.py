"""Spoilt lists must fail a check, and odd but sound ones must pass them all."""

import json

import numpy as np
import pandas as pd
import pytest

import linkcount
from linkcount.outcome import describe
from linkcount.pipeline.checks.correction import check_correction
from linkcount.pipeline.entities import linked
from linkcount.pipeline.simulation.sabotage import Sabotage
from linkcount.pipeline.theory.sharing import Sharing
from linkcount.pipeline.theory.verdict import verdict
from tests.linkage.rig import Run, generated

NAMES = ["first_name", "last_name"]
FEW = [*NAMES, "sex", "birth_date", "city"]


def failures(summary):
    return {check["name"]: check["message"] for check in summary["checks"] if not check["passed"]}


def checked(folder, change=None, **settings):
    """`change` takes a list's name and rows, with each row's true `entity`, and returns the rows to keep."""
    study, truth = generated(folder, **{"records": 3000, "fields": FEW, "seed": 5} | settings)
    for name, source in study.lists.items() if change else ():
        rows = pd.read_parquet(source.path)
        rows["entity"] = [truth[name, record] for record in rows["rec_id"]]
        change(name, rows).drop(columns="entity").to_parquet(source.path)
    run = Run(study, folder / "run").until("diagnose")
    return run.summary, run.scores({record: truth[record] for record in run.entities()})


@pytest.mark.parametrize(
    ("sabotage", "settings", "check", "named"),
    [
        (Sabotage("garbled", "health", NAMES, 0.3), {}, "missed_matches", ["'health'", "'first_name'"]),
        (Sabotage("sorted", "tax", NAMES, 0.4), {}, "missed_matches", ["'tax'"]),
        (Sabotage("sorted", "health", ["birth_date"]), {"capture": 2}, "field_agreement", ["'birth_date'"]),
        (Sabotage("mismapped", "tax", ["last_name", "city"]), {}, "field_agreement", ["'tax'", "'last_name'"]),
        (
            Sabotage("sorted", "ngo", ["given_names"], 0.5),
            {"kind": "conflict", "fields": ["given_names", "family_names", "sex", "death_date"], "capture": 2},
            "column_dependence",
            ["'ngo'", "'given_names'", "'sex'"],
        ),
        (Sabotage("sorted", "health", FEW), {"capture": 2}, "overlap", ["'health'"]),
        (
            Sabotage("garbled", "ngo", ["name"], 0.35),
            {"kind": "conflict", "fields": None, "capture": 2},
            "rare_names",
            ["'ngo'", "'name'"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_spoilt_list_fails_a_check_that_names_it(tmp_path, sabotage, settings, check, named):
    summary, _ = checked(tmp_path, sabotage=sabotage, **settings)
    assert all(name in failures(summary)[check] for name in named)
    assert summary["population"] is None
    assert summary["limits"]["verdict"] == "neither"


def test_a_failed_check_reaches_every_output(tmp_path):
    study = linkcount.write_lists(
        tmp_path, records=4000, fields=FEW, sabotage=Sabotage("garbled", "health", NAMES, 0.5)
    )
    summary = linkcount.run(study, tmp_path / "run", prefect=False)
    scores = linkcount.evaluate(tmp_path / "run", tmp_path / "truth.parquet")
    assert 0.8 * scores["missed_match_rate"] < summary["linkage"]["missed_match_rate"] < scores["missed_match_rate"]
    assert failures(summary)["missed_matches"] in summary["warnings"]
    assert "withheld" in describe(summary, "run")
    assert "failed its checks" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    again = linkcount.estimate(tmp_path / "run", model="Mt")
    assert again["estimate"] is None
    assert "missed_matches" in again["reason"]


def test_missed_matches_are_seen_where_blocking_never_offered_them(tmp_path):
    study, _ = generated(tmp_path, records=4000, fields=FEW, sabotage=Sabotage("sorted", "health", ["last_name"], 0.4))
    study.blocking.rules = [["last_name"]]
    summary = Run(study, tmp_path / "run").until("check").summary
    by_lists = {tuple(row["lists"]): row["missed_match_rate"] for row in summary["linkage"]["by_lists"]}
    assert by_lists["census", "health"] > 0.35
    assert by_lists["census", "tax"] < 0.2


def initials_and_years(name, rows):
    """Each list is vague in another field, so more pairs are alike between the lists than within either."""
    if name == "census":
        return rows.assign(first_name=rows["first_name"].str[:1])
    return rows.assign(birth_date=rows["birth_date"].str[:4]) if name == "health" else rows


def whole_households(name, rows):
    """A list holds all of a household or none, and so far more relatives than there are between two lists."""
    home = pd.util.hash_array((rows["postcode"].fillna("") + name).to_numpy(object))
    return rows[home % 5 < 2]


def one_for_each_address(name, rows):
    return rows.drop_duplicates(["house_number", "street"])


def a_narrow_cohort(name, rows):
    common = rows["first_name"].isin(rows["first_name"].value_counts().index[:40]) & (rows["sex"] == "F")
    return rows[common] if name == "health" else rows


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (None, {"capture": [1, 1], "noise": 1.5}),
        (None, {"duplicates": 0.6}),
        (None, {"capture": [0.04, 0.04], "records": 5000}),
        (None, {"kind": "conflict", "fields": None}),
        (initials_and_years, {"fields": None}),
        (whole_households, {"fields": None, "capture": [1, 1, 1], "records": 9000}),
        (one_for_each_address, {"fields": None, "capture": [0.9, 0.9], "records": 6000}),
        (a_narrow_cohort, {"capture": [0.9, 0.9], "records": 8000}),
    ],
    ids=["complete", "duplicates", "sparse", "conflict", "vague", "households", "surveys", "cohort"],
)
def test_odd_but_sound_lists_pass(tmp_path, change, settings):
    summary, scores = checked(tmp_path, change, **settings)
    assert scores["f1"] > 0.96
    assert failures(summary) == {}
    assert summary["limits"]["verdict"] == "links"
    stated = json.loads((tmp_path / "run/resolve/summary.json").read_text(encoding="utf-8"))["linkage"]
    for rate in ("false_match_rate", "missed_match_rate"):
        assert summary["linkage"][rate] <= max(stated[rate], scores[rate]) + 0.002


def relinked(folder, monkeypatch, regroup):
    """Check a linker that is wrong in a known way: `regroup` changes its entities, given the records' rows."""
    study, _ = generated(folder, records=4000, seed=6, noise=0.3, duplicates=0.01)
    lists = pd.concat([pd.read_parquet(source.path) for _, source in sorted(study.lists.items())], ignore_index=True)
    of = linked.Linked.of
    monkeypatch.setattr(linked.Linked, "of", lambda rows, entity, model: of(rows, regroup(lists, entity), model))
    return Run(study, folder / "run").until("check").summary


def test_a_linker_that_joins_households_fails(tmp_path, monkeypatch):
    def by_address(lists, entity):
        return lists.groupby(["last_name", "house_number", "street"], dropna=False).ngroup().to_numpy()

    summary = relinked(tmp_path, monkeypatch, by_address)
    assert "'first_name'" in failures(summary)["false_matches"]
    assert summary["linkage"]["false_match_rate"] > 0.3


def test_a_linker_that_makes_one_entity_of_many_people_fails(tmp_path, monkeypatch):
    def with_a_crowd(lists, entity):
        return np.where(entity % 10 == 0, 0, entity)

    assert "'first_name'" in failures(relinked(tmp_path, monkeypatch, with_a_crowd))["large_entities"]


@pytest.mark.parametrize(("estimate", "unseen", "passes"), [(9400, 600, False), (9400, 100, True), (9900, 600, True)])
def test_only_matches_that_can_be_pointed_to_may_take_the_population_below_those_seen(estimate, unseen, passes):
    population = {"estimate": estimate, "uncorrected": {"seen": 10_000}}
    linkage = {"missed_match_rate": 0.07, "expected_matches": 10_000, "unseen_matches": unseen}
    assert check_correction(population, linkage).passed is passes


def summary_of(population, errors, records):
    linkage = {"false_match_rate": errors, "missed_match_rate": errors, "entity_sizes": [200, 600]}
    return {"records": {"a": records}, "linkage": linkage, "population": population}


@pytest.mark.parametrize(("records", "is_trusted"), [(2000, True), (300_000, False)])
def test_a_total_is_not_trusted_where_stray_records_could_be_the_people_seen_once(records, is_trusted):
    population = {"estimate": 1000, "lower": 950, "upper": 1050, "weak": False}
    found = verdict(summary_of(population, 0.001, records), Sharing(0, 1), 0.2, False)
    assert (found["verdict"], found["total_trusted"]) == ("links", is_trusted)


def test_weak_strata_spoil_the_total_but_not_the_verdict():
    pooled = {"estimate": 1000, "lower": 950, "upper": 1050, "weak": False}
    summary = summary_of(pooled, errors=0.1, records=1500)
    whole = verdict(summary, Sharing(0, 1), 0.2, False)
    split = verdict(summary | {"population": pooled | {"weak": True, "pooled": pooled}}, Sharing(0, 1), 0.2, False)
    assert (whole["verdict"], whole["total_trusted"]) == ("totals", True)
    assert (split["verdict"], split["total_trusted"]) == ("totals", False)


def test_strata_do_not_change_the_verdict(tmp_path):
    study, _ = generated(tmp_path, "noisy", records=5000, seed=2, noise=1.2, capture=[0.7, 0.6, 0.5])
    pooled = Run(study, tmp_path / "pooled").until("diagnose").summary
    study.population.by = ["city", "sex"]
    split = Run(study, tmp_path / "split").until("diagnose").summary
    assert split["limits"]["verdict"] == pooled["limits"]["verdict"] == "totals"
    assert split["population"]["pooled"]["estimate"] == pytest.approx(pooled["population"]["estimate"], rel=0.02)
