"""Run a study on SLURM: `python infra/slurm.py STUDY.toml OUT JOBS`, on a node that the jobs can reach.

It needs `pip install dask-jobqueue`. The lists, OUT and this Python environment must be on a disk that all nodes share.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue import SLURMCluster
from distributed import Security

import linkcount

JOB = {"cores": 8, "processes": 1, "memory": "16GB", "walltime": "02:00:00"}  # add your `queue` and `account`
# A worker hands its tasks over and leaves before its walltime, at a moment of its own, and a new job takes its place.
LIFETIME = ["--lifetime=110m", "--lifetime-stagger=5m"]


def slurm_cluster(certificates: Path, **settings: Any) -> SLURMCluster:
    """A cluster that speaks only TLS, since whoever reaches a plain Dask port can run code as you."""
    subprocess.run([Path(__file__).with_name("certificates.sh"), certificates], check=True, capture_output=True)
    pair = {"cert": str(certificates / "tls.crt"), "key": str(certificates / "tls.key")}
    tls = {"ca-file": pair["cert"], "scheduler": pair, "worker": pair, "client": pair}
    dask.config.update(dask.config.config, {"distributed": {"comm": {"require-encryption": True, "tls": tls}}})
    return SLURMCluster(
        **JOB,
        protocol="tls://",
        security=Security(),
        scheduler_options={"dashboard_address": "127.0.0.1:0"} | settings,
        worker_extra_args=["--no-dashboard", "--dashboard-address=127.0.0.1:0", *LIFETIME],
        job_script_prologue=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"],
    )


def main(study: str, out: str, jobs: int, cluster: SLURMCluster) -> None:
    cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)  # unlike `scale`, this replaces the jobs that end
    # Prefect's own database is SQLite in the home folder, which is unsafe on NFS. So only a named server records runs.
    has_server = bool(os.environ.get("PREFECT_API_URL"))
    linkcount.run(study, out, scheduler=cluster.scheduler_address, workers=jobs, prefect=has_server)
    print(linkcount.Result(out))


if __name__ == "__main__":
    study, out, jobs = sys.argv[1:]
    with slurm_cluster(Path.home() / ".linkcount-certificates") as cluster:
        main(study, out, int(jobs), cluster)
