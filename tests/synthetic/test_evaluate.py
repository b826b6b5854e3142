import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.optimize import linear_sum_assignment
from typer.testing import CliRunner

from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.results.evaluate.scores import evaluate, score

HEADER = "source,rec_id,entity\n"


@pytest.fixture
def run(tmp_path):
    entities = {
        "source": list("aaabbb"),
        "record_id": ["01", "2", "3", "01", "2", "NA"],
        "entity_id": [7, 7, 8, 7, 9, 5],
    }
    pq.write_table(pa.table(entities), tmp_path / "entities.parquet")
    linkage = {"false_match_rate": 0.25, "missed_match_rate": 0.125}
    summary = {"stages": {}, "records": {"a": 3, "b": 3}, "linkage": linkage, "population": None}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    return tmp_path


def truth(run, rows):
    (run / "truth.csv").write_text(HEADER + rows)
    return run / "truth.csv"


def test_known_scores_beside_the_estimates(run):
    path = truth(run, "a,01,x\na,2,y\na,3,z\nb,01,x\nb,2,z\nb,NA,w\n")
    (run / "population.json").write_text('{"population": 11}')
    scores = json.loads(CliRunner().invoke(app, ["evaluate", str(run), str(path), "--json"]).stdout)
    expected = {"f1": 2 / 5, "false_match_rate": 2 / 3, "missed_match_rate": 1 / 2, "accuracy": 4 / 6}
    expected |= {"entities": 4, "entities_true": 4, "false_match_rate_estimated": 0.25, "population_true": 11}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert "66.67%      25.00%" in CliRunner().invoke(app, ["evaluate", str(run), str(path)]).stdout


def test_omitted_and_blank_labels_are_not_scored(run):
    path = truth(run, "a,01,x\na,2,\nb,01,x\nb,01,x\nb,2,\n")
    assert (evaluate(run, path)["records_labelled"], evaluate(run, path)["f1"]) == (2, 1)
    assert "the 2 labelled records" in CliRunner().invoke(app, ["evaluate", str(run), str(path)]).stdout


def test_a_table_with_no_true_pair_gives_no_rate(run):
    scores = evaluate(run, pa.table({"source": ["a", "b"], "rec_id": [3, 2], "entity": [1, 2]}))
    assert (scores["f1"], scores["missed_match_rate"], scores["accuracy"]) == (None, None, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,secret,x\n", "not in the run"), ("a,2,secret\na,2,y\n", "more than one entity"), ("a,2,\n", "no record")],
)
def test_bad_truth_is_refused_without_its_values(run, rows, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        evaluate(run, truth(run, rows))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(("records", "spread"), [(5, 1), (60, 30), (3000, 0.25), (3000, 0.6), (3000, 200)])
def test_accuracy_is_that_of_the_best_pairing(records, spread):
    rng = np.random.default_rng(records)
    true = rng.integers(records // 2, size=records)
    found = np.abs(np.rint(rng.normal(true, spread))).astype(int)
    table = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(table, (found, true), 1)
    assert score(found, true)["accuracy"] == table[linear_sum_assignment(table, maximize=True)].sum() / records


def test_labelled_pairs(run):
    path = run / "pairs.csv"
    header = "source_a,record_id_a,source_b,record_id_b,decision\n"
    matches = "a,01,b,01,same\nb,01,a,id:01,yes\na,3,b,2,same\na,2,b,01,same\n"
    path.write_text(header + matches + "a,01,a,2,different\na,3,b,NA,no\na,2,b,2,unsure\n")
    expected = {"pairs_labelled": 5, "false_match_rate": 1 / 3, "missed_match_rate": 1 / 3, "f1": 2 / 3}
    assert {key: evaluate(run, path)[key] for key in expected} == pytest.approx(expected)
    assert "Of 5 labelled pairs, 3 are one" in CliRunner().invoke(app, ["evaluate", str(run), str(path)]).stdout
    path.write_text(header + matches)
    assert evaluate(run, path)["false_match_rate"] is None
    path.write_text(header + matches + "a,9,b,2,same\n")
    with pytest.raises(InputError, match="not in the run: row 6 "):
        evaluate(run, path)
