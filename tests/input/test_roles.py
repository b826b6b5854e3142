import numpy as np
import pandas as pd
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from tests.input.people import MEN, WOMEN, population, shuffled


@pytest.fixture(scope="module")
def people():
    return population(900)


@pytest.fixture
def roles(prepare, write):
    def run(frame, kinds, **sections):
        path = write("a.csv", frame[list(kinds)].to_csv(index=False))
        return prepare({"lists": {"a": {"path": path}}, "fields": kinds, **sections}).prepared.roles

    return run


def brothers(people):
    """Families of three, who have one father and died on one day in one town."""
    family = people.iloc[people.index // 3].reset_index(drop=True)
    random = np.random.default_rng(0)
    given = np.concatenate([random.choice(MEN, 3, replace=False) for _ in range(len(people) // 3)])
    father = random.choice(MEN, len(people))[people.index // 3]
    return pd.DataFrame({"qa": father, "qb": given + " " + family.surname, "qc": family.dob, "qd": family.town})


KINDS = {"qa": "given_name", "qb": "name", "qc": "date", "qd": "text"}
EXPECTED = ["relative", "own", "event", "household"]


def test_headings_give_the_roles(roles, people):
    headings = dict(zip(KINDS, ["father_name", "name", "date_of_death", "village"], strict=True))
    found = roles(brothers(people)[:9].rename(columns=headings), {headings[name]: KINDS[name] for name in KINDS})
    assert list(found.values()) == EXPECTED


def test_what_brothers_share_shows_the_roles_without_headings(roles, people):
    assert list(roles(brothers(people), KINDS).values()) == EXPECTED


def test_a_date_that_only_twins_and_duplicates_share_is_a_persons_own(roles, people):
    twins = people[:15].assign(first_name="Zelda")
    listed = pd.concat([people, twins, people[100:300]]).rename(columns={"dob": "qc"})
    kinds = {"first_name": "given_name", "surname": "family_name", "qc": "date", "street": "text"}
    assert roles(listed, kinds)["qc"] == "own"


def test_a_date_that_the_age_does_not_follow_is_an_events(roles, people):
    listed = people.assign(age=2010 - people.dob.str[:4].astype(int), qa=people.dob, qb=shuffled(people.dob))
    found = roles(listed, {"surname": "family_name", "age": "number", "qa": "date", "qb": "date"})
    assert (found["qa"], found["qb"]) == ("own", "event")


def test_a_spouse_is_told_from_a_middle_name_and_put_last(roles, people):
    random = np.random.default_rng(1)
    women, men = (random.choice(names, len(people)) for names in (WOMEN, MEN))
    is_single = people.index % 3 == 0
    listed = people.assign(
        qa=pd.Series(np.where(people.sex == "F", men, women)).mask(is_single),
        qb=shuffled(people.surname).mask(is_single),
        qc=people.first_name,
        qd=np.where(people.sex == "F", women, men),
        qe=people.surname,
    )
    kinds = dict.fromkeys(["qa", "qc", "qd"], "given_name") | {"qb": "family_name", "qe": "family_name"}
    expected = {"qc": "own", "qd": "own", "qa": "relative", "qe": "own", "qb": "relative", "sex": "own"}
    assert list(roles(listed, kinds | {"sex": "category"}).items()) == list(expected.items())


def test_inference_states_the_roles_that_it_has_seen(infer, people):
    listed = people.assign(agent_surname=shuffled(people.surname), qa=people.phone + "@example.org")
    assert infer(a=listed.drop(columns="phone")).roles == {"agent_surname": "relative", "qa": "own"}


def test_the_study_has_the_last_word(roles, people):
    assert roles(brothers(people), KINDS, roles={"qc": "own"})["qc"] == "own"
    with pytest.raises(InputError, match="roles: 'qz' is not a field"):
        make_study({"lists": {"a": {"path": "a.csv"}}, "fields": KINDS, "roles": {"qz": "own"}})
