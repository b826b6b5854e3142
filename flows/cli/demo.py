"""`linkcount demo`."""

import sys
from typing import Annotated

from typer import Option

from flows.cli.evaluate import describe
from flows.cli.options import Seed


def demo(
    out: Annotated[str, Option(metavar="DIR", help="A new folder for the example and its results.")],
    kind: Annotated[str, Option(metavar="NAME", help="The population: households, conflict or noisy.")] = "households",
    records: Annotated[int, Option(metavar="N", help="About how many records to make.")] = 20_000,
    noise: Annotated[float, Option(metavar="X", help="Multiplies every error rate.")] = 1.0,
    seed: Seed = 0,
    prefect: Annotated[bool, Option(help="Record the run in Prefect, which costs a few seconds.")] = True,
) -> None:
    """Make three small lists with known truth, run them, and print the estimates beside the true values."""
    from flows.demo import demo as run_demo

    scores = run_demo(out, kind=kind, records=records, noise=noise, seed=seed, prefect=prefect)
    for warning in scores["summary"]["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    out = out.rstrip("/")
    print(f"{scores['records']:,} records of made-up people, linked and counted without sight of the truth:\n")
    print(describe(scores))
    print(f"\nReport: {out}/report.html\nLists, study and truth: {out}/example")
