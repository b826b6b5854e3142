"""F1, and the estimated error rates beside the true ones, with default settings.

python tests/benchmarks/accuracy.py ../shared [--seed N] [--only WORD...]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from measure import chosen, heading, make_lists, row, score

from linkcount.api.run import run
from linkcount.pipeline.simulation.lists import write_lists


def inputs(options, scratch):
    """For each row, a function that gives the folder of its study and its truth."""

    def conflict(noise):
        settings = {"records": options.records, "seed": options.seed, "noise": noise}
        return write_lists(scratch / f"conflict{noise}", "conflict", **settings).parent

    studies = sorted(options.shared.glob("data/labelled/*/study.toml"))
    households = partial(make_lists, options.shared, scratch, options.records, options.seed)
    return {study.parent.name: partial(Path, study.parent) for study in studies} | {
        f"{name}, noise {noise}": partial(make, noise)
        for name, make in (("make_lists.py", households), ("conflict", conflict))
        for noise in (1, 2)
    }


def population(scores):
    if not (scores["population_true"] and scores["population_estimated"]):
        return "", ""
    estimate, lower, upper = (scores[f"population_{key}"] for key in ("estimated", "lower", "upper"))
    return (
        f"{scores['population_true']:,}",
        f"{estimate:,.0f} ({lower:,.0f} to {f'{upper:,.0f}' if upper else 'no limit'})",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds tools/ and data/")
    parser.add_argument("--seed", type=int, default=101, help="of the generated lists")
    parser.add_argument("--records", type=int, default=100_000, help="in the generated lists")
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD", help="the rows whose name holds one of these")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = inputs(options, Path(scratch))
        names = chosen(rows, options.only)
        heading(
            "Input",
            "Records",
            "F1",
            "False matches",
            "estimated",
            "Missed matches",
            "estimated",
            "Population",
            "estimated",
        )
        for number, name in enumerate(names):
            folder, out = rows[name](), Path(scratch, f"run{number}")
            summary = run(folder / "study.toml", out, prefect=False)
            scores = score(options.shared, out, next(folder.glob("truth.*")))
            rates = [scores[f"{rate}_match_rate{kind}"] for rate in ("false", "missed") for kind in ("", "_estimated")]
            records = f"{sum(summary['records'].values()):,}"
            row(name, records, f"{scores['f1']:.4f}", *(f"{rate:.2%}" for rate in rates), *population(scores))


if __name__ == "__main__":
    main()
