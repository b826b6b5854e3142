"""Components out of core, against an obvious version that holds everything."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.components import CUTS
from linkcount.pipeline.entities.partition import partition_links
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.records.prepared import Part
from tests.linkage.rig import Run, generated


def obvious(uid, a, b, odds, largest):
    """Each record's component, named by its least uid."""
    name, is_open = uid.copy(), np.ones(len(uid), bool)
    for cut in CUTS:
        used = is_open[a] & is_open[b] & (odds >= cut)
        _, component = connected_components(coo_array((np.ones(used.sum()), (a[used], b[used])), (len(uid),) * 2))
        least = np.full(len(uid), uid.max())
        np.minimum.at(least, component, uid)
        name[is_open] = least[component][is_open]
        is_open &= np.bincount(component)[component] > largest
    return name


def prepared(folder, uid, a, b, odds, parts, files, **cluster):
    """The work and the parts, as the resolve stage has them once the links are weighed."""
    folder, listed = Folder.at(folder), []
    for number, some in enumerate(np.array_split(uid, parts)):
        folder.write_table(f"{number}.arrow", pa.table({"uid": some}))
        listed.append(Part(source="a", file=f"{number}.arrow", rows=len(some), size=0))
    for number, rows in enumerate(np.array_split(np.arange(len(a)), files)):
        folder.write_table(f"weighed/{number}.arrow", pa.table({"a": a[rows], "b": b[rows], "odds": odds[rows]}))
    return Work(None, folder, folder, {"prepare": folder}, **cluster), listed


def outcome(work, parts, partitioned):
    """Each record's component and bucket, and the links of each bucket."""
    name, bucket, _ = zip(*map(partitioned.partitioner.of_part, range(len(parts))), strict=True)
    links = [
        shuffle.receive(work.scratch / "links", partitioned.senders, number)
        for number in range(partitioned.partitioner.buckets)
    ]
    return np.concatenate(name), np.concatenate(bucket), links


def run_twice(task, items, label):
    """A task runs again when its worker dies before it has reported."""
    return [[task(item), task(item)][1] for item in items]


def graph(shape, records, random):
    everyone = np.arange(records)
    if shape == "none":
        return everyone[:0], everyone[:0]
    if shape in ("sorted path", "path"):
        path = everyone if shape == "sorted path" else random.permutation(records)
        return path[:-1], path[1:]
    if shape == "star":
        return everyone[:-1], np.full(records - 1, records - 1)
    ends = random.integers(0, records, (2, {"sparse": records // 3, "dense": 3 * records}[shape]))
    return ends[:, ends[0] != ends[1]]


@pytest.mark.parametrize("shape", ["none", "sparse", "dense", "path", "sorted path", "star"])
@pytest.mark.parametrize(("parts", "task_bytes", "largest"), [(3, 2**30, 25), (7, 8000, 25), (14, 4000, 1000)])
def test_components_and_their_links_under_any_partitioning(tmp_path, monkeypatch, shape, parts, task_bytes, largest):
    monkeypatch.setattr("linkcount.pipeline.entities.partition._SAMPLE", 100)
    monkeypatch.setattr("linkcount.pipeline.entities.ranges._BYTES_PER_ROW", 20)
    monkeypatch.setattr("linkcount.pipeline.core.shuffle.count_buckets", lambda *_: 3)
    random = np.random.default_rng(parts)
    uid, (a, b) = random.integers(0, 2**64, 560, np.uint64), graph(shape, 560, random)
    odds = random.choice([-5.0, -3, -1, 1, 3, 7], len(a))
    odds[::200] = -FORCED  # a reviewer's "different" joins nothing, but stays if others join its records
    work, listed = prepared(tmp_path, uid, a, b, odds, parts, 4, task_bytes=task_bytes, map=run_twice)
    partitioned = partition_links(work, listed, 0, largest)
    assert len(partitioned.partitioner.components.ranges) == (1 if task_bytes == 2**30 else parts)
    name, bucket, links = outcome(work, listed, partitioned)
    assert name.tolist() == obvious(uid, a, b, odds, largest).tolist()
    assert len(set(zip(name, bucket, strict=True))) == len(set(name))
    inside = name[a] == name[b]
    expected = zip(bucket[a[inside]], np.maximum(a, b)[inside], np.minimum(a, b)[inside], odds[inside], strict=True)
    found = [(number, *row.values()) for number, table in enumerate(links) for row in table.to_pylist()]
    assert sorted(found) == sorted(expected)
    assert partitioned.cut == np.count_nonzero(odds[~inside] > 0)
    assert partitioned.cut_matches == pytest.approx((1 + np.tanh(odds[~inside] / 2)).sum() / 2)


def test_an_oversize_chain_is_cut_at_its_weakest_links_in_any_order(tmp_path):
    uid, a = np.arange(1, 2101, dtype=np.uint64), np.arange(2099)
    odds = np.where(a % 50 == 49, -3.0, 1.0)
    a, odds = a[a != 1999], odds[a != 1999]  # a chain of 2,000, and one of 100 that fits as it is
    expected = np.minimum((uid - 1) // 50 * 50 + 1, 2001)
    for seed in range(3):
        random = np.random.default_rng(seed)
        place, order = random.permutation(len(uid)), random.permutation(len(a))
        links = place[a[order]], place[a[order] + 1], odds[order]
        work, parts = prepared(tmp_path / str(seed), uid[np.argsort(place)], *links, 1 + 2 * seed, 3, task_bytes=50_000)
        partitioned = partition_links(work, parts, 0, largest=100)
        assert (partitioned.oversize, partitioned.cut, partitioned.cut_matches) == pytest.approx(
            (2000, 0, 39 / (1 + np.exp(3)))
        )
        assert outcome(work, parts, partitioned)[0][place].tolist() == expected.tolist()


def test_memory_follows_the_task_and_neither_the_records_nor_the_links(tmp_path):
    peaks = []
    for records, degree in ((40_000, 1), (40_000, 1), (120_000, 3)):  # the first loads the kernels
        random = np.random.default_rng(0)
        a, b = random.integers(0, records, (2, degree * records))  # one giant component
        uid, files = random.integers(0, 2**64, records, np.uint64), len(a) // 4000
        folder, parts = tmp_path / str(len(peaks)), records // 20_000
        work, listed = prepared(folder, uid, a, b, np.ones(len(a)), parts, files, task_bytes=2 * 10**6)
        tracemalloc.start()
        partition_links(work, listed, 0, largest=records)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < min(1.5 * peaks[1], work.task_bytes)


def test_ranges_change_no_entity_and_no_rate(tmp_path, monkeypatch):
    study, _ = generated(tmp_path, records=3000, seed=2)
    monkeypatch.setattr("linkcount.pipeline.entities.partition._SAMPLE", 1000)
    whole = Run(study, tmp_path / "whole").until("resolve")
    monkeypatch.setattr("linkcount.pipeline.entities.ranges._MOST_RECORDS", 1)
    monkeypatch.setattr("linkcount.pipeline.core.shuffle._NOT_WORTH_SPLITTING", 0)
    cut = Run(study, tmp_path / "cut", {"workers": 3}).until("resolve")
    assert cut.entities() == whole.entities()
    for rate in ("false_match_rate", "missed_match_rate"):
        assert cut.summary["linkage"][rate] == pytest.approx(whole.summary["linkage"][rate])
