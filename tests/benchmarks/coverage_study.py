"""How often the interval covers the true population, from raw records with default settings. Prints Markdown.

    python tests/benchmarks/coverage_study.py [--populations 120] [--seed 0] [--results FILE]

Beside each run stand the same estimator on the table as linked, and on the true table. Where the corrected figure is
off and the one from the true table is not, the fault is in the linkage or its correction, not in the model.
"""

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pyarrow.parquet

from linkcount.api.run import run
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.population.estimators.choice import estimate_table
from linkcount.pipeline.population.estimators.result import Options
from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.population.strata import read_strata
from linkcount.pipeline.simulation.lists import write_lists

KINDS = ("households", "conflict")
NOISES = (1.0, 2.0, 0.5)
CAPTURES = ("independent", "dependent", "heterogeneous", "both")


def true_table(folder, lists):
    truth = pyarrow.parquet.read_table(folder / "truth.parquet").to_pydict()
    history = np.zeros(max(truth["entity"]) + 1, dtype=np.int64)
    np.bitwise_or.at(history, truth["entity"], [1 << lists.index(source) for source in truth["source"]])
    return Table.of(lists, history[history > 0], np.ones(np.count_nonzero(history)))


def one_population(kind, noise, capture, seed):
    rng = np.random.default_rng(seed)
    pair = tuple(sorted(rng.choice(3, 2, replace=False).tolist()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        study = write_lists(
            folder,
            kind,
            records=int(rng.integers(15_000, 27_000)),  # dependence and heterogeneity add up to a tenth
            seed=seed,
            noise=noise,
            dependence={pair: rng.uniform(1.2, 2.5)} if capture in ("dependent", "both") else 1.0,
            heterogeneity=rng.uniform(0.3, 0.9) if capture in ("heterogeneous", "both") else 0.0,
        )
        with contextlib.redirect_stderr(io.StringIO()):
            summary = run(study, folder / "run", prefect=False)
        people = json.loads((folder / "population.json").read_text())["population"]
        corrected, linked, *_ = read_strata(stage_folders(Folder.at(folder / "run"))["tabulate"]).tables()[0]
        true = true_table(folder, corrected.lists)

    def relative(figures):  # a run without an estimate counts as a miss
        return [(figures or {}).get(key) or np.nan for key in ("lower", "estimate", "upper")] / np.float64(people)

    def by_lists(table):
        return np.bincount(table.on.sum(axis=1), table.counts, 4)[1:]

    population = summary["population"] or {}
    return {
        "kind": kind,
        "noise": noise,
        "capture": capture,
        "seed": seed,
        "records": sum(summary["records"].values()),
        "corrected": relative(population).tolist(),
        "uncorrected": relative(population.get("uncorrected")).tolist(),
        "true links": relative(vars(estimate_table(true, Options()))).tolist(),
        "corrected table": (by_lists(corrected) / by_lists(true) - 1).tolist(),
        "linked table": (by_lists(linked) / by_lists(true) - 1).tolist(),
    }


def groups(results):
    yield "All", results
    yield "Noise 1, homogeneous capture", [r for r in results if r["noise"] == 1 and r["capture"] in CAPTURES[:2]]
    for kind, noise in product(KINDS, sorted(NOISES)):
        yield f"`{kind}`, noise {noise:g}", [r for r in results if (r["kind"], r["noise"]) == (kind, noise)]
    for capture in CAPTURES:
        yield f"Capture: {capture}", [r for r in results if r["capture"] == capture]


def report(results):
    def route(members, name):
        lower, estimate, upper = np.array([member[name] for member in members]).T
        covered = np.mean((lower <= 1) & (upper >= 1))
        return f"{covered:.0%} | {np.nanmean(estimate) - 1:+.1%} | {np.nanmedian(upper - lower) / 2:.1%}"

    def table_bias(members, name):
        return ", ".join(f"{bias:+.1%}" for bias in np.mean([member[name] for member in members], axis=0))

    routes, found = ("corrected", "uncorrected", "true links"), [group for group in groups(results) if group[1]]
    print("| Populations | Runs | " + " | ".join(f"{name.capitalize()}: covered | bias | ±" for name in routes) + " |")
    print("|---" * 11 + "|")
    for label, members in found:
        print(f"| {label} | {len(members)} | {' | '.join(route(members, name) for name in routes)} |")
    print("\nMean error in the number of people on one, two and three lists:\n")
    print("| Populations | Corrected | As linked |\n|---|---|---|")
    for label, members in found:
        print(f"| {label} | {table_bias(members, 'corrected table')} | {table_bias(members, 'linked table')} |")
    records = [result["records"] for result in results]
    print(f"\nThe populations have {min(records):,} to {max(records):,} records.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--populations", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0, help="of the first population")
    parser.add_argument("--results", type=Path, help="also write each population's figures here, as JSON lines")
    options = parser.parse_args()
    results = []
    designs = islice(cycle(product(CAPTURES, NOISES, KINDS)), options.populations)
    for seed, (capture, noise, kind) in enumerate(designs, options.seed):
        results.append(one_population(kind, noise, capture, seed))
        print(f"{len(results)} of {options.populations}", file=sys.stderr)
        if options.results:
            options.results.write_text("".join(json.dumps(result) + "\n" for result in results))
    report(results)
