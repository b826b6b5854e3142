"""A run on the embedded Prefect server: what it records, and what it never records."""

import asyncio
import csv
import errno
import os
import socket
from importlib import import_module
from pathlib import Path

import httpx
import numpy as np
import pytest

from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError, LinkcountError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.written import MANIFEST
from linkcount.pipeline.runner.stages import STAGES
from linkcount.server.launch import launched

MARKER = "Zyxwmarker"
ARTIFACTS = {
    "dask-cluster",
    "blocking-prices",
    "em-convergence",
    "field-weights",
    "checks",
    "error-rates",
    "capture-table",
    "population-estimate",
}


def recorded(tools, out, table, columns):
    run_id = f"(SELECT id FROM flow_run WHERE parameters LIKE '%{out}%')"
    return tools.history(f"SELECT {columns} FROM {table} WHERE flow_run_id = {run_id} ORDER BY created")


def leaks(*texts):
    """The places that hold the marker, among the given texts and all that Prefect keeps."""
    files = [path for path in Path(os.environ["PREFECT_HOME"]).rglob("*") if path.is_file()]
    places = {str(path): path.read_bytes() for path in files} | {text: text.encode() for text in texts}
    return [place for place, content in places.items() if MARKER.lower().encode() in content.lower()]


@pytest.fixture
def marked(own_study):
    """Put the marker in every id, and in every column of a tenth of the rows. Returns one list's file."""
    lists = [path for path in sorted(own_study.parent.glob("*.csv")) if path.stem != "truth"]
    for path in lists:
        header, *rows = csv.reader(path.read_text().splitlines())
        for number, row in enumerate(rows):
            row[:] = [
                MARKER + cell if name == "rec_id" or number % 10 == 0 else cell
                for name, cell in zip(header, row, strict=True)
            ]
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return lists[0]


@pytest.mark.slow
def test_a_run_is_recorded_whole_with_no_value_and_no_outside_contact(own_study, marked, undisturbed, tmp_path, tools):
    out, sockets = tmp_path / "out", tmp_path / "sockets"
    own_study.write_text(own_study.read_text().replace("[lists.tax]", '[lists."<b>tax</b>"]'))
    result = tools.linkcount("run", own_study, "--out", out, env=tools.rigged(LOG_SOCKETS=sockets))
    assert "Population:" in result.stdout
    flow_runs = tools.history(f"SELECT name, state_type FROM flow_run WHERE parameters LIKE '%{out}%'")
    assert flow_runs == [("out", "COMPLETED")]
    assert sorted(recorded(tools, out, "task_run", "name, state_type")) == sorted(
        (name, "COMPLETED") for name in STAGES
    )
    artifacts = recorded(tools, out, "artifact", "key, type, data")
    assert {key for key, kind, _ in artifacts if kind == "markdown"} == ARTIFACTS
    shown = " ".join(f"{data} {words}" for data, words in recorded(tools, out, "artifact", "data, description"))
    assert "<b>" not in shown
    assert "tax" in shown
    assert [float(data) for _, kind, data in artifacts if kind == "progress"] == [100] * len(STAGES)
    assert sum("Dask tasks:" in message for (message,) in recorded(tools, out, "log", "message")) == len(STAGES)

    history = [Path(os.environ["PREFECT_HOME"], name) for name in ("prefect.db", "server.log")]
    assert [path for path in history if path.stat().st_mode & 0o077] == []
    assert MARKER in tools.entities(out)["record_id"][0].as_py()
    shareable = [(out / name).read_text() for name in ("summary.json", "report.html", "table.csv", MANIFEST)]
    assert leaks(result.stdout, result.stderr, *shareable) == []
    assert {line.split()[1] for line in sockets.read_text().splitlines()} <= {"127.0.0.1", "::1", "localhost"}


@pytest.mark.slow
def test_a_malformed_row_is_reported_once_and_never_quoted(own_study, marked, tmp_path, tools):
    with open(marked, "a") as file:
        file.write(",".join([MARKER] * 30) + "\n")
    result = tools.linkcount("run", own_study, "--out", tmp_path / "out", status=2)
    assert marked.name in result.stderr
    assert "Traceback" not in result.stderr
    assert recorded(tools, tmp_path / "out", "task_run", "name, state_type, run_count") == [("prepare", "FAILED", 1)]
    assert leaks(result.stdout, result.stderr) == []
    assert not list(Path(os.environ["PREFECT_HOME"]).glob("storage/*"))


@pytest.mark.slow
def test_a_passing_fault_is_retried_and_a_librarys_message_is_withheld(study, tmp_path, monkeypatch, capfd, tools):
    attempts = []

    def falter(work):
        attempts.append(work)
        if len(attempts) == 1:
            raise OSError(errno.ECONNRESET, MARKER)
        work.map(int, [MARKER], "parse")

    monkeypatch.delenv("LINKCOUNT_DEBUG", raising=False)
    monkeypatch.setattr(import_module(STAGES["prepare"]), "run", falter)

    async def notebook_cell():
        run(study, tmp_path)

    with pytest.raises(LinkcountError, match="Unexpected ValueError") as caught:
        asyncio.run(notebook_cell())
    assert recorded(tools, tmp_path, "task_run", "state_type, run_count") == [("FAILED", 2)]
    assert leaks(str(caught.value), repr(caught.value.__context__), *capfd.readouterr()) == []


@pytest.mark.slow
def test_the_server_wants_its_password_and_a_configured_one_is_used(study, undisturbed, tmp_path, tools):
    with launched() as server:
        server.wait_until_ready()
        assert httpx.post(f"{server.url}/api/flow_runs/filter", trust_env=False).status_code == 401
        other_site = httpx.get(f"{server.url}/api/health", headers={"Origin": "https://example.org"}, trust_env=False)
        assert "access-control-allow-origin" not in other_site.headers
        configured = {"PREFECT_API_URL": f"{server.url}/api", "PREFECT_API_AUTH_STRING": "linkcount:wrong"}
        refused = tools.linkcount("run", study, "--out", tmp_path / "out", status=2, env=configured)
        assert "refused the password" in refused.stderr

        profile = tmp_path / "profiles.toml"
        settings = f'PREFECT_API_URL = "{server.url}/api"\nPREFECT_API_AUTH_STRING = "{server.login}"'
        profile.write_text(f'active = "office"\n[profiles.office]\n{settings}\n')
        elsewhere = {"PREFECT_HOME": str(tmp_path)}
        tools.linkcount("run", study, "--out", tmp_path / "out", "--previous", undisturbed, env=elsewhere)
    assert tools.history(f"SELECT state_type FROM flow_run WHERE parameters LIKE '%{tmp_path}%'") == [("COMPLETED",)]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])))


def test_a_mistyped_path_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        run([tmp_path / "absent.csv"], tmp_path / "out", prefect=False)
    assert list(tmp_path.iterdir()) == []


def test_a_pickle_planted_in_a_run_folder_is_not_loaded(tmp_path):
    np.savez(tmp_path / "model.npz", weights=np.array([{"code": "to run"}], object))
    with pytest.raises(ValueError, match="damaged"):
        Folder.at(tmp_path).read_arrays("model.npz")
