import json
import shutil
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import linkcount
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.results.audit.counts import Errors, Evidence
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.numbered_pairs import DOUBTFUL_LINKS, SURE_LINKS, PartOfPairs
from linkcount.pipeline.simulation.sabotage import Sabotage
from tests.benchmarks.audit import people, trials
from tests.formats.remake import read_rows, write_rows
from tests.review.conftest import command


def ends(row):
    return [(row[f"source_{end}"], row[f"record_id_{end}"].removeprefix("id:")) for end in "ab"]


def filled(sheet, person, name="filled.csv"):
    rows = read_rows(sheet)
    for row in rows:
        row["decision"] = "same" if len({person.get(record, record) for record in ends(row)}) == 1 else "different"
    write_rows(sheet.with_name(name), rows)
    return sheet.with_name(name)


@pytest.mark.parametrize(("errors", "answered"), [(0, 200), (40, 200), (150, 200), (50, 50)])
def test_one_stratum_gives_wilsons_interval(errors, answered):
    found = Errors(np.array([1e9]), np.array([answered]), np.array([errors])).interval()
    wilson = stats.binomtest(errors, answered).proportion_ci(method="wilson")
    assert np.divide(found, 1e9) == pytest.approx(wilson, rel=0.025)


def test_a_stratum_that_is_answered_whole_adds_no_doubt_but_unsure_answers_do():
    whole = Evidence(*np.array([[40.0], [5], [32], [3]]))
    assert whole.interval() == pytest.approx((5, 8), rel=0.01)


@pytest.mark.parametrize("shares", [(0.01, 0.01), (0.002, 0.2), (0.0, 0.25), (0.0007, 0.0)])
def test_the_interval_covers_wherever_the_false_links_lie(shares):
    random = np.random.default_rng(0)
    pairs = np.array([9600.0, 400.0])
    answered = np.array([210, 30])
    counts, times = np.unique(random.binomial(answered, shares, (300, 2)), axis=0, return_counts=True)
    lower, upper = np.array([Errors(pairs, answered, errors).interval() for errors in counts]).T
    assert np.average((lower <= pairs @ shares) & (pairs @ shares <= upper), weights=times) > 0.92
    assert np.average(upper < 0.05 * pairs.sum(), weights=times) > 0.88


def test_the_linked_strata_hold_every_pair_of_each_entity_once(town, undecided):
    members = defaultdict(list)
    for record, entity in town.entities(undecided).items():
        members[entity].append(tuple(record.split()))
    numbered = [
        tuple(sorted(pair))
        for part in PartOfPairs.each(Finished.at(undecided))
        for kind in (SURE_LINKS, DOUBTFUL_LINKS)
        for pair in part.pairs(kind, np.arange(part.count(kind)))
    ]
    assert sorted(numbered) == sorted(pair for group in members.values() for pair in combinations(sorted(group), 2))


@pytest.mark.slow
def test_a_blind_sheet_and_two_reviewers(town, out, tmp_path):
    sheet = tmp_path / "sheet.csv"
    command("audit", out, "--export", sheet, "--size", 200)
    rows = read_rows(sheet)
    entity = town.entities(out)
    is_linked = [len({entity[" ".join(record)] for record in ends(row)}) == 1 for row in rows]
    assert len({frozenset(ends(row)) for row in rows}) == len(rows) == 200
    assert 20 < sum(is_linked[:50]) < 40
    assert [name for name in rows[0] if name[-2:] not in (" 1", " 2", "_a", "_b")] == ["decision", "note", "reviewer"]
    larger = {frozenset((pair.a, pair.b)) for pair in linkcount.Audit(out).pairs(size=300)}
    assert {frozenset(ends(row)) for row in rows} < larger

    truth = filled(sheet, people(town.folder / "truth.csv"))
    command("audit", out, "--import", truth, "--reviewer", "one")
    rows = read_rows(truth)
    disputed = next(row for row, linked in zip(rows, is_linked, strict=True) if linked and row["decision"] == "same")
    agreed = linkcount.Audit(out).rates()
    disputed["decision"] = "different"
    write_rows(tmp_path / "other.csv", rows)
    found = json.loads(command("audit", out, "--import", tmp_path / "other.csv", "--json").partition("\n")[2])
    assert (found["reviewers"]["agreement"], len(found["reviewers"]["conflicts"])) == (0.995, 1)
    assert found["false_match_rate"]["lower"] == agreed["false_match_rate"]["lower"]
    assert found["false_match_rate"]["upper"] > agreed["false_match_rate"]["upper"]

    printed = command("audit", out, "--conflicts", keys="sq")
    assert "likely" not in printed
    assert "No sample of pairs can find" in printed
    assert linkcount.Audit(out).rates()["false_match_rate"] == agreed["false_match_rate"]

    write_rows(tmp_path / "own.csv", [rows[0] | {"record_id_a": "id:pem", "record_id_b": "id:wed"}])
    with pytest.raises(InputError, match=r"in no sample.*row 2 "):
        linkcount.Audit(out).read_back(tmp_path / "own.csv")


def test_a_few_answers_in_the_terminal_give_no_estimate_yet(out):
    assert "2 of the sample's 400 pairs are answered. They do not yet" in command("audit", out, keys="sdq")
    assert len(linkcount.Audit(out).pairs()) == 398


@pytest.mark.slow
def test_errors_that_the_model_cannot_see_move_the_next_runs_rates_and_population(town, out, tmp_path):
    """In this made-up truth, the last record of every twelfth entity is someone else."""
    members = defaultdict(list)
    for record, entity in sorted(town.entities(out).items()):
        members[entity].append(tuple(record.split()))
    person = {record: entity for entity, records in members.items() for record in records}
    person |= {records[-1]: records[-1] for records in list(members.values())[::12]}
    pairs = [pair for records in members.values() for pair in combinations(records, 2)]
    false = np.mean([person[a] != person[b] for a, b in pairs])
    before = linkcount.Result(out).summary
    audit = linkcount.Audit(out)
    audit.export(tmp_path / "sheet.csv")
    audit.read_back(filled(tmp_path / "sheet.csv", person))

    after = town.run(tmp_path / "next", previous=out)
    assert "resolve" in after["reused"]
    assert before["linkage"]["false_match_rate"] < false / 2
    assert after["linkage"]["false_match_rate"] == pytest.approx(false, rel=0.3)
    assert after["audit"]["model"]["false_match_rate"] == pytest.approx(before["linkage"]["false_match_rate"])
    old, new = before["population"], after["population"]
    assert new["estimate"] > 1.03 * old["estimate"]
    assert new["lower"] > 1.03 * old["lower"]
    assert new["upper"] > old["upper"]
    shutil.rmtree(out)
    assert town.run(tmp_path / "next")["linkage"] == after["linkage"]


@pytest.mark.slow
def test_an_audit_finds_the_matches_that_a_wrong_model_thinks_hopeless(tmp_path):
    fields = ["first_name", "last_name", "sex", "birth_date", "postcode"]
    sabotage = Sabotage("garbled", "health", fields[:2], 0.6)
    study = linkcount.write_lists(tmp_path, records=4000, fields=fields, sabotage=sabotage, file_format="csv")
    linkcount.run(study, tmp_path / "run", prefect=False, workers=1)
    found, true = trials(tmp_path / "run", tmp_path / "truth.csv", 20)
    assert true[1] > 0.3
    assert found[1, :, 0].mean() > 0.8 * true[1]
    for rate, (_, lower, upper) in zip(true, found.transpose(0, 2, 1), strict=True):
        assert np.mean((lower <= rate) & (rate <= upper)) >= 0.85
