"""Small inputs on which linkage tools are known to go wrong, from the files to the estimate."""

import json
import random
import unicodedata

import numpy as np
import pytest

from linkcount.api.run import run as run_job
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.simulation.draw import name_table
from tests.linkage.rig import PERSON, link, strangers, study_of

ILKA, PEM = ("Ilka", "Dovrin", "1971-09-03"), ("Pem", "Sarrow", "1958-11-23")
ORU, DESSA = ("Oru", "Venlet", "1984-02-17"), ("Dessa", "Quorn", "1949-06-30")
BLANK = (None, None, None)
AT_HOME = PERSON | {"street": "text", "phone": "code"}


def pairs(first, second):
    return {tuple(sorted(pair)) for pair in zip(first, second, strict=True)}


def ids(name, *span):
    return [f"{name}{number}" for number in range(*span)]


def homes(count, seed=0):
    chance = random.Random(seed)
    streets = chance.sample(list(name_table("surnames")[0]), count)
    return [(f"{chance.randint(1, 99)} {street} Road", str(chance.randrange(10**8, 10**9))) for street in streets]


def assert_finite(run):
    json.dumps(run.summary, allow_nan=False)
    model = Model.read(run.stages["fit"])
    assert all(np.isfinite(table).all() for table in (np.log(model.p), np.log(model.list_factor), model.pairs))


TINY = {
    "one record": ({"a": [ILKA]}, set()),
    "one a side": ({"a": [ILKA], "b": [PEM]}, set()),
    "herself": ({"a": [ILKA], "b": [ILKA]}, {("a0", "b0")}),
    "two a side": ({"a": [ILKA, PEM], "b": [ORU, DESSA]}, set()),
    "three unrelated": ({"a": [ILKA, PEM, ORU]}, set()),
    "one in three lists": ({"a": [ILKA], "b": [ILKA], "c": [ILKA]}, {("a0", "b0", "c0")}),
    "blank records": ({"a": [ILKA, BLANK], "b": [BLANK, BLANK, PEM], "c": [ORU, ILKA]}, {("a0", "c1")}),
}


@pytest.mark.parametrize("case", TINY)
@pytest.mark.parametrize("clean", ["", "abc"], ids=["with duplicates", "free of duplicates"])
def test_tiny_inputs(tmp_path, case, clean):
    lists, groups = TINY[case]
    run = link(tmp_path, lists, clean=clean)
    assert run.groups() == groups
    assert len(run.entities()) == sum(map(len, lists.values()))
    assert_finite(run)


@pytest.mark.parametrize("case", ["one record", "herself", "blank records"])
def test_tiny_inputs_get_every_output(tmp_path, case):
    lists, groups = TINY[case]
    summary = run_job(study_of(tmp_path, lists), tmp_path / "run", prefect=False, workers=1)
    assert summary["entities"] == sum(map(len, lists.values())) - len(groups)
    assert {"entities.parquet", "links.parquet", "table.csv", "report.html"} <= set(summary["files"])


@pytest.mark.parametrize(("rows", "cause"), [([], "no records"), ([BLANK] * 3, "no value in any compared field")])
def test_an_empty_or_blank_list_is_refused_by_name(tmp_path, rows, cause):
    with pytest.raises(InputError, match=f"'b'.*{cause}"):
        link(tmp_path, {"a": [ILKA, PEM], "b": rows})


def test_no_links_give_an_empty_table_with_the_usual_columns(tmp_path):
    none, some = link(tmp_path / "none", {"a": [ILKA, PEM, ORU]}), link(tmp_path / "some", {"a": [ILKA, ILKA, ORU]})
    assert (len(none.links()), len(some.links()), none.summary["entities"]) == (0, 1, 3)
    assert none.links().schema == some.links().schema


def test_three_equal_records_of_a_list_free_of_duplicates_stay_apart(tmp_path):
    run = link(tmp_path, {"a": [ILKA] * 3}, clean="a")
    assert run.groups() == set()
    assert_finite(run)


@pytest.mark.parametrize("seed", range(3))
def test_lists_with_nobody_in_common(tmp_path, seed):
    people = strangers(80, seed)
    run = link(tmp_path, {"a": people[:40], "b": people[40:]})
    assert run.groups() == set()
    assert run.summary["population"] is None
    assert run.has_warned("overlap")
    assert_finite(run)


