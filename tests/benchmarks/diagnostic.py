"""Hold the limits diagnostic to the truth, on generated lists from easy to hopeless. Prints a Markdown table.

    python tests/benchmarks/diagnostic.py DIR [--seed N] [--cases NUMBER...] [--seconds N]

Exits with status 1 if a ceiling is over 0.01 below the accuracy reached, or a verdict promises more than is true.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from linkcount.pipeline.results.evaluate.scores import evaluate
from linkcount.pipeline.simulation.lists import write_lists
from linkcount.pipeline.theory.verdict import MOST_FALSE, MOST_MISSED

CASES = [
    ("households", 10_000, 1, ""),
    ("households", 100_000, 1, ""),
    ("households", 10_000, 3, ""),
    ("households", 10_000, 6, ""),
    ("conflict", 10_000, 1, ""),
    ("conflict", 10_000, 3, ""),
    ("noisy", 13_000, 1, ""),
    ("noisy", 13_000, 2, ""),
    ("households", 10_000, 1, "first_name last_name birth_date"),
    ("households", 10_000, 1, "first_name last_name city"),
    ("households", 2_000, 0, "first_name last_name"),
    ("households", 100_000, 0, "first_name last_name"),
    ("households", 10_000, 1, "first_name last_name"),
    ("households", 10_000, 1, "sex birth_date city"),
    ("households", 10_000, 1, "house_number street postcode"),
    ("households", 5_000, 1, "first_name sex city"),
    ("households", 5_000, 1, "last_name"),
    ("households", 5_000, 1, "sex city"),
    ("conflict", 10_000, 1, "name"),
    ("conflict", 5_000, 1, "sex age death_date district village"),
    ("conflict", 5_000, 1, "given_names sex region"),
    ("households", 5_000, 0, "last_name house_number street postcode"),
    ("conflict", 10_000, 2, ""),
    ("noisy", 13_000, 1.5, ""),
    ("households", 10_000, 4.5, ""),
]
RATE_SLACK = 1.5  # a verdict rests on estimated rates, which are only meant to be right within this factor
VERDICTS = ["neither", "totals", "links"]
HEADINGS = ["Population", "Records", "Noise", "Fields", "Sharing (true)", "Ceiling", "With noise", "Reached"]
HEADINGS += ["False, missed", "Count off by", "Verdict (true)"]


def true_sharing(folder):
    truth = pd.read_parquet(folder / "truth.parquet")
    lists = [pd.read_parquet(folder / f"{source}.parquet").assign(source=source) for source in truth.source.unique()]
    records = pd.concat(lists).merge(truth).drop(columns=["source", "rec_id"]).fillna("")
    return (records.groupby(list(records.columns.drop("entity"))).entity.transform("nunique") > 1).mean()


def true_verdict(scores, slack=1.0):
    """Totals deserve trust if the interval covers the population and the estimate is within a tenth of it."""
    if max((scores["false_match_rate"] or 0) / MOST_FALSE, scores["missed_match_rate"] / MOST_MISSED) <= slack:
        return "links"
    people, estimate = scores["population_true"], scores["population_estimated"]
    if not estimate or abs(estimate / people - 1) > 0.1:
        return "neither"
    return "totals" if scores["population_lower"] <= people <= (scores["population_upper"] or people) else "neither"


def check(folder, case, seed, seconds):
    """Return the case's cells, and whether the diagnostic held."""
    kind, records, noise, fields = case
    study = write_lists(folder, kind, records=records, noise=noise, fields=fields.split(), seed=seed)
    command = [Path(sys.executable).with_name("linkcount"), "run", study, "--out", folder / "run", "--no-prefect"]
    cells = [kind, f"{records:,}", str(noise), fields.replace(" ", ", ") or "all"]
    try:
        subprocess.run(command, check=True, capture_output=True, timeout=seconds)
    except subprocess.SubprocessError as error:
        return [*cells, type(error).__name__], False
    scores = evaluate(folder / "run", folder / "truth.parquet")
    limits, deserved = json.loads((folder / "run" / "summary.json").read_text())["limits"], true_verdict(scores)
    estimate = scores["population_estimated"]
    cells += [
        f"{limits['share_sharing_values']:.3f} ({true_sharing(folder):.3f})",
        *(f"{share:.3f}" for share in (limits["accuracy_ceiling"], limits["accuracy_with_noise"], scores["accuracy"])),
        f"{scores['false_match_rate'] or 0:.2f}, {scores['missed_match_rate']:.2f}",
        f"{estimate / scores['population_true'] - 1:+.0%}" if estimate else "none",
        f"{limits['verdict']} ({deserved})",
    ]
    is_modest = VERDICTS.index(limits["verdict"]) <= VERDICTS.index(true_verdict(scores, RATE_SLACK))
    return cells, is_modest and limits["accuracy_ceiling"] >= scores["accuracy"] - 0.01


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)))
    parser.add_argument("--seconds", type=int, default=600, help="the time allowed for one run")
    options = parser.parse_args()
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    failed = []
    for number in options.cases:
        cells, held = check(options.folder / str(number), CASES[number], options.seed, options.seconds)
        print("|", " | ".join(cells), "|", flush=True)
        failed += [number] * (not held)
    sys.exit(f"Failed cases: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
