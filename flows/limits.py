"""The parts of `linkcount limits` and `linkcount simulate` that need a cluster, as Python functions."""

import os
import tempfile
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from flows.options import Place
from pipeline.errors import InputError
from pipeline.folders.named import folder_named
from pipeline.limits import checks
from pipeline.runner.cluster import open_cluster
from pipeline.runner.reach import check_reach
from pipeline.sheets import write_csv
from pipeline.storage import Folder

SIMULATIONS = {"names": "assignment", "assignment": "assignment", "gibbs": "assignment", "population": "population"}


def names(
    records: Any,
    fields: Sequence[str],
    *,
    tolerance: float = 0.01,
    workers: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    scratch: Place | None = None,
) -> dict[str, float]:
    """How well could people be told apart by these columns alone? `records` is a path, an Arrow table or a frame."""
    from pipeline.limits.counting import count_namesakes
    from pipeline.prepare.frames import save_frames
    from pipeline.study import make_study
    from pipeline.work import Work

    checks.positive(tolerance=tolerance)
    if not fields:
        raise InputError("Name at least one column with --fields.")
    if scheduler and not scratch:
        raise InputError("With --scheduler, give a --scratch folder that the workers can reach.")
    temporary = Folder.at(scratch or tempfile.gettempdir()) / f"linkcount-{os.urandom(8).hex()}"
    try:
        path = save_frames({"records": records}, temporary / "inputs")["records"]
        study = make_study({"lists": {"records": {"path": path}}, "fields": dict.fromkeys(fields, "category")})
        with open_cluster(workers, memory, scheduler) as cluster:
            if scheduler:
                check_reach(cluster, [temporary], [path])
            folders = temporary / "prepared", temporary / "scratch"
            work = Work(study, *folders, {}, cluster.map, cluster.workers, cluster.task_bytes)
            return count_namesakes(work).summary(tolerance)
    finally:
        temporary.remove()


def simulate(
    name: str, out: Place | None = None, *, workers: int | None = None, scheduler: str | None = None, **design: Any
) -> list[dict[str, Any]]:
    """Run the simulation `names`, `assignment`, `gibbs` or `population`, and return its table.

    `design` holds arguments of the matching `simulate_` function in `pipeline.limits`; the defaults are the paper's.
    With `out`, the table and the figure are written there as NAME.csv and NAME.png.
    """
    if name not in SIMULATIONS:
        raise InputError(f"There is no simulation {name!r}. Choose from {', '.join(SIMULATIONS)}.")
    target = folder_named("--out", out) if out else None
    simulation = getattr(import_module(f"pipeline.limits.{SIMULATIONS[name]}"), f"simulate_{name}")
    with open_cluster(workers, None, scheduler) as cluster:
        rows = simulation(mapper=cluster.map, **design)
    if target:
        from pipeline.limits.figures import draw

        write_csv(target, f"{name}.csv", [rows[0], *(row.values() for row in rows)])
        with target.create(f"{name}.png") as file:
            draw(name, rows, file)
    return rows
