"""`linkcount simulate`."""

import json
import sys
from typing import Annotated, Any

from typer import Option, Typer

from linkcount.cli.options import Json, Scheduler, Seed, Workers, taking
from linkcount.cli.several import SeveralValues

simulate = Typer(no_args_is_help=True, rich_markup_mode=None, help="Simulate the limits of linkage.")

Out = Annotated[str, Option(metavar="DIR", help="Folder or URL for the table and the figure.")]
Levels = Annotated[list[float] | None, Option("--c", metavar="C...", help="Noise over separation [default: 0.1 to 2].")]
Entities = Annotated[int, Option(metavar="K", help="Entities, equally spaced on the unit interval.")]
Replicates = Annotated[int, Option(metavar="N", help="Data sets for each row of the table.")]


def _of_a_simulation(
    seed: Seed = 0, workers: Workers = None, scheduler: Scheduler = None, as_json: Json = False
) -> None: ...


def _run(name: str, out: str, as_json: bool, **settings: Any) -> None:
    from linkcount.api.simulate import simulate as run

    rows = run(name, out, **{key: value for key, value in settings.items() if value is not None})
    cells = [list(rows[0]), *([_plain(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    table = "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)
    print(json.dumps(rows, indent=1) if as_json else table)
    print(f"Wrote {name}.csv and {name}.png to {out}", file=sys.stderr)


def _plain(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


@simulate.command()
@taking(_of_a_simulation)
def names(
    out: Out,
    largest: Annotated[int, Option(metavar="N", help="The most people who share a name.")] = 10,
    replicates: Replicates = 100_000,
    **options: Any,
) -> None:
    """Guess among people who share a name (Figure 1)."""
    _run("names", out, largest=largest, replicates=replicates, **options)


@simulate.command(cls=SeveralValues)
@taking(_of_a_simulation)
def assignment(
    out: Out, levels: Levels = None, entities: Entities = 5000, replicates: Replicates = 50, **options: Any
) -> None:
    """Give noisy records to the nearest known centre (Figure 2a)."""
    _run("assignment", out, levels=levels, entities=entities, replicates=replicates, **options)


@simulate.command(cls=SeveralValues)
@taking(_of_a_simulation)
def gibbs(
    out: Out,
    levels: Levels = None,
    entities: Entities = 100,
    replicates: Replicates = 4,
    sweeps: Annotated[int, Option(metavar="N", help="Of each chain; the first fifth is dropped.")] = 2000,
    **options: Any,
) -> None:
    """Cluster noisy records whose centres are unknown (Figure 2b)."""
    _run("gibbs", out, levels=levels, entities=entities, replicates=replicates, sweeps=sweeps, **options)


@simulate.command(cls=SeveralValues)
@taking(_of_a_simulation)
def population(
    out: Out,
    levels: Levels = None,
    entities: Entities = 5000,
    replicates: Replicates = 250,
    lists: Annotated[int, Option(metavar="T", help="Lists that catch the entities.")] = 3,
    **options: Any,
) -> None:
    """Estimate the population after poor linkage (Figure 3)."""
    _run("population", out, levels=levels, entities=entities, replicates=replicates, lists=lists, **options)
