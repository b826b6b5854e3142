"""`linkcount serve`, `deploy` and `ui`."""

from typing import Annotated

from typer import Option

from flows.cli.options import Files, Memory, Scheduler, Scratch, Seed, Workers

Out = Annotated[str, Option(metavar="DIR", help="Folder or URL under which each run gets a folder of its own.")]
Cron = Annotated[str, Option(metavar="EXPR", help="The schedule, such as '0 2 * * *'.")]
Timezone = Annotated[str, Option(metavar="ZONE", help="The schedule's time zone, such as America/Bogota.")]
Name = Annotated[str | None, Option(metavar="TEXT", help="The deployment's name [default: made from --out].")]
Keep = Annotated[int | None, Option(metavar="N", help="Delete all but the newest N good runs [default: delete none].")]
Port = Annotated[int | None, Option(metavar="N", help="The UI's port on loopback [default: 4200, or any free one].")]


def serve(
    files: Files,
    out: Out,
    cron: Cron,
    timezone: Timezone = "UTC",
    name: Name = None,
    keep: Keep = None,
    port: Port = None,
    workers: Workers = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    seed: Seed = 0,
) -> None:
    """Run a study on a schedule, keeping entity ids from run to run."""
    from flows.serve import serve as serve_schedule

    options = {"workers": workers, "memory": memory, "scheduler": scheduler, "scratch": scratch, "seed": seed}
    serve_schedule(files, out, cron, timezone=timezone, name=name, keep=keep, port=port, **options)


def deploy(
    files: Files,
    out: Out,
    cron: Cron,
    pool: Annotated[str, Option(metavar="NAME", help="The Prefect work pool.")],
    image: Annotated[str | None, Option(metavar="TAG", help="The image, for a Docker or Kubernetes pool.")] = None,
    timezone: Timezone = "UTC",
    name: Name = None,
    keep: Keep = None,
    workers: Workers = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    seed: Seed = 0,
) -> None:
    """Hand a study's schedule to a Prefect work pool."""
    from flows.serve import deploy as register

    options = {"workers": workers, "memory": memory, "scheduler": scheduler, "scratch": scratch, "seed": seed}
    print(register(files, out, cron, pool, image=image, timezone=timezone, name=name, keep=keep, **options))


def ui(port: Port = None) -> None:
    """Open the Prefect UI on the history of runs."""
    from flows.ui import ui as serve_ui

    serve_ui(port)
