"""Check the files under infra/ with their own tools. test_stack.py runs the Compose services."""

import runpy
import subprocess

import dask
import pytest
import yaml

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
    resources = {resource["kind"]: resource for resource in yaml.safe_load_all(built)}
    # The operator's own schema is not at hand, but all that it holds are two pods and a service.
    cluster = resources.pop("DaskCluster")["spec"]
    inner = [("Pod", cluster[role]["spec"]) for role in ("scheduler", "worker")]
    inner.append(("Service", cluster["scheduler"]["service"]))
    parts = [{"apiVersion": "v1", "kind": kind, "metadata": {"name": "part"}, "spec": spec} for kind, spec in inner]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([*resources.values(), *parts]))
    subprocess.run([tools.find("kubernetes-validate"), "--strict", tmp_path / "all.yaml"], check=True)

    assert cluster["scheduler"]["service"]["type"] == "ClusterIP"
    assert cluster["worker"]["spec"]["containers"][0]["image"] == compose_file["services"]["dask-worker"]["image"]
    tested_tls = compose_file["services"]["dask-scheduler"]["environment"]
    assert tested_tls.items() <= resources["ConfigMap"]["data"].items()


def test_slurm_jobs_join_over_tls(tools, tmp_path):
    recipe = runpy.run_path(str(tools.root / "infra/slurm.py"))
    try:
        with recipe["slurm_cluster"](tmp_path, host="127.0.0.1") as cluster:
            script = cluster.job_script()
            assert cluster.scheduler_address.startswith("tls://127.0.0.1")
    finally:
        dask.config.refresh()
    assert "#SBATCH --cpus-per-task=8" in script
    assert f"--tls-key {tmp_path}/tls.key" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
