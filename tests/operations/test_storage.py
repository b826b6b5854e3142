"""Folders, locks and the series of runs behave alike on a disk and on S3."""

import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pyarrow as pa
import pytest

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import BusyError, LinkcountError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders import lock
from linkcount.pipeline.folders.series import Series


def test_files_come_back_as_written(folder):
    table = pa.table({"a": [1, 2], "b": pa.array(["x", None]).dictionary_encode(), "c": [0.5, 1.5]})
    folder.write_table("deep/table.arrow", table)
    folder.write_arrays("arrays.npz", {"n": np.arange(3)})
    (folder / "copy").copy_from(folder, "deep/table.arrow", "table.arrow")
    assert folder.read_table("copy/table.arrow", ["c", "b"]) == table.select(["c", "b"])
    assert folder.read_arrays("arrays.npz")["n"].tolist() == [0, 1, 2]
    assert folder.names() == ["arrays.npz", "copy", "deep"]
    folder.remove("deep")
    assert list(folder.sizes()) == ["arrays.npz", "copy/table.arrow"]
    assert folder.names() == ["arrays.npz", "copy"]


@pytest.mark.parametrize("size", [10, 60 * 2**20], ids=["one request", "several"])
def test_an_interrupted_write_leaves_the_earlier_file(folder, size):
    def write_and_fail():
        with folder.create("file") as file:
            file.write(bytes(size))
            raise KeyboardInterrupt

    folder.write_text("file", "earlier")
    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert folder.sizes() == {"file": len("earlier")}


def test_only_the_owner_can_read(tmp_path):
    Folder.at(tmp_path / "run").write_text("stage/file", "")
    modes = [stat.S_IMODE(os.stat(tmp_path / path).st_mode) for path in ("run", "run/stage", "run/stage/file")]
    assert modes == [0o700, 0o700, 0o600]


def test_a_lock_has_one_holder_at_a_time(folder, monkeypatch):
    monkeypatch.setattr(lock, "SECONDS_TO_WAIT", 0)
    for _ in range(2):
        with lock.locked(folder, ".lock", "busy") as held:
            with pytest.raises(BusyError, match="busy"), lock.locked(folder, ".lock", "busy"):
                pass
            held.confirm()


@pytest.mark.slow
def test_a_silent_lease_is_taken_over_and_its_holder_finds_out(s3, monkeypatch):
    folder = Folder("s3://linkcount/lease")
    with lock.locked(folder, ".lock", "busy") as first:
        monkeypatch.setattr(lock, "SECONDS_OF_SILENCE", 0)
        with lock.locked(folder, ".lock", "busy") as second:
            second.confirm()
            with pytest.raises(LinkcountError, match="took over"):
                first.confirm()


@pytest.mark.slow
def test_of_many_who_race_for_a_lease_one_gets_it(s3):
    start, tried = Barrier(6), Barrier(6)

    def race(_):
        start.wait()
        try:
            with lock.locked(Folder("s3://linkcount/race"), ".lock", "busy"):
                tried.wait(30)
                return "won"
        except BusyError:
            tried.wait(30)
            return "lost"

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(race, range(6))) == ["lost"] * 5 + ["won"]


def test_pruning_keeps_the_newest_good_runs_and_the_users_files(folder):
    series = Series(folder)
    runs = [folder / f"2026-01-0{day}T020000Z" for day in range(1, 7)]
    for run, good in zip(runs, [True, False, True, False, True, False], strict=True):
        run.write_text("summary.json" if good else "stages/.lock", '{"format": 1, "files": [], "stages": {}}')
    folder.write_text("notes/mine.txt", "")
    assert series.latest() is None
    series.point_to(runs[4])
    assert series.latest() == runs[4]
    assert series.failed_since_latest() == [runs[5]]
    assert series.prune(2) == [runs[0].name, runs[1].name]
    assert {"notes", *(run.name for run in runs[2:])} <= set(folder.names())
    assert series.new_run().name.startswith(time.strftime("%Y", time.gmtime()))


def test_a_shuffle_keeps_the_order_of_its_senders(folder):
    for sender in range(23):
        table = pa.table({"sender": [sender] * 3, "row": [0, 1, 2], "other": ["a", "b", "c"]})
        shuffle.send(folder, sender, table.schema, shuffle.split(table, np.array([1, -1, 1]), 2))
    assert len(shuffle.receive(folder, 23, 0)) == 0
    rows = shuffle.receive(folder, 23, 1, ["sender", "row"]).to_pylist()
    assert rows == [{"sender": sender, "row": row} for sender in range(23) for row in (0, 2)]
