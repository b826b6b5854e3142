"""A run replaces and deletes only what a run wrote and no one has changed, on a disk and in a store."""

import os
import shutil

import pyarrow.csv
import pytest

from linkcount.api.demo import demo
from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.claim import claimed, delete_run
from linkcount.pipeline.folders.run_folder import OUTPUTS
from linkcount.pipeline.folders.series import Series
from linkcount.pipeline.folders.written import MANIFEST, Written
from linkcount.pipeline.results.evaluate.scores import evaluate
from linkcount.pipeline.runner.stages import STAGES
from linkcount.pipeline.simulation.lists import write_lists


@pytest.fixture
def out(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "out")


def append(path, text="# mine\n"):
    with open(path, "a") as file:
        file.write(text)
    return path.read_bytes()


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_file_put_in_a_folder_that_a_refused_run_left_is_not_replaced(study, tmp_path, name):
    with claimed(Folder.at(tmp_path), None):
        pass
    mine = append(tmp_path / name)
    with pytest.raises(InputError, match=f"holds a {name} that no run wrote"):
        run(study, tmp_path, prefect=False)
    assert (tmp_path / name).read_bytes() == mine


@pytest.mark.parametrize("mine", ["stages/tmp/mine.txt", "study.toml", "summary.json"])
def test_the_users_own_folder_is_left_as_it_was(study, tmp_path, mine):
    Folder.at(tmp_path).write_text(mine, '{"stages": {}}')
    with pytest.raises(InputError, match="that no run wrote"):
        run(study, tmp_path, prefect=False)
    assert files(tmp_path) == {mine}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_changed_output_is_not_replaced(study, out, name):
    mine = append(out / name, " ")
    with pytest.raises(InputError, match=f"{name} has been changed"):
        run(study, out, prefect=False)
    assert (out / name).read_bytes() == mine


def test_an_output_that_is_changed_during_the_run_is_not_replaced(study, out, monkeypatch):
    monkeypatch.setattr("linkcount.pipeline.runner.stages.say", lambda _: append(out / "table.csv"))
    with pytest.raises(InputError, match="has been changed"):
        run(study, out, prefect=False)
    assert (out / "table.csv").read_text().endswith("# mine\n")
    assert (out / "summary.json").exists()


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.slow
def test_the_folders_own_study_keeps_its_comments(out, has_manifest):
    if not has_manifest:
        (out / MANIFEST).unlink()
    mine = append(out / "study.toml")
    for _ in range(2):
        run(out / "study.toml", out, prefect=False)
        assert (out / "study.toml").read_bytes() == mine


@pytest.mark.slow
def test_files_among_the_stages_stay(study, out):
    [report] = out.glob("stages/report-*")
    mine = [out / "stages/my-notes.txt", report / "notes.txt"]
    for path in mine:
        append(path)
    (report / "publish/report.html").unlink()  # so that the stage is done again
    for _ in range(2):
        run(study, out, prefect=False)
    assert all(path.exists() for path in mine)


@pytest.mark.slow
def test_without_a_manifest_the_stages_tell_a_changed_output_and_the_rest_is_set_aside(study, out):
    (out / MANIFEST).unlink()
    mine = append(out / "study.toml")
    append(out / "table.csv")
    with pytest.raises(InputError, match=r"table\.csv has been changed"):
        run(study, out, prefect=False)
    (out / "table.csv").unlink()
    for _ in range(2):
        assert run(study, out, prefect=False)["reused"] == list(STAGES)
    [aside] = out.glob("replaced-*")
    assert files(aside) == {"study.toml", "summary.json"}
    assert (aside / "study.toml").read_bytes() == mine


def test_a_frame_does_not_replace_the_users_folder(study, tmp_path):
    Folder.at(tmp_path).write_text("inputs/list-tax/mine.csv", "")
    with pytest.raises(InputError, match="inputs/list-tax that no run wrote"):
        run({"tax": pyarrow.csv.read_csv(study.with_name("tax.csv"))}, tmp_path, prefect=False)
    assert (tmp_path / "inputs/list-tax/mine.csv").exists()


