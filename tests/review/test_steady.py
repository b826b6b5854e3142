"""With a previous run, doubtful people stay as they were. The draws show what else they might be."""

import json
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest

import linkcount
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.results.evaluate.scores import score


def groups(run):
    members = defaultdict(set)
    for source, record_id, entity in linkcount.Result(run).entities().itertuples(index=False):
        members[entity].add((source, record_id))
    return set(map(frozenset, members.values()))


@pytest.mark.slow
def test_a_refit_flips_no_one_unless_a_decision_or_a_change_does(tmp_path):
    study = linkcount.write_lists(tmp_path, "noisy", records=3000, file_format="csv")

    def run(name, **options):
        return linkcount.run(study, tmp_path / name, prefect=False, workers=1, **options)

    run("first")
    first = groups(tmp_path / "first")
    run("afresh", seed=1)
    assert len(first - groups(tmp_path / "afresh")) > 10

    pair = next(pair for pair in linkcount.Review(tmp_path / "first").pairs() if pair.is_together)
    linkcount.Review(tmp_path / "first").decide(pair.a, pair.b, "different")
    with open(tmp_path / "tax.csv", "a", encoding="utf-8") as file:
        file.write("new,Oru,Venlet,M,1931-02-03,Ardent\n")
    summary = run("steady", seed=1, previous=tmp_path / "first")
    changed = first - groups(tmp_path / "steady")
    assert any({pair.a, pair.b} <= group for group in changed)
    assert len(changed) <= 4
    scores = linkcount.evaluate(tmp_path / "steady", tmp_path / "truth.csv")
    assert summary["linkage"]["linked_pairs"] == scores["pairs_linked"]
    for rate in ("false_match_rate", "missed_match_rate"):
        assert summary["linkage"][rate] == pytest.approx(scores[rate], rel=0.5)


def test_the_exported_draws_give_the_stated_false_match_rate(town, out):
    (path,) = linkcount.export(out, draws=16, file_format="parquet")
    rows = pq.read_table(path).to_pylist()
    entity = town.entities(out)
    published = np.unique([entity[f"{row['source']} {row['record_id']}"] for row in rows], return_inverse=True)[1]
    drawn = np.array([[row[f"draw_{number}"] for row in rows] for number in range(1, 17)])
    false = np.mean([score(published, draw)["false_match_rate"] for draw in drawn])
    stages = linkcount.Result(out).summary["stages"]
    stated = json.loads((out / stages["resolve"] / "summary.json").read_text())["linkage"]["false_match_rate"]
    assert 0 < false == pytest.approx(stated)
    with pytest.raises(InputError, match="from 1 to 16"):
        linkcount.export(out, draws=17, overwrite=True)
