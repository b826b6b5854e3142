from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.register.inherit import BYTES_PER_RECORD, inherit_ids


def write_entities(folder, entities, parts):
    """`entities` maps a record to its entity. Upper and lower case are the same record id in two lists."""
    (folder / "entities.parquet").mkdir(parents=True)
    ids = sorted(set(entities.values()))
    for part in range(parts):
        records = [record for record, entity in entities.items() if entity in ids[part::parts]]
        columns = {
            "source": ["upper" if record.isupper() else "lower" for record in records],
            "record_id": [record.lower() for record in records],
            "entity_id": [entities[record] for record in records],
        }
        table = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
        pq.write_table(table, folder / f"entities.parquet/part-{part}.parquet", row_group_size=2)


def inherit(folder, old, new, parts=1, rows_per_task=1000):
    write_entities(folder / "old", old, parts)
    write_entities(folder / "new", new, parts)
    root = Folder.at(folder)
    work = Work(None, root / "stage", root / "scratch", {}, task_bytes=rows_per_task * BYTES_PER_RECORD)
    counts = inherit_ids(work, root / "old", root / "new", generation=2)
    rows = pq.read_table(folder / "stage/publish/entities.parquet").to_pylist()
    ids = {row["record_id"].upper() if row["source"] == "upper" else row["record_id"]: row["entity_id"] for row in rows}
    changes = {tuple(row.values()) for row in pq.read_table(folder / "stage/publish/changes.parquet").to_pylist()}
    return ids, changes, counts


def entities(**groups):
    return {record: entity for entity, records in groups.items() for record in records}


def test_each_kind_of_change(tmp_path):
    old = entities(same="aA", grows="b", big="cd", small="e", splits="fgh", vanishes="i", shrinks="jk")
    new = entities(n1="aA", n2="bB", n3="cde", splits="f", n5="gh", n6="j", n7="z")
    ids, changes, counts = inherit(tmp_path, old, new)
    assert ids == entities(same="aA", grows="bB", big="cde", splits="gh", shrinks="j") | {"f": "splits-2", "z": "n7-2"}
    assert changes == {
        ("merge", "big", "big", 2),
        ("merge", "small", "big", 1),
        ("split", "splits", "splits", 2),
        ("split", "splits", "splits-2", 1),
        ("removed", "vanishes", None, 1),
    }
    assert counts == {
        "kept": 5,
        "new": 2,
        "retired": 2,
        "merges": 1,
        "splits": 1,
        "records_added": 2,
        "records_removed": 2,
    }


def test_a_record_that_moves_costs_no_id(tmp_path):
    ids, _, counts = inherit(tmp_path, entities(x="ab", y="c"), entities(n1="bc", n2="a"))
    assert ids == entities(x="a", y="bc")
    assert counts["retired"] == 0


def groups(assignment):
    members = defaultdict(set)
    for record, entity in assignment.items():
        members[entity].add(record)
    return members


assignments = st.dictionaries(st.sampled_from("abcdefgABC"), st.sampled_from("uvwxyz"), min_size=1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(old=assignments, new=assignments)
def test_ids_last_under_any_change_and_any_partitioning(tmp_path_factory, old, new):
    ids, changes, counts = inherit(tmp_path_factory.mktemp("whole"), old, new)
    assert inherit(tmp_path_factory.mktemp("cut"), old, new, parts=3, rows_per_task=3) == (ids, changes, counts)
    before, after = groups(old), groups(ids)
    assert Counter(map(frozenset, after.values())) == Counter(map(frozenset, groups(new).values()))
    for entity, records in after.items():
        if entity in before:
            assert records & before[entity]
        for earlier, earlier_records in before.items():
            if records & old.keys() == earlier_records:  # unchanged, or only joined by newcomers
                assert entity == earlier
    assert counts["retired"] == len(before.keys() - after.keys())
    assert counts["new"] == len(after.keys() - before.keys())
