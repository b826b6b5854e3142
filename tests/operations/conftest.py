"""Real servers on loopback, and the command as a user runs it."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pyarrow.parquet as pq
import pytest

from linkcount.api.run import run
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.simulation.lists import write_lists

ROOT = Path(__file__).resolve().parents[2]
S3_KEYS = {
    "AWS_ACCESS_KEY_ID": "dummy-key",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Tools:
    """What the tests of this folder share, given to them by the fixture `tools`."""

    root = ROOT

    @staticmethod
    def find(program):
        """Return a program's path. Its absence skips a test on a developer's machine, and fails it in CI."""
        path = shutil.which(program, path=Tools.environment()["PATH"])
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed; .ci/run installs it")
        return path

    @staticmethod
    def environment(**settings):
        inherited = {name: value for name, value in os.environ.items() if name != "LINKCOUNT_DEBUG"}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return inherited | {"PATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | settings

    @staticmethod
    def rigged(**faults):
        """Settings that load rig/sitecustomize.py into a process and its children."""
        return {"PYTHONPATH": f"{Path(__file__).with_name('rig')}{os.pathsep}{ROOT}"} | {
            name: str(faults[name]) for name in faults
        }

    @staticmethod
    def linkcount(*arguments, status=0, env=None):
        command = [Tools.find("linkcount"), *map(str, arguments)]
        result = subprocess.run(
            command, env=Tools.environment(**env or {}), capture_output=True, text=True, timeout=300
        )
        assert result.returncode == status, result.stderr
        return result

    @staticmethod
    @contextmanager
    def started(command, log, env=None, **options):
        """Run a process in the background, and end it and its descendants afterwards."""
        with open(log, "a") as output:
            process = subprocess.Popen(
                [Tools.find(str(command[0])), *map(str, command[1:])],
                env=Tools.environment(**env or {}),
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )
        try:
            yield process
        except BaseException:
            print(f"--- {log}\n{Path(log).read_text()[-4000:]}")
            raise
        finally:
            Tools.cut_power(process)

    @staticmethod
    def cut_power(process):
        """Kill a process that a test started, and all that it started, with no chance to clean up."""
        if process.poll() is None:
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.send_signal(number)
            process.wait()

    @staticmethod
    def until(condition, seconds=240, pause=0.05):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(pause)
        return result

    @staticmethod
    def free_ports(count):
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        ports = [listener.getsockname()[1] for listener in listeners]
        for listener in listeners:
            listener.close()
        return ports

    @staticmethod
    def answers(port):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return True
        return False

    @staticmethod
    def entities(folder):
        return pq.read_table(Path(folder, "entities.parquet")).sort_by(
            [("source", "ascending"), ("record_id", "ascending")]
        )

    @staticmethod
    def summary(folder):
        return json.loads(Path(folder, "summary.json").read_text())

    @staticmethod
    def history(query):
        with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"), timeout=30)) as database:
            return database.execute(query).fetchall()

    @staticmethod
    def temporary_files(folder):
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        return [path for path in files if path.suffix == ".tmp" or "tmp" in path.relative_to(folder).parts]

    @staticmethod
    def compose(**variables):
        """Return the Compose file as Compose understands it, or the failed process."""
        command = [Tools.find("docker-compose"), "--env-file", os.devnull, "-f", ROOT / "infra/compose.yaml", "config"]
        environment = {"PATH": os.environ["PATH"], **variables}
        result = subprocess.run([*command, "--format", "json"], env=environment, capture_output=True, text=True)
        return json.loads(result.stdout) if result.returncode == 0 else result


class Api:
    """A Prefect server, through its REST interface."""

    def __init__(self, url, login):
        self.url, self.login = url, login

    def call(self, path, method="POST", **body):
        auth = tuple(self.login.split(":"))
        response = httpx.request(method, f"{self.url}/api/{path}", json=body, auth=auth, trust_env=False, timeout=30)
        return response.raise_for_status().json()

    def trigger(self, deployment, **parameters):
        """Ask for a run now, as the UI's button does."""
        found = self.call(f"deployments/name/linkcount/{deployment}", "GET")
        return self.call(
            f"deployments/{found['id']}/create_flow_run", parameters=parameters, state={"type": "SCHEDULED"}
        )["id"]

    def cancel(self, run):
        self.call(f"flow_runs/{run}/set_state", state={"type": "CANCELLING"})

    def ending(self, run):
        """Wait for a run's final state."""

        def final():
            state = self.call(f"flow_runs/{run}", "GET")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CANCELLED", "CRASHED") and state

        return Tools.until(final, pause=0.5)


Tools.Api = Api


@pytest.fixture(scope="session")
def tools():
    return Tools


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return write_lists(tmp_path_factory.mktemp("lists"), records=3000, seed=11, file_format="csv")


@pytest.fixture(scope="session")
def undisturbed(study, tmp_path_factory):
    """The folder of a plain run of `study`. It also compiles the kernels, before any test waits on a run."""
    out = tmp_path_factory.mktemp("undisturbed")
    run(study, out, prefect=False)
    return out


@pytest.fixture
def own_study(study, tmp_path):
    """A copy of the study and its lists, for a test to change."""
    return Path(shutil.copytree(study.parent, tmp_path / "lists"), study.name)


@pytest.fixture(scope="session")
def compose_file():
    passwords = {"POSTGRES_PASSWORD": "dummy-database", "PREFECT_PASSWORD": "dummy-prefect"}
    keys = {"S3_ACCESS_KEY": S3_KEYS["AWS_ACCESS_KEY_ID"], "S3_SECRET_KEY": S3_KEYS["AWS_SECRET_ACCESS_KEY"]}
    return Tools.compose(**passwords, **keys, WORKER_THREADS="1", WORKER_MEMORY="2GB")


@pytest.fixture(scope="session")
def s3(compose_file, tmp_path_factory):
    """SeaweedFS as the Compose file starts it, with the bucket `linkcount`. Yields its address."""
    import fsspec

    folder = tmp_path_factory.mktemp("s3")
    service = compose_file["services"]["storage"]
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = Tools.free_ports(len(names))
    command = [word.replace("0.0.0.0", "127.0.0.1").replace("=/data", f"={folder}") for word in service["command"]]
    command += [f"{name}={port}" for name, port in zip(names, ports, strict=True)] + ["-volume.minFreeSpace=0"]
    address = f"http://127.0.0.1:{ports[0]}"
    with (
        pytest.MonkeyPatch.context() as patch,
        Tools.started(["weed", *command], folder / "log", service["environment"], cwd=folder),
    ):
        for name, value in (S3_KEYS | {"AWS_ENDPOINT_URL": address}).items():
            patch.setenv(name, value)
        Tools.until(lambda: Tools.answers(ports[0]))
        subprocess.run([sys.executable, *compose_file["services"]["bucket"]["command"][1:]], check=True)
        fsspec.filesystem("s3").pipe_file("linkcount/ready", b"ready")
        yield address


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def folder(request, tmp_path):
    if request.param == "disk":
        return Folder.at(tmp_path / "a [b] c")
    request.getfixturevalue("s3")
    return Folder.at(f"s3://linkcount/{uuid.uuid4().hex}/")
