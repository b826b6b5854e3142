"""`linkcount run`."""

import sys
from typing import Annotated

from typer import Option

from flows.cli.options import Files, Memory, Scheduler, Scratch, Seed, Workers


def run(
    files: Files,
    out: Annotated[str, Option(metavar="DIR", help="Folder or URL for the results.")],
    workers: Workers = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    previous: Annotated[
        str | None, Option(metavar="RUN", help="Keep this run's entity ids, and reuse its work.")
    ] = None,
    seed: Seed = 0,
    dashboard: Annotated[bool, Option("--dashboard", help="Serve Dask's dashboard on loopback.")] = False,
    prefect: Annotated[bool, Option(help="Record the run in Prefect, which costs a few seconds.")] = True,
) -> None:
    """Link the lists, resolve people, and estimate the population."""
    from flows.outcome import describe
    from flows.run import run as run_job

    summary = run_job(
        files,
        out,
        workers=workers,
        memory=memory,
        scheduler=scheduler,
        scratch=scratch,
        previous=previous,
        seed=seed,
        dashboard=dashboard,
        prefect=prefect,
    )
    for warning in summary["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    print(describe(summary, out.rstrip("/")))
