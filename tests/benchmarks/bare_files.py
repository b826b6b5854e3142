"""F1 of each labelled set with its study, and as bare files.

python tests/benchmarks/bare_files.py ../shared/data/labelled/*/
"""

import sys
import tempfile
from pathlib import Path

from linkcount.api.run import run
from linkcount.pipeline.results.evaluate.scores import evaluate


def f1(source, truth):
    with tempfile.TemporaryDirectory() as folder:
        run(source, f"{folder}/run", prefect=False)
        return f"{evaluate(f'{folder}/run', truth)['f1']:.4f}"


if __name__ == "__main__":
    print("| Set | With its study | Bare files |\n|---|---|---|")
    for folder in map(Path, sys.argv[1:]):
        truth, study = folder / "truth.csv", folder / "study.toml"
        files = sorted(set(folder.glob("*.csv")) - {truth})
        print(f"| `{folder.name}` | {f1(study, truth) if study.exists() else ''} | {f1(files, truth)} |", flush=True)
