"""The services of infra/compose.yaml as plain processes, with that file's commands and settings, on loopback."""

import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import fsspec
import httpx
import pytest

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.series import Series
from tests.operations.postgres import postgres

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(tools, compose_file, s3, undisturbed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    ports = dict(zip(("5432", "4200", "8786", "8787"), map(str, tools.free_ports(4)), strict=True))
    swaps = {
        "http://storage:8333": s3,
        "/certificates": str(folder / "certificates"),
        "/home/linkcount": str(folder),
        **dict.fromkeys(("0.0.0.0:", "postgres:", "dask-scheduler:"), "127.0.0.1:"),
        "//prefect:4200": "//127.0.0.1:4200",
        "0.0.0.0": "127.0.0.1",
    }

    def here(text):
        for container, local in swaps.items():
            text = text.replace(container, local)
        return next((text.replace(port, ports[port]) for port in ports if text == port or f"1:{port}" in text), text)

    def settings(service):
        given = compose_file["services"][service]["environment"]
        return {name: here(value) for name, value in given.items()} | {"PREFECT_HOME": str(folder / service)}

    with ExitStack() as running:

        def start(service, *more, **env):
            command = [*map(here, compose_file["services"][service]["command"]), *more]
            running.enter_context(
                tools.started(command, folder / f"{service}.log", settings(service) | env, cwd=folder)
            )

        subprocess.run([tools.root / "infra/certificates.sh", folder / "certificates"], check=True, capture_output=True)
        running.enter_context(postgres(tools, ports["5432"], compose_file["services"]["postgres"]["environment"]))
        start("prefect")
        start("dask-scheduler")
        for _ in range(compose_file["services"]["dask-worker"]["deploy"]["replicas"]):
            start("dask-worker", "--host=127.0.0.1", **tools.rigged(STALL_WHILE=folder / "brake"))
        tools.until(lambda: tools.answers(int(ports["4200"])))
        start("prefect-worker", PREFECT_WORKER_QUERY_SECONDS="1")
        client = settings("prefect-worker")
        api = tools.Api(client["PREFECT_API_URL"].removesuffix("/api"), client["PREFECT_API_AUTH_STRING"])
        tools.until(lambda: api.call("work_pools/filter"), pause=0.5)
        yield SimpleNamespace(
            api=api, client=client, scheduler=here("tls://dask-scheduler:8786"), ports=ports, folder=folder
        )


def deploy(tools, stack, study, out, name):
    schedule = ["--cron=0 0 29 2 *", "--pool=linkcount", f"--name={name}"]
    tools.linkcount(
        "deploy", study, "--out", out, *schedule, "--scheduler", stack.scheduler, "--workers=2", env=stack.client
    )


def test_a_work_pool_runs_a_study_that_lies_wholly_on_s3(stack, study, undisturbed, tmp_path, tools):
    store = fsspec.filesystem("s3", use_listings_cache=False)
    store.put(f"{study.parent}/", "linkcount/lists/", recursive=True)
    deploy(tools, stack, "s3://linkcount/lists/study.toml", "s3://linkcount/runs", "on-s3")
    series = Series(Folder("s3://linkcount/runs"))
    for night in ("first", "second"):
        run = stack.api.trigger("on-s3", scratch="s3://linkcount/scratch")
        state = stack.api.ending(run)
        assert state["type"] == "COMPLETED", state["message"]
        store.get(f"{series.latest().url}/", f"{tmp_path}/{night}/", recursive=True)
        assert tools.entities(tmp_path / night) == tools.entities(undisturbed)
    assert "resolve" in tools.summary(tmp_path / "second")["reused"]
    assert Folder("s3://linkcount/scratch").sizes() == {}
    [cluster] = stack.api.call("artifacts/latest/filter", artifacts={"key": {"any_": ["dask-cluster"]}})
    assert httpx.get(cluster["data"].rpartition("(")[2].rstrip(")"), trust_env=False).status_code == 200


def test_cancelling_stops_the_clusters_work(stack, study, tmp_path, tools):
    brake = stack.folder / "brake"
    brake.touch()
    deploy(tools, stack, study, tmp_path, "cancelled")
    run = stack.api.trigger("cancelled")
    tools.until(brake.read_text)
    stack.api.cancel(run)
    assert stack.api.ending(run)["type"] == "CANCELLED"
    tools.until(lambda: not list(tmp_path.glob("*/stages/compare-*")))
    writes = brake.read_text()
    time.sleep(4)
    assert brake.read_text() == writes
    assert tools.temporary_files(tmp_path) == list(tmp_path.glob("*/stages/fit-*")) == []
    assert not (tmp_path / "latest.json").exists()


def test_no_service_admits_a_client_without_its_secret(stack, s3, study, tmp_path, tools):
    assert httpx.post(f"{stack.api.url}/api/flow_runs/filter", trust_env=False).status_code == 401
    assert httpx.get(f"{s3}/linkcount/ready", trust_env=False).status_code == 403
    assert httpx.get(f"http://127.0.0.1:{stack.ports['8787']}/info/main/logs.html", trust_env=False).status_code == 404
    subprocess.run([tools.root / "infra/certificates.sh", tmp_path], check=True, capture_output=True)
    other = {
        f"DASK_DISTRIBUTED__COMM__TLS__CLIENT__{kind}": f"{tmp_path}/tls.{ending}"
        for kind, ending in (("CERT", "crt"), ("KEY", "key"))
    }
    arguments = ["run", study, "--out", tmp_path / "out", "--no-prefect", "--scheduler", stack.scheduler]
    assert "certificates" in tools.linkcount(*arguments, status=1, env=stack.client | other).stderr
