"""Populations in which some strangers look like matches, or some matches like relatives."""

from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.entities.singletons import learn_propensity
from linkcount.pipeline.model.classes import NAMESAKES
from linkcount.pipeline.simulation import draw, mistakes
from linkcount.pipeline.simulation.shapes import Shape
from tests.linkage.rig import PERSON, Run, generated, link, rewrite, shaped, strangers, study_of

FEW = ["first_name", "last_name", "sex", "birth_date", "city"]


def overwrite(values, ending):
    def change(table):
        is_changed, columns = (
            pc.ends_with(table["rec_id"], ending),
            dict(zip(table.column_names, table.columns, strict=True)),
        )
        return pa.table(
            columns | {name: pc.if_else(is_changed, value, columns[name]) for name, value in values.items()}
        )

    return change


def test_strangers_with_one_common_name_do_not_become_the_matches(tmp_path):
    """The name is real, so it is no placeholder, and its holders make more pairs than the matches do."""
    study, truth = generated(tmp_path, records=20_000, capture=[0.9], duplicates=0.3, seed=21, fields=FEW)
    rewrite(study, overwrite({"first_name": "James", "last_name": "Smith"}, "00"))
    run = Run(study, tmp_path / "run").until("resolve")
    assert not run.has_warned("unknown")
    assert run.scores(truth)["false_match_rate"] < 0.02
    holders = sum(record.endswith("00") for _, record in truth)
    assert run.summary["fit"]["classes"][NAMESAKES] == pytest.approx(holders**2 / 2, rel=0.4)


@pytest.mark.parametrize("given", ["Sir", "John"])
def test_a_stock_name_in_small_lists_does_not_swell_the_population(tmp_path, given):
    study, _ = generated(tmp_path, people=2500, seed=21, fields=FEW)
    rewrite(study, overwrite({"first_name": given, "last_name": "Baronet"}, "0"))
    run = Run(study, tmp_path / "run").until()
    assert run.has_warned("unknown")
    assert run.summary["population"]["estimate"] == pytest.approx(2500, rel=0.08)


def test_values_filled_in_beside_a_placeholder_are_missing_too(tmp_path):
    study, truth = generated(tmp_path, records=6000, seed=22)
    office = {"house_number": "9999", "street": "Registry Road", "city": "Capital", "postcode": "00000"}
    rewrite(study, overwrite({"first_name": "Jan", "last_name": "Nowhere", "birth_date": "1900-01-01"} | office, "0"))
    run = Run(study, tmp_path / "run").until("resolve")
    scores = run.scores(truth)
    assert scores["false_match_rate"] < 0.01
    assert scores["missed_match_rate"] > 0.15
    assert run.summary["linkage"]["missed_match_rate"] == pytest.approx(scores["missed_match_rate"], rel=0.3)


PEOPLE = 3000


def families(random):
    """Each person's family, and their given name, family name, day and town. All but the first are the family's."""
    family = np.repeat(np.arange(PEOPLE), random.geometric(0.55, PEOPLE))[:PEOPLE]
    days, towns = draw.dates(random.integers(3650, 8000, PEOPLE)), draw.text(random.integers(200, size=PEOPLE))
    shared = np.column_stack([draw.names(random, "surnames", PEOPLE), days, towns])
    return family, np.column_stack([draw.names(random, "male", PEOPLE), shared[family]])


def link_people(folder, people, held, fields):
    run = link(folder, {name: people[who] for name, who in held.items()}, fields)
    return run, run.scores({(name, str(row)): person for name, who in held.items() for row, person in enumerate(who)})


@pytest.mark.parametrize("seed", [0, 4])
def test_families_that_died_on_one_day_are_not_matches_with_a_wrong_given_name(tmp_path, seed):
    random = np.random.default_rng(seed)
    _, people = families(random)
    held = {name: np.flatnonzero(random.random(PEOPLE) < 0.4) for name in "abc"}
    run, scores = link_people(tmp_path, people, held, PERSON | {"town": "category"})
    assert scores["f1"] > 0.98
    assert run.summary["linkage"]["missed_match_rate"] < 0.02
    assert run.summary["population"]["estimate"] == pytest.approx(PEOPLE, rel=0.04)


