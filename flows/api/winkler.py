"""`linkcount simulate winkler`: each of Winkler's variants, and our default, on files like his."""

import io
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.job import open_job
from linkcount.options import Options, Place
from linkcount.pipeline.blocking.lookup import find_records
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import patterns_from_arrow
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.decisions.pairs import COLUMNS, DIFFERENT, SAME, pair_cells
from linkcount.pipeline.folders.named import folder_named
from linkcount.pipeline.folders.written import own_files
from linkcount.pipeline.model.fitted import Fitted
from linkcount.pipeline.results.evaluate.scores import score
from linkcount.pipeline.results.evaluate.tails import Table, draw_tails, largest_gaps, tail_table
from linkcount.pipeline.runner.stages import STAGES, Job
from linkcount.pipeline.simulation.census import SETS, write_census

_HIS = {"levels": "winkler", "fit": "blocked"}
_INTERACTIONS = [["last_name", "house_number", "phone"], ["house_number", "street"]]
VARIANTS: dict[str, dict[str, Any]] = {
    "3 classes": _HIS,
    "2 classes": _HIS | {"classes": 2},
    "interactions": _HIS | {"interactions": _INTERACTIONS},
    "delta 0.001": _HIS | {"delta": 0.001},
    "pseudo-truth": _HIS | {"pseudo_truth": True},
    "labels, lambda 0.5": _HIS | {"decisions": "labels.csv"},
    "labels, lambda 0.99": _HIS | {"decisions": "labels.csv", "label_weight": 0.99},
    "all pairs, his levels": {"levels": "winkler"},
    "default": {},
}
_DRAWN = ("3 classes", "pseudo-truth", "labels, lambda 0.5", "labels, lambda 0.99", "default")
_DOUBTFUL = 3  # the labelled pairs are drawn from this many times their number, the nearest to even odds


def reproduce(out: Place | None = None, *, sets: Sequence[str] = "ABC", seed: int = 0) -> list[dict[str, Any]]:
    """Return a row for each set and variant. With `out`, write winkler.csv and the tail plots, winkler.png, there."""
    if not sets or set(sets) - set(SETS):
        raise InputError(f"Choose sets from {', '.join(SETS)}.")
    target = folder_named("--out", out) if out else None
    Options(seed=seed).check()
    rows = []
    tails = {}
    for name in dict.fromkeys(sets):
        with tempfile.TemporaryDirectory() as folder:
            results = _run_set(Path(folder), name, seed)
        rows += [{"set": name, "variant": variant} | row for variant, (row, _) in results.items()]
        tails[name] = {variant: results[variant][1] for variant in _DRAWN}
    if target:
        with own_files(target, "simulate", ["winkler.csv", "winkler.png"]):
            write_csv(target, "winkler.csv", [rows[0], *(row.values() for row in rows)])
            with target.create("winkler.png") as file:
                draw_tails(tails, file)
    return rows


def _run_set(folder: Path, name: str, seed: int) -> dict[str, tuple[dict[str, Any], Table]]:
    """The variants share one run's folder, so that they reuse each other's comparisons."""
    content, truth = write_census(folder, SETS[name], [seed, ord(name)])
    results = {}
    for variant, linkage in VARIANTS.items():
        study = make_study(content | {"linkage": linkage}, str(folder))
        say(f"{name}: {variant}")
        options = Options(workers=1, seed=seed)
        with redirect_stderr(io.StringIO()), open_job(study, Folder.at(folder / "run"), options) as job:
            for stage in list(STAGES)[: list(STAGES).index("resolve") + 1]:
                job.run_stage(stage)
        tails = tail_table(job.folders, truth)
        results[variant] = _of_pairs(tails) | _of_entities(job, truth), tails
        if variant == "3 classes":
            _label(job.folders, truth, SETS[name].labelled, Folder.at(folder), seed)
    return results


def _of_pairs(tails: Table) -> dict[str, Any]:
    """His measure: link every compared pair whose odds are at least even, with no regard to its rivals."""
    even = min(int(np.searchsorted(tails["log_odds"], 0)), len(tails["pairs"]) - 1)
    rates = {
        f"{name}_{which}": float(tails[f"{column}_{which}"][even])
        for name, column in (("false", "false_match_rate"), ("missed", "matches_below"))
        for which in ("estimated", "true")
    }
    return (
        {"pairs": int(tails["pairs"].sum()), "matches": int(tails["matches_true"].sum())} | rates | largest_gaps(tails)
    )


def _of_entities(job: Job, truth: pa.Table) -> dict[str, Any]:
    found = pq.read_table(f"{job.folders['resolve'].url}/publish/entities.parquet")
    both = found.join(truth, ["source", "record_id"], ["source", "rec_id"]).combine_chunks()
    true = score(both["entity_id"].chunk(0).dictionary_encode().indices.to_numpy(), both["entity"].to_numpy())
    rates = {
        f"entity_{name}_{which}": figures[f"{name}_match_rate"]
        for name in ("false", "missed")
        for which, figures in (("estimated", job.summary["linkage"]), ("true", true))
    }
    return rates | {"f1": true["f1"]}


def _label(stages: dict[str, Folder], truth: pa.Table, size: int, folder: Folder, seed: int) -> None:
    """Write the truth about a sample of doubtful pairs, as a faultless clerk would decide them."""
    fitted = Fitted.read(stages["fit"])
    found = find_records(stages, truth)
    compared = Compared.read(stages["fit"], stages["compare"])
    files = range(compared.tasks)
    pairs = pa.concat_tables(compared.pairs(number) for number in files)
    doubt = np.abs(fitted.model.log_odds(patterns_from_arrow(pairs["pattern"])))
    chosen = np.random.default_rng(seed).permutation(np.argsort(doubt, kind="stable")[: _DOUBTFUL * size])[:size]
    by_position = truth.take(found.asked[np.argsort(found.position)])
    rows = [
        [
            *pair_cells((a["source"], a["rec_id"]), (b["source"], b["rec_id"])),
            SAME if a["entity"] == b["entity"] else DIFFERENT,
        ]
        for a, b in zip(*(by_position.take(pairs[end].take(chosen)).to_pylist() for end in "ab"), strict=True)
    ]
    write_csv(folder, "labels.csv", [COLUMNS, *rows])
