"""Whatever a user can cause or mend is named, and what they wrote stays text."""

import csv
import errno
import os
import shutil
import socket
import subprocess
import sys

import pytest

from linkcount.api.export import export
from linkcount.api.run import run
from linkcount.api.serve import _deployment
from linkcount.options import Options
from linkcount.orchestration import artifacts
from linkcount.pipeline.core import system
from linkcount.pipeline.core.errors import InputError, LinkcountError, PassingFault, made_safe, only_safe_errors
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.claim import claimed
from linkcount.pipeline.results.report import charts
from linkcount.pipeline.results.report.figures import Figure
from linkcount.server.launch import launched


def read_only(monkeypatch, folder):
    """Root writes anywhere, so the disk's refusal is put where every file is created."""
    create = system.open_private

    def refuse(path, flags):
        if path.startswith(str(folder)):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
        return create(path, flags)

    monkeypatch.setattr(system, "open_private", refuse)


@pytest.mark.parametrize("option", ["out", "scratch"])
@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("gs://bucket/run", "gs:// needs a package.*gcsfs"),
        ("nonsense://bucket/run", "no known kind of storage"),
        ("s3:///", "names no bucket"),
        ("http://127.0.0.1:1/run", "web address"),
        ("{tmp}/file/run", "Not a directory"),
        ("{tmp}/file", "is a file"),
        ("{tmp}/" + "long" * 100, "too long"),
        ("{tmp}/read-only/run", "Read-only file system"),
    ],
)
def test_a_folder_that_cannot_be_written_is_named(study, tmp_path, monkeypatch, option, place, words):
    (tmp_path / "file").touch()
    read_only(monkeypatch, tmp_path / "read-only")
    with pytest.raises(InputError, match=words):
        run(study, **{"out": tmp_path / "out", option: place.format(tmp=tmp_path)}, prefect=False)


def test_a_study_in_a_store_that_needs_a_package(tmp_path):
    with pytest.raises(InputError, match="adlfs"):
        run("az://lists/study.toml", tmp_path, prefect=False)


@pytest.mark.slow
def test_a_wrong_address_of_the_store_is_named(tools):
    settings = {"AWS_ENDPOINT_URL": "no address", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
    assert "store's address" in tools.linkcount("estimate", "s3://bucket/run", status=2, env=settings).stderr


def test_a_port_in_use_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        launched(ui=True, port=taken.getsockname()[1]) as server,
        pytest.raises(InputError, match="is not free"),
    ):
        server.wait_until_ready()


@pytest.mark.slow
def test_a_wrong_bucket_is_named(s3, study):
    with pytest.raises(InputError, match=r"--out s3://a b/run.*not valid"):
        run(study, "s3://a b/run", prefect=False)
    store, _ = Folder("s3://absent").locate()
    with pytest.raises(InputError, match="bucket does not exist"), only_safe_errors():
        store.call_s3("list_objects_v2", Bucket="absent")  # this store would make the bucket for a write


@pytest.mark.slow
def test_files_that_a_store_did_not_delete_are_reported(s3, monkeypatch):
    folder = Folder("s3://linkcount/protected")
    folder.write_text("records", "")
    store, _ = folder.locate()
    monkeypatch.setattr(store, "call_s3", lambda *_, **__: {"Errors": [{"Key": "records", "Code": "AccessDenied"}]})
    with pytest.raises(LinkcountError, match=r"did not delete 1 file.*AccessDenied"):
        folder.remove()


@pytest.mark.parametrize("name", ["EROFS", "EACCES", "ENOENT", "EMFILE", "ECONNRESET", "ETIMEDOUT", "EIO"])
def test_only_a_fault_that_may_pass_is_tried_again(name):
    number = getattr(errno, name)
    failure = made_safe(OSError(number, "Zyxwmarker"))
    assert type(failure) is (PassingFault if name in ("ECONNRESET", "ETIMEDOUT", "EIO") else InputError)
    assert os.strerror(number) in str(failure)
    assert "Zyxwmarker" not in str(failure)


