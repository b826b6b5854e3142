"""`linkcount demo`."""

from typing import Annotated

from typer import Option

from linkcount.cli.evaluate import describe
from linkcount.cli.options import Prefect, Seed
from linkcount.cli.screen import print_warnings


def demo(
    out: Annotated[str, Option(metavar="DIR", help="A new folder for the example and its results.")],
    kind: Annotated[str, Option(metavar="NAME", help="The population: households, conflict or noisy.")] = "households",
    records: Annotated[int, Option(metavar="N", help="About how many records to make.")] = 20_000,
    noise: Annotated[float, Option(metavar="X", help="Multiplies every error rate.")] = 1.0,
    seed: Seed = 0,
    prefect: Prefect = True,
) -> None:
    """Run an example with known truth. Its estimates are printed beside the true values."""
    from linkcount.api.demo import demo as run_demo

    scores = run_demo(out, kind=kind, records=records, noise=noise, seed=seed, prefect=prefect)
    print_warnings(scores["summary"]["warnings"])
    out = out.rstrip("/")
    print(f"{scores['records']:,} records of made-up people, linked and counted without sight of the truth:\n")
    print(describe(scores))
    print(f"\nReport: {out}/report.html\nLists, study and truth: {out}/example")
    if prefect:
        print("The run in Prefect's UI: linkcount ui")
