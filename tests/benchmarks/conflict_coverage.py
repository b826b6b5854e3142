"""How often the default's intervals cover the truth in generated conflicts, from raw records. Prints Markdown.

    python tests/benchmarks/conflict_coverage.py [--conflicts 102] [--seed 0] [--people 4000] [--results FILE]

Each conflict has lists with gaps, copying, nameless rows, rows for several people and blank perpetrators; see
`write_conflict`. The study asks for year by region by perpetrator, and states nothing about any of that.
"""

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from itertools import cycle
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pandas as pd

import linkcount

COLUMNS = {"death_date:year": "year"}
MARGINS = {"Year": ["year"], "Region": ["region"], "Perpetrator": ["perpetrator"], "Year by region": ["year", "region"]}
FEWEST = 10  # people in a stratum, for its interval to be scored


def covered(draws, truth):
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return np.mean((lower <= truth) & (truth <= upper))


def one_conflict(seed, lists, people):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = linkcount.write_conflict(folder, people=people, lists=lists, seed=seed)
        with contextlib.redirect_stderr(io.StringIO()):
            summary = linkcount.run(study, folder / "run", prefect=False, workers=1)
        result = {
            "seed": seed,
            "lists": lists,
            "failed": [one["name"] for one in summary["checks"] if not one["passed"]],
        }
        if not (population := summary["population"]):
            return result
        truth = pd.read_parquet(folder / "people.parquet").astype(str)
        draws = pd.read_parquet(folder / "run" / "draws.parquet").rename(columns=COLUMNS)

    def margin(columns):
        """A stratum that the run lacks counts as 0 in every draw."""
        true = truth.groupby(columns).size()
        true = true[true >= FEWEST]
        drawn = draws.pivot_table("population", "draw", columns, "sum").reindex(columns=true.index, fill_value=0)
        return drawn, true

    result |= {name: covered(*(side.to_numpy() for side in margin(columns))) for name, columns in MARGINS.items()}
    drawn, true = margin(["perpetrator"])
    copies = summary["counting"]["copies"]
    return result | {
        "Total": float(population["lower"] <= people <= population["upper"]),
        "State over Rebels": covered(drawn["State"] / drawn["Rebels"], true["State"] / true["Rebels"]),
        "bias": population["estimate"] / people - 1,
        "uncorrected": population["uncorrected"]["estimate"] / people - 1,
        "half_width": (population["upper"] - population["lower"]) / 2 / people,
        "copying found": any({one["list"], one["of"]} == {"press", "church"} for one in copies),
        "wrong copier named": any(one["list"] == "church" and one["direction_known"] for one in copies),
        "false copying": any({one["list"], one["of"]} != {"press", "church"} for one in copies),
    }


def report(results):
    """A run that gives no estimate counts as a miss."""
    table = pd.DataFrame(results)
    scored = ["Total", *MARGINS, "State over Rebels"]
    print(f"| Lists | Runs | Mean bias | ± | {' | '.join(scored)} |\n" + "|---" * (4 + len(scored)) + "|")
    for label, some in [("All", table), *table.groupby("lists")]:
        shares = " | ".join(f"{some[name].fillna(0).mean():.0%}" for name in scored)
        print(f"| {label} | {len(some)} | {some['bias'].mean():+.1%} | {some['half_width'].median():.1%} | {shares} |")
    print(f"\nRuns without an estimate: {table['bias'].isna().sum()}.")
    for name in ("copying found", "wrong copier named", "false copying"):
        print(f"{name.capitalize()}: {table[name].sum()} of {len(table)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conflicts", type=int, default=102)
    parser.add_argument("--seed", type=int, default=0, help="of the first conflict")
    parser.add_argument("--people", type=int, default=4000)
    parser.add_argument("--results", type=Path, help="also write each conflict's figures here, as JSON lines")
    options = parser.parse_args()
    results = []
    for seed, lists in zip(range(options.seed, options.seed + options.conflicts), cycle((3, 4, 5))):
        results.append(one_conflict(seed, lists, options.people))
        print(f"{len(results)} of {options.conflicts}", file=sys.stderr)
        if options.results:
            options.results.write_text("".join(json.dumps(result) + "\n" for result in results), "utf-8")
    report(results)
