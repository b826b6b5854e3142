"""`linkcount simulate`, as a Python function."""

from importlib import import_module
from typing import Any

from linkcount.options import Place, Scheduler
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.folders.named import folder_named
from linkcount.pipeline.folders.written import own_files
from linkcount.pipeline.runner.cluster import open_cluster

SIMULATIONS = {"names": "assignment", "assignment": "assignment", "gibbs": "assignment", "population": "population"}


def simulate(
    name: str,
    out: Place | None = None,
    *,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    **design: Any,
) -> list[dict[str, Any]]:
    """Run the simulation `names`, `assignment`, `gibbs` or `population`, and return its table.

    `design` holds arguments of the matching `simulate_` function in `pipeline/theory/`; the defaults are the paper's.
    With `out`, the table and the figure are written there as NAME.csv and NAME.png.
    """
    if name not in SIMULATIONS:
        raise InputError(f"There is no simulation {name!r}. Choose from {', '.join(SIMULATIONS)}.")
    target = folder_named("--out", out) if out else None
    simulation = getattr(import_module(f"linkcount.pipeline.theory.{SIMULATIONS[name]}"), f"simulate_{name}")
    with open_cluster(workers, None, scheduler) as cluster:
        rows = simulation(mapper=cluster.map, **design)
    if target:
        from linkcount.pipeline.theory.figures import draw

        with own_files(target, "simulate", [f"{name}.csv", f"{name}.png"]):
            write_csv(target, f"{name}.csv", [rows[0], *(row.values() for row in rows)])
            with target.create(f"{name}.png") as file:
                draw(name, rows, file)
    return rows
