"""A number that repeats within a list, and makes one person of its rows."""

import pandas as pd
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from tests.input.people import population, shuffled
from tests.linkage.rig import Run, strangers

FIELDS = {"given": "given_name", "family": "family_name", "born": "date"}


@pytest.fixture(scope="module")
def people():
    return population(400)[["first_name", "surname", "sex", "dob", "town"]]


@pytest.mark.parametrize("heading", ["inmate_id", "zxq"])
def test_a_number_is_a_persons_only_if_its_rows_are_one_person(infer, people, heading):
    numbered = people.assign(**{heading: 1000 + 7 * people.index})
    aliases = numbered[:100].assign(surname=shuffled(people.surname))
    relatives = numbered[:100].assign(**{name: shuffled(people[name]) for name in ("first_name", "sex", "dob")})
    assert infer(a=people, b=pd.concat([numbered, aliases])).lists["b"].person == heading
    assert infer(a=people, b=pd.concat([numbered, relatives])).lists["b"].person is None
    assert infer(a=people, b=pd.concat([numbered, aliases, relatives[:50]])).lists["b"].person is None


@pytest.fixture
def linked(write, tmp_path):
    """Rows 0, 1 and 59 of `a` have one number and nothing else in common; 2 and 3 have one and are the same."""

    def run(decisions=None, **cluster):
        rows = strangers(60)
        rows[3] = rows[2]
        numbers = ["7", "7", "8", "8", "", "", "0", "0", "unknown", "unknown", *map(str, range(100, 149)), "7"]
        a = pd.DataFrame(rows, columns=list(FIELDS)).assign(number=numbers)
        for name, frame in (("a", a), ("b", a[list(FIELDS)][30:])):
            write(f"{name}.csv", frame.rename_axis("id").to_csv())
        lists = {name: {"path": f"{name}.csv", "id": "id"} for name in "ab"}
        lists["a"]["person"] = "number"
        header = "source_a,record_id_a,source_b,record_id_b,decision\n"
        linkage = {"decisions": write("decisions.csv", header + decisions)} if decisions else {}
        study = make_study({"lists": lists, "fields": FIELDS, "linkage": linkage}, str(tmp_path))
        return Run(study, tmp_path / "run", cluster).until("resolve")

    return run


@pytest.mark.parametrize("cluster", [{}, {"task_bytes": 10_000}])
def test_rows_with_one_number_are_one_entity(linked, cluster):
    run = linked(**cluster)
    expected = {(f"a{row}", f"b{row}") for row in range(30, 59)} | {("a0", "a1", "a59", "b59"), ("a2", "a3")}
    assert run.groups() == expected
    links = run.links().to_pandas()
    assert not links.duplicated(["source_a", "record_id_a", "source_b", "record_id_b"]).any()


@pytest.mark.slow
def test_the_person_whose_surname_and_birth_date_an_alias_borrows_is_not_linked(write, tmp_path):
    everyone = population(900)[["first_name", "surname", "sex", "dob", "street"]]
    own = everyone[:400].assign(number=everyone.index[:400] + 1)
    lenders = everyone[600:700].set_axis(own.index[:100])
    aliases = own[:100].assign(surname=lenders.surname, dob=lenders.dob)
    careless = everyone[200:].assign(first_name=everyone.first_name.mask(everyone.index % 9 == 0, "Zed"))
    careless["street"] = careless.street.mask(careless.index % 3 == 0, shuffled(careless.street))
    frames = {"a": pd.concat([own, aliases]).reset_index(drop=True), "b": pd.concat([careless, everyone[:50]])}
    lists = {
        name: {"path": write(f"{name}.csv", one.rename_axis("id").to_csv()), "id": "id"} for name, one in frames.items()
    }
    lists["a"]["person"] = "number"
    kinds = dict(zip(everyone.columns, ["given_name", "family_name", "category", "date", "text"], strict=True))
    entity = Run(make_study({"lists": lists, "fields": kinds}), tmp_path / "run").until("resolve").entities()
    assert all(entity["a", str(row)] == entity["b", str(row)] for row in range(50))
    assert sum(entity["a", str(row)] == entity["b", str(600 + row)] for row in range(100)) <= 12  # of the same name


def test_decisions_that_contradict_the_numbers_are_refused(linked):
    with pytest.raises(InputError, match="contradict a list's person numbers"):
        linked("a,0,b,40,same\na,1,b,40,different\n")


def test_a_list_with_person_numbers_is_not_free_of_duplicates():
    with pytest.raises(InputError, match="`duplicates` cannot be false"):
        make_study({"lists": {"a": {"path": "a.csv", "person": "n", "duplicates": False}}, "fields": FIELDS})