def test_surveys_that_each_take_one_person_from_a_household_do_not_link_the_household(tmp_path):
    """No list holds two relatives, so the pairs within the lists say nothing of them."""
    random = np.random.default_rng(0)
    family, people = families(random)
    held = {}
    for name in "ab":
        order = random.permutation(PEOPLE)
        held[name] = order[np.unique(family[order], return_index=True)[1]][random.random(family[-1] + 1) < 0.7]
    fields = {"given": "given_name", "family": "family_name", "address": "code", "town": "category"}
    assert link_people(tmp_path, people, held, fields)[1]["f1"] > 0.97


@pytest.mark.parametrize("seed", [0, 1])
def test_people_who_moved_are_found_without_a_date_of_birth(tmp_path, seed):
    """Only their names agree, and a model in which four parts of an address differ by chance would never see them."""
    fields = ["first_name", "last_name", "sex", "house_number", "street", "city", "postcode"]
    study, truth = generated(tmp_path, people=4000, seed=seed, fields=fields)
    run = Run(study, tmp_path / "run").until()
    assert run.scores(truth)["missed_match_rate"] < 0.06
    assert run.summary["population"]["estimate"] == pytest.approx(4000, rel=0.05)


def test_a_whole_name_and_an_address_find_those_who_moved_and_spare_their_families(tmp_path):
    """Some records have only a family name, which fits everyone at the address."""
    address = {"house_number": "code", "street": "text", "city": "text", "postcode": "code"}
    study, truth = generated(tmp_path, people=8000, seed=1)
    for source in study.lists.values():
        rows = pq.read_table(source.path).to_pandas()
        rows.assign(name=rows["first_name"].str.cat(rows["last_name"], " ", na_rep="")).to_parquet(source.path)
    lists = {name: {"path": source.path, "id": "rec_id"} for name, source in study.lists.items()}
    run = Run(make_study({"lists": lists, "fields": {"name": "name", **address}}, ""), tmp_path / "run").until()
    scores, population = run.scores(truth), run.summary["population"]
    assert scores["false_match_rate"] < 0.08
    assert scores["missed_match_rate"] < 0.13
    assert population["lower"] < 8000 < population["upper"]


def test_one_sloppy_list_among_good_ones_has_its_own_share_of_careless_matches(tmp_path):
    study, truth = generated(tmp_path, people=12_000, seed=3)
    path, random = list(study.lists.values())[-1].path, np.random.default_rng(0)
    rows = pq.read_table(path).to_pandas()
    for field in ("first_name", "birth_date"):
        rows[field] = rows[field].where(random.random(len(rows)) > 0.25, random.permutation(rows[field].to_numpy()))
    rows.to_parquet(path)
    run = Run(study, tmp_path / "run").until("resolve")
    missed = run.scores(truth)["missed_match_rate"]
    assert run.summary["linkage"]["missed_match_rate"] == pytest.approx(missed, rel=0.3)


def test_relatives_in_one_list_of_victims_do_not_draw_the_matches_after_them(tmp_path):
    fields = ["given_names", "family_names", "death_date", "region", "district", "village"]
    study, truth = generated(tmp_path, "conflict", records=10_000, capture=[0.9], duplicates=0.4, seed=1, fields=fields)
    assert Run(study, tmp_path / "run").until("resolve").scores(truth)["f1"] > 0.96


@pytest.mark.parametrize(("kind", "found"), [("identifier", 60), ("code", 0)])
def test_twins_share_a_phone_but_not_an_identifier(tmp_path, kind, found):
    people = [(*person, str(10**8 + 7919 * number**2)) for number, person in enumerate(strangers(1000))]
    people, others = people[:700], [given for given, *_ in people[700:]]
    at_home = [(others[n], people[n][1], people[-n - 1][2], people[n][3]) for n in range(300)] * (kind == "code")
    renamed = [(others[n - 300], *people[n][1:]) for n in range(300, 360)]
    study = study_of(tmp_path, {"a": people + people[400:] + renamed + at_home}, PERSON | {"number": kind})
    entities = Run(study, tmp_path / "run").until("resolve").entities()
    assert sum(entities["a", str(300 + n)] == entities["a", str(1000 + n)] for n in range(60)) == found