def test_the_demo_does_not_replace_an_edited_example(tmp_path, monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("linkcount.api.demo.run", stop)
    for seed in range(2):
        with pytest.raises(KeyboardInterrupt):
            demo(tmp_path, records=100, seed=seed)
    (tmp_path / "example/.lists.checksums").unlink()
    with pytest.raises(KeyboardInterrupt):
        demo(tmp_path, records=100)
    assert list(tmp_path.glob("example/replaced-*/study.toml"))
    append(tmp_path / "example/study.toml")
    with pytest.raises(InputError, match=r"study\.toml has been changed"):
        demo(tmp_path, records=100)


def test_other_commands_replace_only_their_own_files(study, undisturbed, tmp_path):
    commands = {
        "study.toml": lambda: write_lists(tmp_path, records=100),
        "tails.csv": lambda: evaluate(undisturbed, study.with_name("truth.csv"), tails=tmp_path),
    }
    for name, command in commands.items():
        append(tmp_path / name)
        with pytest.raises(InputError, match=f"holds a {name}"):
            command()
        (tmp_path / name).unlink()
        command()
        command()


@pytest.mark.parametrize("has_manifest", [True, False])
def test_deleting_a_run_leaves_the_users_files(out, tmp_path, has_manifest):
    if not has_manifest:
        (out / MANIFEST).unlink()
    untouched = shutil.copytree(out, tmp_path / "untouched")
    assert delete_run(Folder.at(untouched))
    assert not untouched.exists()

    mine = {"decisions.csv", "sheet.xlsx", "stages/notes.txt", "table.csv", "study.toml"}
    for name in mine:
        append(out / name)
    assert delete_run(Folder.at(out))
    assert files(out) - {MANIFEST} == mine
    assert not delete_run(Folder.at(out))


def test_a_manifest_names_nothing_outside_its_folder(out, tmp_path):
    append(tmp_path / "mine.txt")
    os.utime(tmp_path / "mine.txt", (0, 0))
    Written(Folder.at(out), {"../mine.txt": None}).save()
    delete_run(Folder.at(out))
    assert (tmp_path / "mine.txt").exists()


def test_a_schedule_leaves_the_users_own_latest(tmp_path):
    series = Series(Folder.at(tmp_path))
    mine = append(tmp_path / "latest")
    (night := series.new_run()).make()
    series.point_to(night)
    assert (tmp_path / "latest").read_bytes() == mine
    (tmp_path / "latest.json").write_text('{"notes": 1}')
    with pytest.raises(InputError, match="no schedule wrote"):
        series.turn()


@pytest.mark.slow
def test_a_run_in_a_store_is_repeated_but_never_over_a_changed_file(s3, study, undisturbed):
    out = Folder("s3://linkcount/run[1]")
    run(study, out.url, previous=undisturbed, prefect=False)
    assert run(study, out.url, previous=undisturbed, prefect=False)["reused"] == list(STAGES)
    out.write_text("table.csv", "mine")
    with pytest.raises(InputError, match="has been changed"):
        run(study, out.url, prefect=False)
    assert delete_run(out)
    assert set(out.sizes()) == {"table.csv", MANIFEST}


def test_a_manifest_knows_its_files_and_folders(folder):
    with Written(folder).replacing(["table.csv", "parts"]):
        for name in ("table.csv", "parts/0", "parts/1"):
            folder.write_text(name, "ours")
    folder.write_text("parts/.DS_Store", "")
    Written.read(folder).refuse_others(["table.csv", "parts", "absent"])
    for name, changed in (("table.csv", "table.csv"), ("parts", "parts/2")):
        folder.write_text(changed, "mine")
        with pytest.raises(InputError, match="has been changed"):
            Written.read(folder).refuse_others([name])


def test_a_file_that_may_have_changed_is_set_aside(folder):
    folder.write_text("parts/0", "perhaps mine")
    with Written(folder, {"parts": None}).replacing(["parts"]):
        folder.write_text("parts", "ours")
    [aside] = [name for name in folder.names() if name.startswith("replaced-")]
    assert folder.sizes().items() >= {f"{aside}/parts/0": 12, "parts": 4}.items()


@pytest.mark.parametrize("name", ["run[1]", "run?", "run*"])
def test_a_path_is_never_a_pattern(folder, name):
    for run_name in (name, "run1"):
        folder.write_text(f"{run_name}/summary.json", "")
        folder.write_text(f"{run_name}/stages/file", "")
    (folder / name).remove("summary.json")
    assert list((folder / name).sizes()) == ["stages/file"]
    folder.remove(name)
    assert list(folder.sizes()) == ["run1/stages/file", "run1/summary.json"]
