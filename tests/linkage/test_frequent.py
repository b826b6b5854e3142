"""People with very many records link whole, cheaply, and at no cost to anyone else."""

from collections import Counter
from dataclasses import replace

import pytest

from linkcount.pipeline.simulation.shapes import Shape
from tests.linkage.rig import PERSON, Run, shaped, strangers, study_of

FIELDS = ("first_name", "last_name", "sex", "birth_date", "city")


@pytest.mark.slow
def test_frequent_people_cost_the_others_nothing(tmp_path):
    shape = Shape(people=3000, fields=FIELDS, frequent=(5000, 1000, 200, 30), seed=1)
    runs = []
    for name, one in (("with", shape), ("without", replace(shape, frequent=()))):
        study, truth = shaped(tmp_path / name, one)
        run = Run(study, tmp_path / name / "run").until()
        records = Counter(truth.values())
        others = {record: person for record, person in truth.items() if records[person] < 10}
        runs.append((run, run.scores(truth), run.scores(others)))
    (run, overall, of_others), (plain, _, expected) = runs
    assert overall["f1"] > 0.997
    assert of_others["f1"] > expected["f1"] - 0.005
    assert not run.has_warned("unknown")
    assert all(check["passed"] for check in run.summary["checks"])
    assert run.summary["pairs_compared"] < 1.1 * plain.summary["pairs_compared"]
    assert run.summary["linkage"]["linked_pairs"] == overall["pairs_linked"]
    for bound in ("estimate", "lower", "upper"):
        assert run.summary["population"][bound] == pytest.approx(plain.summary["population"][bound], rel=0.03)


@pytest.mark.slow
def test_lists_in_which_everyone_is_frequent(tmp_path):
    study, truth = shaped(tmp_path, Shape(people=100, fields=FIELDS, frequent=(300,) * 100, seed=1))
    run = Run(study, tmp_path / "run").until("resolve")
    assert run.scores(truth)["f1"] > 0.995
    assert run.summary["entities"] < 125
    assert len(run.links()) < 1.05 * len(truth)


def test_a_reviewer_can_part_a_record_from_a_frequent_person(tmp_path):
    people = strangers(200)
    lists = {"a": [people[0]] * 50 + people[1:], "b": people[100:]}
    (tmp_path / "decided.csv").write_text("source_a,record_id_a,source_b,record_id_b,decision\na,3,a,7,different\n")
    study = study_of(tmp_path, lists, PERSON, linkage={"decisions": "decided.csv"})
    entity = Run(study, tmp_path / "run").until("resolve").entities()
    assert entity["a", "3"] != entity["a", "7"]
    assert max(Counter(entity["a", str(row)] for row in range(50)).values()) == 49
