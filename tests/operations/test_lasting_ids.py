import numpy as np
import pyarrow.parquet as pq
import pytest

from linkcount.api.run import run
from linkcount.pipeline.simulation.lists import write_lists


def members(entities):
    groups = {}
    for row in entities.to_pylist():
        groups.setdefault(row["entity_id"], set()).add((row["source"], row["record_id"]))
    return {frozenset(records): entity for entity, records in groups.items()}


@pytest.mark.slow
def test_ids_last_when_two_percent_more_records_arrive(tmp_path, tools):
    study = write_lists(tmp_path / "lists", records=20_000, seed=23)
    whole = {path: pq.read_table(path) for path in study.parent.glob("*.parquet") if path.stem != "truth"}
    random = np.random.default_rng(0)
    for path, table in whole.items():
        pq.write_table(table.filter(random.random(len(table)) > 0.02), path)
    run(study, tmp_path / "monday", prefect=False)
    for path, table in whole.items():
        pq.write_table(table.take(random.permutation(len(table))), path)
    summary = run(study, tmp_path / "tuesday", previous=tmp_path / "monday", prefect=False)

    old, new = (members(tools.entities(tmp_path / day)) for day in ("monday", "tuesday"))
    unchanged = old.keys() & new.keys()
    assert len(unchanged) > 0.9 * len(old)
    assert all(old[records] == new[records] for records in unchanged)
    retired = set(old.values()) - set(new.values())
    assert len(retired) == summary["changes"]["retired"] < 0.005 * len(old)
    assert retired <= set(pq.read_table(tmp_path / "tuesday/changes.parquet")["previous_entity_id"].to_pylist())
    assert not any("previous run" in warning for warning in summary["warnings"])