def test_children_listed_under_a_parents_number_stay_apart(tmp_path):
    people = strangers(600)
    people = [
        (given, people[n - n % 3][1], born, str(10**8 + 7919 * (n // 3) ** 2))
        for n, (given, _, born) in enumerate(people)
    ]
    study = study_of(tmp_path, {"a": people[:450], "b": people[150:]}, PERSON | {"number": "identifier"})
    run = Run(study, tmp_path / "run").until("resolve")
    assert run.groups() == {(f"a{150 + n}", f"b{n}") for n in range(300)}


def test_two_people_with_many_records_each_stay_two(tmp_path):
    """The prior gains more from joining two large groups than any one pair's evidence could outweigh."""
    people = strangers(60)
    people += [(people[n][0], family, people[n][2]) for n, (_, family, _) in enumerate(strangers(10, seed=1))]
    rows = [person for number, person in enumerate(people) for _ in range(20 + number % 25)]
    rows += [(given, None, born) for given, _, born in people[:10]]
    run = Run(study_of(tmp_path, {"a": rows}), tmp_path / "run").until("resolve")
    entities = run.entities()
    assert len({entities["a", str(n)] for n in range(len(rows) - 10)}) == len(people)


def test_the_singleton_propensity_follows_the_traits_that_matter_and_no_others():
    random = np.random.default_rng(0)
    age, noise = random.integers(1, 5, (2, 20_000)).astype(np.uint64)
    traits = np.array([np.full(len(age), 99, np.uint64), age, noise + np.uint64(10)])
    chance = np.array([0, 0.2, 0.6, 0.9, 0.9])[age]
    learnt = learn_propensity(traits, (random.random(len(age)) < chance).astype(float))
    assert learnt.of(traits) == pytest.approx(np.log(chance / chance.mean()), abs=0.08)
    assert not learn_propensity(traits, (random.random(len(age)) < 0.6).astype(float)).is_known


@pytest.mark.slow
@pytest.mark.parametrize("own", [("name",), ("given_names", "family_names")])
def test_a_fathers_name_does_not_merge_brothers(tmp_path, own):
    def f1(folder, *more):
        study, truth = shaped(folder, Shape("conflict", 2500, fields=(*more, *own, "death_date", "village"), seed=5))
        return Run(study, folder / "run").until("resolve").scores(truth)["f1"]

    assert f1(tmp_path / "with", "father") > f1(tmp_path / "without") - 0.01


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_brothers_whose_given_names_are_never_wholly_wrong_are_not_corrected_into_one(tmp_path, seed):
    random, dice = np.random.default_rng(seed), Random(seed)
    family, people = families(random)
    people = np.column_stack([people, draw.names(random, "male", PEOPLE)[family]])
    held = {name: np.flatnonzero(random.random(PEOPLE) < 0.45) for name in "abc"}
    lists = {name: people[who] for name, who in held.items()}
    for rows in lists.values():
        for column in (0, 1, 4):
            at = np.flatnonzero(random.random(len(rows)) < 0.06)
            rows[at, column] = [mistakes.typo(dice, name) for name in rows[at, column]]
    roles = {"born": "event", "town": "event", "father": "relative"}
    run = link(tmp_path, lists, PERSON | {"town": "category", "father": "given_name"}, roles=roles)
    scores = run.scores({(name, str(row)): person for name, who in held.items() for row, person in enumerate(who)})
    population = run.summary["population"]
    assert run.summary["linkage"]["missed_match_rate"] < scores["missed_match_rate"] + 0.013
    assert population["estimate"] == pytest.approx(population["uncorrected"]["estimate"], rel=0.018)


def test_short_names_that_fit_many_long_ones_do_not_link_strangers(tmp_path):
    """Within each list few names fit each other, so neither shows how common that is between them."""
    random = np.random.default_rng(0)
    given = [draw.names(random, "male", PEOPLE, "o|el|os|an|us|se") for _ in range(2)]
    family = [draw.names(random, "surnames", PEOPLE, "ez") for _ in range(2)]
    days = draw.dates(random.integers(-15_000, 10_000, PEOPLE))
    towns = draw.text(random.integers(50, size=PEOPLE))
    names = {"a": given[0] + " " + given[1] + " " + family[0] + " " + family[1], "b": given[0] + " " + family[0]}
    held = {name: np.flatnonzero(random.random(PEOPLE) < 0.5) for name in names}
    lists = {name: np.column_stack([names[name], days, towns])[who] for name, who in held.items()}
    run = link(tmp_path, lists, {"name": "name", "born": "date", "town": "category"})
    scores = run.scores({(name, str(row)): person for name, who in held.items() for row, person in enumerate(who)})
    assert scores["false_match_rate"] < 0.01
    assert scores["missed_match_rate"] < 0.01
