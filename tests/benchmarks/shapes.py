"""Accuracy, stated error rates and coverage over many small shapes of data, each drawn whole from its seed.

python tests/benchmarks/shapes.py --seeds 1 60
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measure import heading, row

import linkcount
from linkcount.pipeline.simulation.shapes import Shape

RATES = ("false_match_rate", "missed_match_rate")


def is_calibrated(scores):
    """Both stated rates are within 1.5 times the truth, or 0.005."""
    pairs = [(scores[rate], scores[f"{rate}_estimated"]) for rate in RATES]
    return all(abs(true - stated) <= max(0.5 * min(true, stated), 0.005) for true, stated in pairs)


def count_error(scores):
    """The relative bias, the relative half-width and whether the interval covers. A withheld count does not."""
    true, estimate, lower, upper = (scores[f"population_{key}"] for key in ("true", "estimated", "lower", "upper"))
    if estimate is None or upper is None:
        return np.nan, np.nan, False
    return estimate / true - 1, (upper - lower) / 2 / true, lower <= true <= upper


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1, 60), metavar=("FIRST", "LAST"))
    first, last = parser.parse_args().seeds
    heading("Seed", "Lists", "Fields", "F1", "False matches", "estimated", "Missed matches", "estimated", "Count")
    results = []
    for seed in range(first, last + 1):
        shape = Shape.drawn(seed)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            linkcount.run(shape.write(folder), folder / "run", prefect=False, workers=1)
            scores = linkcount.evaluate(folder / "run", folder / "truth.parquet")
        bias, half_width, covers = count_error(scores)
        results.append((scores["f1"], is_calibrated(scores), covers, bias, half_width))
        rates = [f"{scores[rate + kind]:.2%}" for rate in RATES for kind in ("", "_estimated")]
        count = f"{bias:+.1%} ± {half_width:.1%}"
        row(str(seed), str(len(shape.capture)), " ".join(shape.fields), f"{scores['f1']:.4f}", *rates, count)
    f1, calibrated, covered, bias, half_width = np.nanmean(np.array(results, float), axis=0)
    print(f"\nMean F1 {f1:.4f}. Both rates right in {calibrated:.0%}. Intervals cover in {covered:.0%}.")
    print(f"Mean bias of the count {bias:+.1%}, and mean half-width {half_width:.1%}.")


if __name__ == "__main__":
    main()
