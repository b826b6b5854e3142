"""Reuse, resume and publishing, on the real stages."""

import os
import shutil
from importlib import import_module

import pytest

from linkcount.api.run import run
from linkcount.pipeline.core.errors import BusyError, InputError, LinkcountError, PassingFault
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.claim import claimed
from linkcount.pipeline.folders.run_folder import OUTPUTS, stage_folders
from linkcount.pipeline.runner.cluster import Cluster
from linkcount.pipeline.runner.stages import STAGES

ALL = list(STAGES)


def before(stage):
    return ALL[: ALL.index(stage)]


def outputs(folder):
    files = [file for name in OUTPUTS for file in sorted((folder / name).glob("*")) or [folder / name]]
    return {file: file.read_bytes() for file in files}


def fail_in(monkeypatch, stage, action):
    monkeypatch.setattr(import_module(STAGES[stage]), "run", action)


@pytest.fixture
def out(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "out")


def test_a_run_writes_every_output_for_its_owner_alone(undisturbed, tools):
    summary = tools.summary(undisturbed)
    assert len(tools.entities(undisturbed)) == sum(summary["records"].values())
    assert len(tools.entities(undisturbed)["entity_id"].unique()) == summary["entities"]
    assert (summary["format"], summary["reused"], list(summary["seconds"])) == (1, [], ALL)
    assert all(outputs(undisturbed).values())
    assert [path for path in [undisturbed, *undisturbed.rglob("*")] if path.stat().st_mode & 0o077] == []
    assert tools.temporary_files(undisturbed) == []


def test_an_unchanged_study_reuses_everything_under_any_cluster(study, out, tools):
    earlier = tools.summary(out)
    (out / "table.csv").unlink()
    summary = run(study, out, workers=1, memory="1GB", prefect=False)
    assert summary["reused"] == ALL
    assert summary | {"reused": [], "seconds": earlier["seconds"]} == earlier
    assert "count" in (out / "table.csv").read_text()


@pytest.mark.slow
def test_a_new_seed_or_model_redoes_only_what_depends_on_it(study, out, tmp_path):
    changed = shutil.copy(study, study.with_name("with-model.toml"))
    changed.write_text(study.read_text() + '\n[population]\nmodel = "Mt"\n')
    assert run(changed, out, prefect=False)["reused"] == before("estimate")
    assert run(changed, out, seed=1, prefect=False)["reused"] == ["prepare"]
    assert len(list((out / "stages").glob("*-*"))) == len(ALL)


@pytest.mark.slow
def test_a_damaged_stage_is_redone(study, out, undisturbed, tools):
    damaged = next(path for path in (out / "stages").glob("resolve-*/**/*.parquet") if path.is_file())
    damaged.unlink()  # or its published link would be damaged too
    damaged.touch()
    assert run(study, out, prefect=False)["reused"] == before("resolve")
    assert tools.entities(out) == tools.entities(undisturbed)


@pytest.mark.slow
def test_the_published_study_repeats_the_run_with_other_workers(undisturbed, tmp_path, tools):
    summary = run(undisturbed / "study.toml", tmp_path, workers=3, memory="1200MB", prefect=False)
    assert tools.entities(tmp_path) == tools.entities(undisturbed)
    assert summary["population"]["estimate"] == pytest.approx(tools.summary(undisturbed)["population"]["estimate"])


@pytest.mark.slow
def test_every_task_can_run_twice_and_in_any_order(study, undisturbed, tmp_path, monkeypatch, tools):
    def map_twice(cluster, task, items, label):
        items = list(items)
        for item in reversed(items):
            task(item)
        return [task(item) for item in items]

    monkeypatch.setattr(Cluster, "map", map_twice)
    summary = run(study, tmp_path, prefect=False)
    assert tools.entities(tmp_path) == tools.entities(undisturbed)
    assert summary["linkage"] == tools.summary(undisturbed)["linkage"]


def fill_the_disk(_):
    with open("/dev/full", "wb", buffering=0) as file:
        file.write(b"record")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.slow
def test_a_full_disk_is_a_clear_error_that_loses_nothing(study, out, monkeypatch, tools):
    def write_until_full(work):
        work.scratch.write_text("shuffle", "personal data")
        work.map(fill_the_disk, range(3), "write")

    earlier = outputs(out)
    with monkeypatch.context() as patch:
        fail_in(patch, "resolve", write_until_full)
        with pytest.raises(LinkcountError, match="disk is full"):
            run(study, out, seed=1, prefect=False)
    assert outputs(out) == earlier
    assert list(stage_folders(Folder.at(out))) == ALL
    assert tools.temporary_files(out) == []
    assert run(study, out, seed=1, prefect=False)["reused"] == before("resolve")


@pytest.mark.slow
def test_a_crash_while_outputs_are_replaced_is_completed_by_the_next_run(study, out, undisturbed, monkeypatch, tools):
    def rename_until_the_table(source, target, rename=os.rename):
        if target.endswith("table.csv"):
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", rename_until_the_table)
        with pytest.raises(KeyboardInterrupt):
            run(study, out, prefect=False)
    assert not (out / "summary.json").exists()
    assert run(study, out, previous=out, prefect=False)["changes"]["retired"] == 0
    assert tools.entities(out) == tools.entities(undisturbed)


def test_a_list_that_changes_while_it_is_read_is_not_kept(own_study, tmp_path, monkeypatch):
    prepare = import_module(STAGES["prepare"]).run

    def read_during_a_delivery(work):
        prepare(work)
        with open(next(iter(work.study.lists.values())).path, "a") as file:
            file.write("\n")

    fail_in(monkeypatch, "prepare", read_during_a_delivery)
    with pytest.raises(PassingFault, match="changed while"):
        run(own_study, tmp_path / "out", prefect=False)
    assert list((tmp_path / "out/stages").glob("prepare-*")) == []


def test_a_refusal_keeps_only_the_file_that_it_names(study, out, monkeypatch):
    def refuse(work):
        work.folder.write_text("rows.arrow", "")
        work.folder.write_text("keys.csv", "")
        raise InputError(f"See {work.folder.url}/keys.csv.")

    fail_in(monkeypatch, "pilot", refuse)
    with pytest.raises(InputError):
        run(study, out, seed=1, prefect=False)
    [kept] = out.glob("stages/pilot-*/keys.csv")
    assert list(kept.parent.iterdir()) == [kept]


def test_two_runs_cannot_write_one_folder(study, out):
    with claimed(Folder.at(out), None), pytest.raises(BusyError, match="Another run is writing"):
        run(study, out, prefect=False)


@pytest.mark.slow
def test_a_run_whose_stages_were_removed_can_be_followed_and_run_again(study, out, undisturbed, tools):
    shutil.rmtree(out / "stages")
    assert run(study, out, previous=out, prefect=False)["reused"] == []
    assert tools.entities(out) == tools.entities(undisturbed)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"memory": "plenty"}, "not a size"),
        ({"memory": "4"}, "too little"),
        ({"memory": "1GB", "workers": 64}, "enough for 5 workers"),
        ({"workers": 0}, "1 or more"),
        ({"seed": -1}, "--seed"),
        ({"previous": "nowhere"}, "not a finished run"),
        ({"scheduler": "nonsense://127.0.0.1:1"}, "tcp://HOST:PORT"),
    ],
)
def test_bad_options_name_the_remedy(study, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        run(study, tmp_path, prefect=False, **options)
