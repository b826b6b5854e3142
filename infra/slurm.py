"""Run a study on SLURM: `python infra/slurm.py STUDY.toml OUT JOBS`, on a node that the jobs can reach.

It needs `pip install dask-jobqueue`. The lists, OUT and this Python environment must be on a disk that all nodes share.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue import SLURMCluster
from distributed import Security

from linkcount.api.run import run
from linkcount.outcome import describe

JOB = {"cores": 8, "processes": 1, "memory": "16GB", "walltime": "02:00:00"}  # add your `queue` and `account`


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
        worker_extra_args=["--no-dashboard", "--dashboard-address=127.0.0.1:0"],
        job_script_prologue=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"],
    )


if __name__ == "__main__":
    study, out, jobs = sys.argv[1:]
    with slurm_cluster(Path.home() / ".linkcount-certificates") as cluster:
        cluster.scale(jobs=int(jobs))
        print(describe(run(study, out, scheduler=cluster.scheduler_address, workers=int(jobs)), out))
