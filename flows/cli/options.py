"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Files = Annotated[list[str], Argument(metavar="STUDY.toml | FILE...", help="A study file, or one file per list.")]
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
