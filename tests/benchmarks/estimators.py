"""Time the population estimators, and print Markdown tables.

    python tests/benchmarks/estimators.py [--reference FOLDER] [--only reference|command|scale]

FOLDER holds `reference.json`, with the published tables and the times of the R packages on them.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np

from linkcount.api.estimate import estimate
from linkcount.pipeline.simulation.lists import catch


def timed(*arguments, **settings):
    start = time.process_time()
    result = estimate(*arguments, **settings)
    return result, time.process_time() - start


def against_r(folder):
    tables = json.loads((folder / "reference.json").read_text())["tables"]
    for model in ("sparse", "latent-class"):  # imports and compiles
        estimate(folder / tables["korea"]["file"], model)
    print("| Table | Job | R | linkcount | Times faster |\n|---|---|---|---|---|")
    for name, entry in tables.items():
        path = folder / entry["file"]
        search = entry["Rcapture"].get("closedpMS.t") if len(entry["lists"]) == 5 else None
        for job, model, theirs in [
            ("BIC search", "bic", search),
            ("Bootstrap", "sparse", entry.get("SparseMSE", {}).get("bca")),
        ]:
            if theirs:
                ours, seconds = timed(path, model)[1], theirs["cpu_seconds"]
                print(f"| {name} | {job} | {seconds:.1f} s | {ours:.2f} s | {seconds / ours:,.0f} |", flush=True)
        runs = entry["LCMCR"]["runs"]
        theirs = sum(run["effective_sample_size"] for run in runs) / sum(run["cpu_seconds"] for run in runs)
        result, seconds = timed(path, "latent-class")
        ours = result["effective_sample_size"] / seconds
        note = "" if result["converged"] else ", not converged"
        print(
            f"| {name} | Effective samples{note} | {theirs:,.0f}/s | {ours:,.0f}/s | {ours / theirs:,.1f} |", flush=True
        )


def command(folder):
    def seconds(*arguments):
        times = []
        for _ in range(3):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(arguments, check=True, capture_output=True)
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        return min(times)

    ours = seconds(Path(sys.executable).with_name("linkcount"), "estimate", folder / "tables" / "kosovo.csv")
    peer = seconds(sys.executable, "-c", "import scipy.stats")
    print(f"`linkcount estimate` on Kosovo: {ours:.2f} s, {ours / peer:.2f} times `import scipy.stats`.")


def simulated(lists, strata, people):
    caught = catch(np.random.default_rng(0), people * strata, np.full(lists, 1.2 / lists), 1.5, 0.3)
    keys = (np.arange(people * strata) % strata << lists) + (1 << np.arange(lists)) @ caught
    cells, counts = np.unique(keys[caught.any(axis=0)], return_counts=True)
    return {f"list{i}": cells >> i & 1 for i in range(lists)} | {"stratum": cells >> lists, "count": counts}


def scale():
    sizes = [(3, 1, 20_000), (5, 1, 20_000), (10, 1, 20_000), (20, 1, 20_000), (3, 100, 400), (3, 1000, 400)]
    estimate(simulated(3, 1, 100), "latent-class")
    print("| Model | " + " | ".join(f"{lists} lists" if n == 1 else f"{n:,} strata" for lists, n, _ in sizes) + " |")
    print("|---" * (1 + len(sizes)) + "|")
    for model in ("average", "Mt", "Mh-chao", "Mth-darroch", "bic", "sparse", "graphical", "latent-class"):
        cells = []
        for size in sizes:
            if model == "latent-class" and size[1] > 100:
                cells.append("not timed")
                continue
            result, seconds = timed(simulated(*size), model, "stratum")
            cells.append("refused" if result["estimate"] is None else f"{seconds:.2f} s")
        print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--reference", type=Path, default=Path(__file__).resolve().parents[3] / "shared/data/capture_tables"
    )
    parser.add_argument("--only", choices=["reference", "command", "scale"])
    options = parser.parse_args()
    print("Times are CPU seconds.")
    for part, measure in {
        "reference": lambda: against_r(options.reference),
        "command": lambda: command(options.reference),
        "scale": scale,
    }.items():
        if options.only in (None, part):
            print()
            measure()
