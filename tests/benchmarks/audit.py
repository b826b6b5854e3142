"""How often an audit that is answered from the truth covers a run's true error rates.

python tests/benchmarks/audit.py RUN TRUTH [RUN TRUTH ...] --trials 200 --size 400
"""

import argparse
from unittest.mock import patch

import numpy as np

import linkcount
from linkcount.pipeline.decisions.pairs import Decision
from linkcount.pipeline.records.text_table import read_text_table
from linkcount.pipeline.results.audit import draw
from linkcount.pipeline.results.audit.measure import Measured
from linkcount.pipeline.results.finished import Finished

RATES = ("false_match_rate", "missed_match_rate")


def people(truth):
    rows = read_text_table(truth, ["source", "rec_id", "entity"]).to_pylist()
    return {(row["source"], row["rec_id"]): row["entity"] for row in rows}


def trials(run, truth, count, size=400):
    """Return [rate, trial, (estimate, lower, upper)], and the true rates."""
    finished = Finished.at(run)
    person = people(truth)
    entities = finished.entities(person)
    scores = linkcount.evaluate(run, truth)
    found = []
    with patch.object(draw, "_look_alikes", return_value=draw._look_alikes(finished)):  # no seed changes them
        for seed in range(count):
            sample = draw.draw_sample(finished, size, seed)
            answers = [
                Decision(one.a, one.b, "same" if person[one.a] == person[one.b] else "different")
                for one in sample.pairs
            ]
            rates = Measured.of(sample, answers, answers, entities, scores["pairs_linked"]).rates()
            found.append([list(rates[name].values()) for name in RATES])
    return np.swapaxes(found, 0, 1), [scores[name] for name in RATES]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--size", type=int, default=400)
    asked = parser.parse_args()
    print("| Run | Rate | True | Mean estimate | Covered | Median interval | Upper under 5% |\n" + "|---" * 7 + "|")
    for run, truth in zip(asked.runs[::2], asked.runs[1::2], strict=True):
        for name, found, true in zip(RATES, *trials(run, truth, asked.trials, asked.size), strict=True):
            estimate, lower, upper = found.T
            covered = np.mean((lower <= true) & (true <= upper))
            interval = f"{np.median(lower):.1%} to {np.median(upper):.1%}"
            cells = [run, name, f"{true:.1%}", f"{estimate.mean():.1%}", f"{covered:.0%}", interval]
            print(f"| {' | '.join(cells)} | {np.mean(upper < 0.05):.0%} |", flush=True)


if __name__ == "__main__":
    main()
