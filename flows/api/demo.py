"""A small example with known truth, as a Python function."""

import os
from pathlib import Path
from typing import Any

from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError

MARK = "made-by-demo"


def demo(
    out: str | os.PathLike[str],
    *,
    kind: str = "households",
    records: int = 20_000,
    noise: float = 1.0,
    seed: int = 0,
    prefect: bool = True,
) -> dict[str, Any]:
    """Make lists in `out`/example, run them into `out`, and return what `evaluate` finds, with the run's `summary`."""
    from linkcount.pipeline.results.evaluate.scores import evaluate
    from linkcount.pipeline.simulation.lists import write_lists

    folder = Path(out).expanduser()
    example = folder / "example"
    if "://" in os.fspath(out) or folder.is_file():
        raise InputError("--out must be a local folder.")
    if folder.exists() and any(folder.iterdir()) and not (example / MARK).exists():
        raise InputError(f"{folder} holds files that the demo might replace. Choose a new or empty folder for --out.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    example.mkdir(exist_ok=True)
    (example / MARK).touch()
    study = write_lists(example, kind, records=records, noise=noise, seed=seed, file_format="csv")
    summary = run(study, folder, seed=seed, prefect=prefect)
    return evaluate(folder, example / "truth.csv") | {"summary": summary}
