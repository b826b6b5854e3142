"""`linkcount run`."""

from typing import Annotated, Any

from typer import Option

from linkcount.cli.options import Files, Prefect, of_a_run, taking
from linkcount.cli.screen import print_warnings


@taking(of_a_run)
def run(
    files: Files,
    out: Annotated[str, Option(metavar="DIR", help="Folder or URL for the results.")],
    previous: Annotated[
        str | None, Option(metavar="RUN", help="Keep this run's entity ids, and reuse its work. It may be --out.")
    ] = None,
    dashboard: Annotated[
        bool, Option("--dashboard", help="Serve Dask's dashboard on loopback. It needs the package bokeh.")
    ] = False,
    prefect: Prefect = True,
    **options: Any,
) -> None:
    """Link the lists, resolve people, and estimate the population."""
    from linkcount.api.run import run as run_job
    from linkcount.outcome import describe

    summary = run_job(files, out, previous=previous, dashboard=dashboard, prefect=prefect, **options)
    print_warnings(summary["warnings"])
    print(describe(summary, out.rstrip("/")))
