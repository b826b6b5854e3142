"""A small example with known truth, as a Python function."""

import os
from typing import Any

from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError, only_safe_errors

MARK = "made-by-demo"


@only_safe_errors()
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
    from linkcount.pipeline.core.system import make_private
    from linkcount.pipeline.folders.named import folder_named, require_writable
    from linkcount.pipeline.folders.written import Written, manifest_of
    from linkcount.pipeline.results.evaluate.scores import evaluate
    from linkcount.pipeline.simulation.lists import write_lists

    folder = folder_named("--out", out)
    example = folder / "example"
    if not folder.local:
        raise InputError("--out must be a local folder.")
    require_writable("--out", folder)
    if not folder.names():
        make_private(folder.url)
    elif not example.exists(MARK):
        raise InputError(f"{folder.url} holds files that the demo might replace. Name a new or empty folder as --out.")
    elif not Written.read(example, manifest_of("lists")):
        # Which files are still as the demo made them is unknown, so they will be set aside.
        Written(example, dict.fromkeys(example.names()), manifest_of("lists")).save()
    example.write_text(MARK, "")
    study = write_lists(example.url, kind, records=records, noise=noise, seed=seed, file_format="csv")
    summary = run(study, folder.url, seed=seed, prefect=prefect)
    return evaluate(folder.url, (example / "truth.csv").url) | {"summary": summary}