@pytest.mark.parametrize("read", ["read_json", "read_table", "read_arrays"])
@pytest.mark.parametrize("content", ["", "PK\x03\x04 cut short"])
def test_a_damaged_file_of_a_run_is_named(tmp_path, read, content):
    (tmp_path / "file").write_text(content)
    with pytest.raises(InputError, match="file is damaged"):
        getattr(Folder.at(tmp_path), read)("file")


def test_an_empty_folder_of_someone_elses_can_be_used(tmp_path, monkeypatch):
    def not_yours(*_):
        raise PermissionError(errno.EPERM, "")

    monkeypatch.setattr(os, "chmod", not_yours)
    with claimed(Folder.at(tmp_path), None) as (scratch, _):
        scratch.write_text("file", "")
        assert (tmp_path / "stages/tmp/file").stat().st_mode & 0o077 == 0


def test_a_read_only_run_can_be_exported(undisturbed, tmp_path, monkeypatch):
    read_only(monkeypatch, undisturbed)
    written = export(undisturbed, tmp_path)
    assert sorted(written) == sorted(map(str, tmp_path.iterdir())) != []
    with pytest.raises(InputError, match="Read-only file system"):
        export(undisturbed)


def test_a_schedule_takes_any_folders_name(study, tmp_path):
    settings = ("0 2 * * *", "UTC")
    assert _deployment(study, tmp_path / "M&E", *settings, None, None, Options()).name.startswith("M-E-")
    with pytest.raises(InputError, match="--name"):
        _deployment(study, tmp_path, *settings, "M&E", None, Options())


def test_the_dashboard_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    with pytest.raises(InputError, match="pip install bokeh"):
        Options(dashboard=True).check()


def test_any_label_can_be_printed_in_an_ascii_locale_and_no_escape_code_gets_out(tools):
    script = (
        "from linkcount.cli import main, screen\n"
        "label = 'Bogot\\xe1 \\x1b[2J\\x9b'\n"
        "def app(**_): print(label); screen.print_warnings([label]); raise main.InputError(label)\n"
        "main.app = app; main.main()"
    )
    ascii_only = tools.environment(LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0")
    result = subprocess.run([sys.executable, "-c", script], env=ascii_only, capture_output=True, encoding="utf-8")
    shown = "Bogotá \\u001b[2J\\u009b\n"
    assert (result.returncode, result.stdout, result.stderr) == (2, shown, f"warning: {shown}error: {shown}")


def test_markup_in_a_caption_stays_text():
    name = "![x](//host/x.png) <img src=x>"
    page = artifacts._image(Figure("overlaps", name, name, charts.bars(["a"], [1], str)))
    assert page.count("!\\[x\\]") == page.count("\\<img") == 2


def test_a_sheet_keeps_its_rows_and_its_accents(tmp_path):
    folder = Folder.at(tmp_path)
    write_csv(folder, "sheet.csv", [["stratum", "note"], ["Bogotá", "a\r=1+1"], ["\n=1", "b\r\n"]])
    assert (tmp_path / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbfstratum")
    with open(tmp_path / "sheet.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [["Bogotá", "a\r=1+1"], ["'\n=1", "b\r\n"]]
    write_csv(folder, "plain.csv", [["a", "count"], [1, 2]])
    assert (tmp_path / "plain.csv").read_bytes() == b"a,count\n1,2\n"


@pytest.mark.slow
def test_the_costliest_keys_show_only_the_parts_that_a_rule_takes(study, tmp_path):
    lists = shutil.copytree(study.parent, tmp_path / "lists")
    with open(lists / study.name, "a") as file:
        file.write('\n[blocking]\nrules = [["birth_date:year", "last_name:initial"]]\nmax_pairs = 1\n')
    with pytest.raises(InputError, match="costliest keys"):
        run(lists / study.name, tmp_path / "out", prefect=False)
    [keys] = tmp_path.glob("out/stages/block-*/costliest_keys.csv")
    shown = [row["values"] for row in csv.DictReader(keys.read_text().splitlines())]
    assert {tuple(map(len, values.split(" + "))) for values in shown} == {(4, 1)}