@pytest.mark.parametrize("seed", range(3))
def test_relatives_stay_apart(tmp_path, seed):
    people, home = strangers(120, seed), homes(30, seed)
    rows = [(given, people[n // 4][1], born, *home[n // 4]) for n, (given, _, born) in enumerate(people)]
    run = link(tmp_path, {"a": rows + rows[:100:20]}, AT_HOME)
    assert run.groups() == pairs(ids("a", 0, 100, 20), ids("a", 120, 125))


def test_blocks_in_which_every_pair_agrees(tmp_path):
    run = link(tmp_path, {"a": strangers(20) * 2}, blocking={"rules": [list(PERSON)]})
    assert run.summary["pairs_compared"] == 20
    assert run.groups() == pairs(ids("a", 20), ids("a", 20, 40))
    assert_finite(run)


@pytest.mark.parametrize("rule", [["given", "family"], ["born"]], ids=["name", "birth date"])
def test_the_number_of_matches_does_not_depend_on_the_blocks(tmp_path, rule):
    people = strangers(180)
    again = [(given + "h" * (n < 2), family, born) for n, (given, family, born) in enumerate(people[:20])]
    run = link(tmp_path, {"a": people + again}, blocking={"rules": [rule]})
    assert run.summary["fit"]["expected_matches"] == pytest.approx(20, rel=0.2)
    assert run.summary["linkage"]["expected_matches"] == pytest.approx(20, rel=0.2)


def test_fields_in_lockstep_count_once(tmp_path):
    chance, towns = random.Random(0), homes(25)
    people = [(*person, *chance.choice(towns)) for person in strangers(400)]
    run = link(tmp_path, {"a": [(*ORU, *towns[0]), *people[:250]], "b": [(*DESSA, *towns[0]), *people[150:]]}, AT_HOME)
    assert run.groups() == pairs(ids("a", 151, 251), ids("b", 1, 101))
    parents = run.summary["fit"]["dependence"]["non_matches"]
    assert "street" in parents.get("phone", []) or "phone" in parents.get("street", [])


@pytest.mark.parametrize("others", [0, 100])
def test_a_clean_list_never_has_two_records_in_one_entity(tmp_path, others):
    people = strangers(others)
    lists = {"a": [ILKA, ("Ilke", *ILKA[1:]), *people], "b": [ILKA, ILKA, *people[::2]]}
    run = link(tmp_path, lists, clean="a")
    entity = run.entities()
    assert entity["a", "0"] != entity["a", "1"]
    assert entity["a", "0"] in (entity["b", "0"], entity["b", "1"])
    assert not others or ("a0", "b0", "b1") in run.groups()


def test_a_misspelt_name_never_outweighs_the_same_name(tmp_path):
    lists = {"a": [ILKA, ("Ilke", *ILKA[1:])], "b": [ILKA, ILKA]}
    levels = link(tmp_path, lists, clean="a").summary["fit"]["fields"]["given"]
    weight = {level["level"]: level["weight"] for level in levels}
    assert weight["same"] > max(weight["very close"], weight["close"], weight["similar"])


def test_a_messy_list_cannot_bridge_two_records_of_a_clean_one(tmp_path):
    people, ilke = strangers(100), ("Ilke", *ILKA[1:])
    run = link(tmp_path, {"a": [ILKA, ilke, *people], "b": [ILKA, ilke, *people[::2], *people[::6]]}, clean="a")
    entity = run.entities()
    assert entity["a", "0"] == entity["b", "0"] != entity["a", "1"]


@pytest.mark.parametrize("others", [0, 100])
def test_a_pair_that_was_never_compared_does_not_split_a_person(tmp_path, others):
    home, *rest = homes(others + 1)
    people = [(*person, *place) for person, place in zip(strangers(others), rest, strict=True)]
    tavi = [
        ("Tavi", "Orlen", "1980-05-14", home[0], None),
        ("Tavi", "Orlen", "1980-05-14", *home),
        ("Tavi", "Orlen", None, *home),
    ]
    run = link(tmp_path, {"a": tavi + people + people[::5]}, AT_HOME, blocking={"rules": [["born"], ["phone"]]})
    assert run.summary["pairs_compared"] == 2 + others // 5
    assert ("a0", "a1", "a2") in run.groups()


def test_a_vague_record_does_not_chain_two_people(tmp_path):
    home, *rest = homes(201)
    people = [(*person, *place) for person, place in zip(strangers(200), rest, strict=True)]
    couple = [(*ILKA, *home), ("Pem", "Dovrin", PEM[2], *home)]
    run = link(
        tmp_path, {"a": couple + people[:150], "b": [*couple, (None, "Dovrin", None, *home), *people[50:]]}, AT_HOME
    )
    entity = run.entities()
    assert entity["a", "0"] == entity["b", "0"] != entity["a", "1"] == entity["b", "1"]


def test_variants_in_any_script_link_and_a_stranger_does_not(tmp_path):
    rene = [unicodedata.normalize(form, "Renée") for form in ("NFC", "NFD")]
    lists = {
        "a": [("Велмира", "Ошкун", ILKA[2]), (rene[0], "Quorn", PEM[2])],
        "b": [("Велмира", "Ошкуп", ILKA[2]), (rene[1], "Quorn", PEM[2]), ("سميرة", "الحداد", ILKA[2])],
    }
    assert link(tmp_path, lists).groups() == {("a0", "b0"), ("a1", "b1")}


def test_headings_with_spaces_come_back_unchanged(tmp_path):
    fields = {"given": "given_name", "family name": "family_name", "date of birth": "date"}
    run = link(tmp_path, {"a": [ILKA, PEM], "b": [ILKA]}, fields, blocking={"rules": [["date of birth:year"]]})
    assert run.links().select(["level_family name", "level_date of birth"]).to_pylist() == [
        {"level_family name": "same", "level_date of birth": "same"}
    ]


def test_a_third_list_adds_one_known_person_and_one_newcomer(tmp_path):
    people = strangers(60)
    lists = {"a": [ILKA, *people[:40]], "b": [ILKA, *people[20:]]}
    before, after = link(tmp_path / "two", lists), link(tmp_path / "three", lists | {"c": [ILKA, PEM]})
    assert after.groups() == before.groups() - {("a0", "b0")} | {("a0", "b0", "c0")}
    assert after.summary["entities"] == before.summary["entities"] + 1 == 62
