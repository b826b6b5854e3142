"""`linkcount limits`."""

import json
from typing import Annotated, Any

from typer import Argument, Option, Typer

from linkcount.cli.options import Json, Memory, Scheduler, Workers
from linkcount.cli.several import SeveralValues

limits = Typer(no_args_is_help=True, rich_markup_mode=None, help="Work out what no linkage can achieve.")

Sigma = Annotated[float, Option(metavar="S", help="Standard deviation of the noise.")]
Tau = Annotated[float, Option(metavar="T", help="Standard deviation of the centres' prior.")]
Tolerance = Annotated[float, Option(metavar="T", help="Bound the chance that the share right is off by more.")]
People = Annotated[int, Argument(metavar="PEOPLE", help="How many there are.")]


def _print(answer: dict[str, Any], as_json: bool) -> None:
    width = max(map(len, answer)) + 2
    lines = (f"{name.replace('_', ' '):<{width}}{_plain(value)}" for name, value in answer.items())
    print(json.dumps(answer, indent=1) if as_json else "\n".join(lines))


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_plain, value))
    return "out of reach" if value is None else format(value, ",.0f" if 1e5 <= abs(value) < 1e15 else ",.6g")


@limits.command(cls=SeveralValues)
def names(
    file: Annotated[str, Argument(metavar="FILE", help="A list with one record for each person.")],
    fields: Annotated[list[str], Option(metavar="COLUMN...", help="The columns to identify people by.")],
    tolerance: Tolerance = 0.01,
    workers: Workers = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    scratch: Annotated[str | None, Option(metavar="DIR", help="Folder or URL for temporary files.")] = None,
    as_json: Json = False,
) -> None:
    """The best share of a file's people that its columns identify."""
    from linkcount.limits import names as count

    cluster: dict[str, Any] = {"workers": workers, "memory": memory, "scheduler": scheduler, "scratch": scratch}
    _print(count(file, fields, tolerance=tolerance, **cluster), as_json)


@limits.command(cls=SeveralValues)
def population(
    people: People,
    tables: Annotated[
        list[str] | None,
        Option(metavar="FILE...", help="One for each part of a name, with a column `percent` [default: US, 1990]."),
    ] = None,
    digits: Annotated[int, Option(metavar="N", help="Random digits that are known too.")] = 0,
    tail: Annotated[bool, Option("--tail", help="Give rare names to the people whom the tables leave out.")] = False,
    tolerance: Tolerance = 0.01,
    as_json: Json = False,
) -> None:
    """The best share of a population that names can identify."""
    from linkcount.pipeline.theory import answers

    _print(answers.population(people, tables or (), digits=digits, tail=tail, tolerance=tolerance), as_json)


@limits.command()
def derangements(people: People, as_json: Json = False) -> None:
    """How many people who share a name a guess gets right."""
    from linkcount.pipeline.theory import answers

    _print(answers.derangements(people), as_json)


@limits.command()
def gaussian(
    separation: Annotated[float, Option(metavar="D", help="Distance between neighbouring entities.")],
    sigma: Sigma,
    dimensions: Annotated[int, Option(metavar="P", help="Above 1, the accuracy is a lower bound.")] = 1,
    entities: Annotated[int | None, Option(metavar="K", help="Entities on the line.")] = None,
    records_per_entity: Annotated[int, Option(metavar="N", help="Used with --entities.")] = 1,
    tolerance: Tolerance = 0.01,
    as_json: Json = False,
) -> None:
    """The share of noisy records that go to the right entity."""
    from linkcount.pipeline.theory import answers

    crowd: dict[str, Any] = {"entities": entities, "records_per_entity": records_per_entity, "tolerance": tolerance}
    _print(answers.gaussian(separation, sigma, dimensions=dimensions, **crowd), as_json)


@limits.command()
def dimensions(
    entities: Annotated[int, Option(metavar="K", help="Entities in the unit ball.")],
    sigma: Sigma,
    accuracy: Annotated[float, Option(metavar="SHARE", help="The accuracy wanted.")] = 0.99,
    as_json: Json = False,
) -> None:
    """How many dimensions a wanted accuracy needs."""
    from linkcount.pipeline.theory import answers

    _print(answers.dimensions(entities, sigma, accuracy), as_json)


@limits.command()
def bayes(
    values: Annotated[tuple[float, float], Option(metavar="A B", help="Two records, or two true centres.")],
    sigma: Sigma,
    tau: Tau,
    weight_ratio: Annotated[float, Option(metavar="R", help="Ratio of the two components' weights.")] = 1.0,
    as_json: Json = False,
) -> None:
    """The Bayes factor for two entities against one, and its mean."""
    from linkcount.pipeline.theory import answers

    _print(answers.bayes(*values, sigma, tau, weight_ratio), as_json)


@limits.command(cls=SeveralValues)
def likelihood(
    values: Annotated[list[float], Option(metavar="Y...", help="The records.")],
    labels: Annotated[list[int], Option(metavar="K...", help="The component of each, from 0.")],
    sigma: Sigma,
    tau: Tau,
    weights: Annotated[
        list[float] | None, Option(metavar="W...", help="Of the components [default: equal, one for each record].")
    ] = None,
    as_json: Json = False,
) -> None:
    """The marginal likelihood of one way to group records."""
    from linkcount.pipeline.theory import answers

    _print(answers.likelihood(values, labels, sigma, tau, weights or ()), as_json)
