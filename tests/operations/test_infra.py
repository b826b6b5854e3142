"""Check the files under infra/ with their own tools. test_stack.py runs the Compose services."""

import os
import runpy
import subprocess

import dask
import pytest
import yaml

import linkcount

pytestmark = pytest.mark.slow

SECRETS = ("POSTGRES_PASSWORD", "PREFECT_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY")


def test_dockerfile_passes_hadolint_and_is_not_root(tools):
    dockerfile = tools.root / "infra/Dockerfile"
    subprocess.run([tools.find("hadolint"), dockerfile], check=True)
    assert [line for line in dockerfile.read_text().splitlines() if line.startswith("USER")] == ["USER 10001"]


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_password(tools, missing):
    result = tools.compose(**{name: "given" for name in SECRETS if name != missing})
    assert missing in result.stderr


def test_compose_publishes_on_loopback_only(compose_file):
    ports = [port for service in compose_file["services"].values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_kubernetes_manifests_fit_the_schemas(tools, compose_file, tmp_path):
    built = subprocess.check_output([tools.find("kustomize"), "build", tools.root / "infra/kubernetes"])
    (tmp_path / "all.yaml").write_bytes(built)
    subprocess.run([tools.find("kubernetes-validate"), "--strict", tmp_path / "all.yaml"], check=True)

    resources = list(yaml.safe_load_all(built))
    [service], [settings] = ([one for one in resources if one["kind"] == kind] for kind in ("Service", "ConfigMap"))
    pods = {one["metadata"]["name"]: one["spec"]["template"] for one in resources if one["kind"] == "Deployment"}
    # Each process is in a Deployment, which replaces its pods when the image changes.
    assert set(pods) == {"dask-scheduler", "dask-worker", "prefect-worker"}
    images = {pod["spec"]["containers"][0]["image"] for pod in pods.values()}
    assert images == {compose_file["services"]["dask-worker"]["image"]}
    assert service["spec"]["type"] == "ClusterIP"
    assert service["spec"]["selector"] == pods["dask-scheduler"]["metadata"]["labels"]
    assert compose_file["services"]["dask-scheduler"]["environment"].items() <= settings["data"].items()


def test_slurm_jobs_join_over_tls_and_are_replaced_when_they_end(tools, tmp_path, monkeypatch):
    """`sbatch` starts each job here. Its worker leaves after a few seconds, as it would before its walltime."""
    programs = {
        "sbatch": f'cp "$1" job$$; setsid bash job$$ >>{tmp_path}/log 2>&1 & echo $!',
        "scancel": "env kill -- -$1 2>/dev/null || true",
        "squeue": "",
    }
    for name, line in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    recipe = runpy.run_path(str(tools.root / "infra/slurm.py"))
    recipe["LIFETIME"][:] = ["--lifetime=1s", "--host=127.0.0.1"]

    def run(study, out, prefect, **_):
        assert not prefect
        tools.until(lambda: len(list(tmp_path.glob("job*"))) > 1)
        tools.until(lambda: (tmp_path / "log").read_text().count("Registered to") > 1)

    monkeypatch.setitem(vars(linkcount), "run", run)
    monkeypatch.setitem(vars(linkcount), "Result", str)
    try:
        with recipe["slurm_cluster"](tmp_path, host="127.0.0.1") as cluster:
            assert cluster.scheduler_address.startswith("tls://127.0.0.1")
            recipe["main"]("study.toml", "out", 1, cluster)
    finally:
        dask.config.refresh()
    script = next(tmp_path.glob("job*")).read_text()
    assert "#SBATCH --cpus-per-task=8" in script
    assert f"--tls-key {tmp_path}/tls.key" in script
