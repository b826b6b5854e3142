"""A whole study of a generated conflict: what is counted, the draws, and the commands that publish it."""

import json
import shutil
import tomllib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import linkcount
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.settings import Limits
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.population.counting.groups import Groups
from linkcount.pipeline.population.counting.rules import Rules
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.collective import people_in_rows
from linkcount.pipeline.records.conditions import banded, meets

PEOPLE = 4000
YEAR = "death_date:year"
RARE = "Zqhamlet"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The study has only the perpetrator and bands of age for strata, so years and regions must be found."""
    folder = tmp_path_factory.mktemp("conflict")
    linkcount.write_conflict(folder, people=PEOPLE, seed=1)
    press = pd.read_parquet(folder / "press.parquet")
    press.loc[press.index[press["name"] != "NN"][:3], "perpetrator"] = RARE
    press.assign(kind=["report", "report", "rumour"] * (len(press) // 3) + ["report"] * (len(press) % 3)).to_parquet(
        folder / "press.parquet"
    )
    run(folder, "run")
    return folder


def run(folder, out, population=None, **lists):
    """Each run reads the same columns, so a later one links nothing again."""
    study = tomllib.loads((folder / "study.toml").read_text())
    study["population"] = {
        "by": ["perpetrator", "age"],
        "bands": {"age": [18, 40]},
        "where": {"sex": {"exclude": []}},
        "rank": ["press"],
    } | (population or {})
    study["lists"]["press"]["where"] = {"kind": {"exclude": []}}
    for name, settings in lists.items():
        study["lists"][name] |= settings
    previous = None if out == "run" else folder / "run"
    return linkcount.run(make_study(study, str(folder)), folder / out, previous=previous, prefect=False)


@pytest.fixture(scope="module")
def summary(folder):
    return linkcount.Result(folder / "run").summary


def left_out(summary, reason):
    return {row["list"]: row["records"] for row in summary["counting"]["left_out"] if row["reason"] == reason}


@pytest.mark.slow
def test_gaps_and_copying_are_found_without_being_stated(folder, summary):
    counting, population = summary["counting"], summary["population"]
    people = pd.read_parquet(folder / "truth.parquet").merge(pd.read_parquet(folder / "people.parquet"))
    on = {name: people[people["source"] == name] for name in ("church", "prosecutor")}
    assert counting["gaps"]["church"] == {
        "region": sorted({*people["region"].str.lower()} - {*on["church"]["region"].str.lower()})
    }
    assert set(counting["gaps"]["prosecutor"][YEAR]) == set(map(str, {*people["year"]} - {*on["prosecutor"]["year"]}))
    assert set(counting["gaps"]) == set(on)
    assert [{one["list"], one["of"]} for one in counting["copies"]] == [{"press", "church"}]
    assert all(one["list"] == "press" for one in counting["copies"] if one["direction_known"])
    assert population["lower"] < PEOPLE < population["upper"]
    assert population["estimate"] == pytest.approx(PEOPLE, rel=0.06)


@pytest.mark.slow
def test_nameless_and_collective_rows_are_left_out_and_listed(folder, summary):
    names = {name: pd.read_parquet(folder / f"{name}.parquet")["name"] for name in summary["records"]}
    assert left_out(summary, "nameless") == {name: (some == "NN").sum() for name, some in names.items()}
    sizes = names["church"].str.extract(r"(\d+) villagers")[0].dropna().astype(int)
    row = {"list": "church", "reason": "several_people", "records": len(sizes), "people": sizes.sum()}
    assert row in summary["counting"]["left_out"]


@pytest.mark.slow
def test_the_draws_add_up_and_cover_each_perpetrator(folder, summary):
    draws = linkcount.Result(folder / "run").draws()
    assert list(draws) == ["draw", "perpetrator", "age", "population"]
    assert set(draws["age"]) == {"<18", "18–39", "40+"}
    assert draws.groupby("draw")["population"].sum().median() == pytest.approx(summary["population"]["estimate"])
    truth = pd.read_parquet(folder / "people.parquet")["perpetrator"].value_counts()
    table = linkcount.breakdown(folder / "run", "perpetrator", compare=["state", "Rebels"])
    for row in table["rows"]:
        if (label := row["stratum"]["perpetrator"]) != RARE:
            assert row["population"]["lower"] < truth[label] < row["population"]["upper"]
    assert (
        table["comparison"]["ratio"]["lower"] < truth["State"] / truth["Rebels"] < table["comparison"]["ratio"]["upper"]
    )
    tilts = [row for row in summary["population"]["if_blanks_not_random"] if row["column"] == "perpetrator"]
    assert len(tilts) == 6
    assert all((row["estimate"] > row["reported"]) == (row["odds"] > 1) for row in tilts)


@pytest.mark.slow
def test_rates_take_their_denominators_from_a_table(folder):
    sizes = pd.DataFrame({"age": ["<18", "18–39", "18–39", "40+"], "denominator": [4e5, 1e5, 2e5, 3e5]})
    table = linkcount.breakdown(folder / "run", "age", where={"perpetrator": "State"}, denominators=sizes, per=1000)
    assert [row["stratum"]["age"] for row in table["rows"]] == ["<18", "18–39", "40+"]
    for row, size in [(table["rows"][1], 3e5), (table["total"], 1e6)]:
        assert row["rate"] == pytest.approx({key: 1000 * value / size for key, value in row["population"].items()})
    with pytest.raises(InputError, match="no denominator for 40"):
        linkcount.breakdown(folder / "run", "age", denominators=sizes[:3])
    with pytest.raises(InputError, match="not split by 'region'"):
        linkcount.breakdown(folder / "run", "region")


@pytest.mark.slow
def test_the_archive_repeats_every_figure_and_names_no_rare_label(folder, summary, tmp_path):
    archive = linkcount.archive(folder / "run", tmp_path / "archive")
    assert RARE in json.dumps(summary)
    names = {*pd.read_parquet(folder / "church.parquet")["name"].head(50)} - {"NN"}
    for file in (tmp_path / "archive").iterdir():
        assert not any(word.lower().encode() in file.read_bytes().lower() for word in (RARE, str(folder), *names))
    assert set(pd.read_csv(tmp_path / "archive" / "counts.csv", dtype=str)["people"]).isdisjoint("1234")

    again, published = linkcount.estimate(archive), summary["population"]
    for key in ("estimate", "lower", "upper", "seen", "uncorrected", "if_matches_invisible", "width_shares"):
        assert again[key] == pytest.approx(published[key])
    named = [
        [row for row in some["strata"] if row["stratum"]["perpetrator"] in ("State", "Militia", "Rebels")]
        for some in (again, published)
    ]
    assert named[0] == named[1]
    varied = [linkcount.sensitivity(place, ["Mt"]) for place in (archive, folder / "run")]
    assert [row["without"] for row in varied[0]["lists"]] == sorted(summary["records"])
    for part in ("lists", "models"):
        first, second = ([row["estimate"] for row in table[part]] for table in varied)
        assert first == pytest.approx(second, rel=1e-3)
    assert all(abs(row["estimate"] / PEOPLE - 1) < 0.25 for row in varied[0]["lists"])
    with pytest.raises(InputError, match="holds other files"):
        linkcount.archive(folder / "run", folder)


@pytest.mark.slow
def test_a_run_that_failed_a_check_publishes_nothing(folder, summary, tmp_path):
    shutil.copytree(folder / "run", tmp_path / "run")
    failed = summary | {"checks": [{"name": "missed matches", "passed": False, "message": ""}]}
    (tmp_path / "run" / "summary.json").write_text(json.dumps(failed))
    for publish in (linkcount.breakdown, linkcount.sensitivity, lambda run: linkcount.archive(run, tmp_path / "out")):
        with pytest.raises(InputError, match="failed the check"):
            publish(tmp_path / "run")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_filters_and_stated_copying_need_no_new_linkage(folder, summary):
    press = {"where": {"kind": ["Report"]}, "copies": []}
    women = run(folder, "women", {"where": {"sex": ["F"]}}, press=press)
    assert "resolve" in women["reused"]
    assert left_out(women, "filtered") == {"press": summary["records"]["press"] // 3}
    assert women["counting"]["copies"] == []
    share = (pd.read_parquet(folder / "commission.parquet")["sex"].dropna() == "F").mean()
    assert women["population"]["estimate"] == pytest.approx(share * PEOPLE, rel=0.15)
    with pytest.raises(InputError, match="no record has 'Rumor'"):
        run(folder, "misspelt", press={"where": {"kind": {"exclude": ["Rumor"]}}})


@pytest.mark.slow
def test_a_study_states_reach_copying_areas_and_outsiders(folder, summary):
    late = int(summary["counting"]["gaps"]["prosecutor"][YEAR][-1]) + 2
    stated = run(
        folder,
        "stated",
        prosecutor={"reach": {YEAR: {"min": late}}},
        press={"copies": ["church"], "outsiders": True},
        commission={"area": "village", "outsiders": False},
        church={"reach": {}},
    )
    counting, population = stated["counting"], stated["population"]
    assert counting["gaps"].keys() == {"prosecutor"}
    assert counting["gaps"]["prosecutor"][YEAR][-1] == str(late - 1)
    assert left_out(stated, "beyond_reach")["prosecutor"] > 50
    assert counting["copies"] == [{"list": "press", "of": "church", "direction_known": True}]
    assert [row["list"] for row in population["outsiders"]] == ["press"]
    assert population["lower"] < PEOPLE < population["upper"]


@pytest.mark.slow
def test_a_named_model_is_fitted_apart_where_other_lists_reach(folder, summary):
    independent = linkcount.estimate(folder / "run", "Mt", by=[])
    assert independent["seen"] == pytest.approx(summary["population"]["seen"], rel=0.01)
    assert independent["estimate"] == pytest.approx(PEOPLE, rel=0.12)


@pytest.mark.slow
def test_the_best_ranked_list_wins_a_contradiction(folder, summary):
    table = linkcount.Result(folder / "run").table()
    assert table.loc[table["perpetrator"] == RARE, "count"].sum() == 3
    assert (linkcount.Result(folder / "run").merged()["perpetrator"] == RARE).sum() == 3
    assert summary["counting"]["labels"][0]["contradictory"] > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"a": {"copies": ["z"]}}, "'z' is not a list"),
        ({"a": {"reach": {"day": {"min": 2001}}}}, "day:year"),
        ({"a": {"outsiders": False}}, "three lists"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    lists = {name: {"path": name} | settings.get(name, {}) for name in "ab"}
    with pytest.raises(InputError, match=message):
        make_study({"lists": lists, "fields": {"day": "date"}})


def test_rows_for_several_people():
    rows = {"7 campesinos": 7, "Tres personas sin identificar": 3, "٤ أطفال": 4, "Familia Ruiz": 2, "1 hombre": 0}
    rows |= dict.fromkeys(["Dos Santos, Ana", "Six Morel", "Ana 2 Ruiz", "12"], 0)
    people = people_in_rows([Values.of(pa.array(list(rows)))], len(rows)).plain().to_pylist()
    assert [int(size or 0) for size in people] == list(rows.values())


def test_a_column_says_how_many_people_a_row_stands_for():
    study = make_study({"lists": {"a": {"path": "a", "people": "n"}, "b": {"path": "b"}}, "fields": {"name": "name"}})
    rules = Rules(study, ["a", "b"], ["name"], None, np.zeros(2, bool))
    records = pa.table({"source": [0, 0, 0, 1], "people": [1, 1, 3, 1], "stratum:n": ["7", None, "1", None]})
    assert rules.people(Groups(records)).tolist() == [7, 1, 3, 1]


def test_bands_and_limits_of_dates():
    dates = ["20010300", "20010000", "20010701", "19990000", "20021231", ""]
    bands = banded(Values.of(pa.array(dates)), ["2001-07-01", 2002], True, "").plain().to_pylist()
    assert bands == ["<2001-07-01", "", "2001-07-01–<2002", "<2001-07-01", "2002+", ""]
    assert meets(dates, Limits(min=2001, max=2001), True, "").tolist() == [True] * 3 + [False] * 3


@pytest.mark.slow
@pytest.mark.parametrize(("lists", "within"), [((), 0.065), (("fiscalia", "iglesia", "observatorio"), 0.12)])
def test_latin_conflict(shared, tmp_path, lists, within):
    study = linkcount.load_study(shared / "data" / "cases" / "latin_conflict" / "study.toml")
    study.lists = {name: study.lists[name] for name in lists or study.lists}
    population = linkcount.run(study, tmp_path, prefect=False)["population"]
    assert population["estimate"] == pytest.approx(16_000, rel=within)
    assert population["lower"] < 16_000 < population["upper"]
