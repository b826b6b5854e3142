"""`linkcount serve`, `deploy` and `ui`."""

from typing import Annotated, Any

from typer import Option

from linkcount.cli.options import Files, of_a_run, taking

Out = Annotated[str, Option(metavar="DIR", help="Folder or URL under which each run gets a folder of its own.")]
Port = Annotated[int | None, Option(metavar="N", help="The UI's port on loopback [default: 4200, or any free one].")]


def _of_a_schedule(
    cron: Annotated[str, Option(metavar="EXPR", help="The schedule in five fields, such as '0 2 * * *'.")],
    timezone: Annotated[str, Option(metavar="ZONE", help="The schedule's time zone, such as America/Bogota.")] = "UTC",
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The deployment's name [default: made from --out].")
    ] = None,
    keep: Annotated[
        int | None, Option(metavar="N", help="Delete runs older than the newest N good ones [default: delete none].")
    ] = None,
) -> None: ...


@taking(_of_a_schedule, of_a_run)
def serve(files: Files, out: Out, port: Port = None, **options: Any) -> None:
    """Run a study on a schedule, keeping entity ids from run to run."""
    from linkcount.api.serve import serve as serve_schedule

    serve_schedule(files, out, port=port, **options)


@taking(_of_a_schedule, of_a_run)
def deploy(
    files: Files,
    out: Out,
    pool: Annotated[str, Option(metavar="NAME", help="The Prefect work pool.")],
    image: Annotated[str | None, Option(metavar="TAG", help="The image, for a Docker or Kubernetes pool.")] = None,
    **options: Any,
) -> None:
    """Hand a study's schedule to a Prefect work pool."""
    from linkcount.api.serve import deploy as register

    print(register(files, out, pool=pool, image=image, **options))


def ui(port: Port = None) -> None:
    """Serve the Prefect UI on the history of runs."""
    from linkcount.api.ui import ui as serve_ui

    serve_ui(port)
