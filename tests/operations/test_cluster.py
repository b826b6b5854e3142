"""A separately started Dask cluster, and processes that die."""

import os
import shutil
import signal
from contextlib import ExitStack, contextmanager
from functools import partial

import psutil
import pytest

from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError, LinkcountError, PassingFault
from linkcount.pipeline.runner.cluster import open_cluster
from linkcount.pipeline.runner.stages import STAGES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@contextmanager
def workers(tools, scheduler, logs, count, env):
    command = ["dask", "worker", scheduler, "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
    with tools.started([*command, f"--nworkers={count}", "--nthreads=1"], logs / "log", env, cwd=logs):
        yield


@contextmanager
def own_scheduler(tools, tmp_path, env=None):
    [port] = tools.free_ports(1)
    command = ["dask", "scheduler", "--host=127.0.0.1", f"--port={port}", "--dashboard-address=127.0.0.1:0"]
    with tools.started([*command, "--no-dashboard"], tmp_path / "log", env):
        tools.until(lambda: tools.answers(port))
        yield f"tcp://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def scheduler(tools, logs):
    with own_scheduler(tools, logs) as address, workers(tools, address, logs, 2, tools.rigged(KILL_ONCE=logs / "fuse")):
        yield address


def test_a_killed_worker_changes_nothing(study, undisturbed, scheduler, logs, tmp_path, tools):
    (logs / "fuse").touch()
    summary = run(study, tmp_path, scheduler=scheduler, workers=2, prefect=False)
    assert not (logs / "fuse").exists(), "no worker was killed"
    assert tools.entities(tmp_path) == tools.entities(undisturbed)
    assert summary["pairs_compared"] == tools.summary(undisturbed)["pairs_compared"]
    assert tools.temporary_files(tmp_path) == []


def test_paths_that_workers_cannot_see_fail_at_the_start(own_study, scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here = "/proc/self/cwd"  # another folder in each process
    with pytest.raises(InputError, match="cannot read and write"):
        run(own_study, f"{here}/out", scheduler=scheduler, prefect=False)
    with pytest.raises(InputError, match="cannot see"):
        run(f"{here}/lists/study.toml", tmp_path / "out", scheduler=scheduler, prefect=False)
    assert list(tmp_path.glob("out/stages/*-*")) == []


def test_a_worker_with_other_code_fails_at_the_start(study, scheduler, tmp_path, tools):
    for folder, package in (("flows", "linkcount"), ("pipeline", "linkcount/pipeline")):
        shutil.copytree(tools.root / folder, tmp_path / "other" / package, ignore=shutil.ignore_patterns("__pycache__"))
    with open(tmp_path / "other/linkcount/pipeline/core/work.py", "a") as file:
        file.write("# another version\n")
    with (
        workers(tools, scheduler, tmp_path, 1, {"PYTHONPATH": str(tmp_path / "other")}),
        pytest.raises(InputError, match=r"has linkcount .* Install the same versions"),
    ):
        run(study, tmp_path / "out", scheduler=scheduler, workers=3, prefect=False)


def test_a_failing_task_shows_dask_no_value(scheduler, logs):
    with open_cluster(scheduler=scheduler) as cluster:
        with pytest.raises(LinkcountError, match="Unexpected ValueError") as caught:
            cluster.map(int, ["Zyxwmarker"], "parse")
        remembered = cluster.client.run_on_scheduler(lambda dask_scheduler: repr(dask_scheduler.transition_log))
    assert "parse" in remembered
    assert "Zyxwmarker" not in f"{caught.value}{remembered}{(logs / 'log').read_text()}"


def test_losing_the_scheduler_is_a_passing_fault(scheduler):
    with open_cluster(scheduler=scheduler) as cluster:
        cluster.client.close()
        with pytest.raises(PassingFault, match="Check its scheduler"):
            cluster.map(abs, [1], "step")


def test_a_killed_run_cleans_up_is_recorded_and_resumes(study, undisturbed, tmp_path, tools):
    out, fuse = tmp_path / "out", tmp_path / "fuse"
    fuse.touch()
    tools.linkcount("run", study, "--out", out, status=-signal.SIGKILL, env=tools.rigged(KILL_ONCE=fuse))
    tools.until(lambda: not list(out.glob("stages/**/compare-*")))
    assert tools.temporary_files(out) == []
    state = f"SELECT state_type FROM flow_run WHERE parameters LIKE '%{out}%'"
    tools.until(lambda: tools.history(state) == [("CRASHED",)])

    summary = run(study, out, prefect=False)
    assert summary["reused"] == list(STAGES)[: list(STAGES).index("compare")]
    assert tools.entities(out) == tools.entities(undisturbed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_run_leaves_no_process_and_no_temporary_file(study, undisturbed, tmp_path, tools, number):
    out, brake = tmp_path / "out", tmp_path / "brake"
    brake.touch()
    command = ["linkcount", "run", study, "--out", out, "--scratch", tmp_path / "scratch"]
    heed = partial(signal.signal, number, signal.SIG_DFL)  # a shell's background job is born deaf to Ctrl-C
    with tools.started(command, tmp_path / "log", tools.rigged(STALL_WHILE=brake), preexec_fn=heed) as process:
        tools.until(brake.read_text)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        assert process.wait(60) == 128 + number
    assert len(children) > 0
    assert [child for child in children if child.is_running()] == []
    assert tools.temporary_files(out) == list((tmp_path / "scratch").rglob("*")) == []
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert tools.history(f"SELECT state_type FROM flow_run WHERE parameters LIKE '%{out}%'") == [("CRASHED",)]


def test_a_scheduler_without_the_package_is_named_at_once(tmp_path, tools):
    (tmp_path / "linkcount.py").write_text("raise ModuleNotFoundError('linkcount')")
    with (
        own_scheduler(tools, tmp_path, {"PYTHONPATH": str(tmp_path)}) as address,
        pytest.raises(InputError, match="The scheduler cannot import linkcount"),
        open_cluster(scheduler=address),
    ):
        pass


def test_a_cluster_that_loses_all_its_workers_is_given_up(tmp_path, tools, monkeypatch):
    with own_scheduler(tools, tmp_path) as address, ExitStack() as job:
        job.enter_context(workers(tools, address, tmp_path, 1, {}))
        with open_cluster(scheduler=address) as cluster:
            monkeypatch.setattr("linkcount.pipeline.runner.joined.SECONDS_FOR_WORKERS", 1)
            job.close()
            with pytest.raises(PassingFault, match="Check its scheduler and workers"):
                cluster.map(abs, [1], "step")
