"""Options that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

Files = Annotated[
    list[str], Argument(metavar="FILE", help="One study file (.toml); or a file, folder, glob or URL for each list.")
]
Run = Annotated[str, Argument(metavar="RUN", help="The folder of a finished run.")]
Workers = Annotated[
    int | None,
    Option(
        metavar="N", help="Tasks to run at once [default: one for each core]. With --scheduler, workers to wait for."
    ),
]
Memory = Annotated[str | None, Option(metavar="SIZE", help="Memory for all processes together, such as 4GB.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, such as tls://host:8786.")]
Scratch = Annotated[str | None, Option(metavar="DIR", help="Folder or URL for temporary files [default: in --out].")]
Seed = Annotated[int, Option(metavar="N", help="Seed of every random draw.")]
Prefect = Annotated[bool, Option(help="Record the run for `linkcount ui`, which costs about two seconds.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def of_a_run(
    workers: Workers = None, memory: Memory = None, scheduler: Scheduler = None, scratch: Scratch = None, seed: Seed = 0
) -> None:
    """How a run is carried out, whether now or on a schedule."""


def taking(*groups: Callable[..., None]) -> Callable[[Any], Any]:
    """Put the groups' parameters in the place of a command's `**options`, for Typer to read."""

    def decorate(command: Any) -> Any:
        own = list(signature(command).parameters.values())[:-1]
        shared = [parameter for group in groups for parameter in signature(group).parameters.values()]
        command.__signature__ = Signature([*own, *(one.replace(kind=Parameter.KEYWORD_ONLY) for one in shared)])
        command.__annotations__ = {one.name: one.annotation for one in own + shared}
        return command

    return decorate
