"""Measure a finished run against labels."""

import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.named import folder_named
from linkcount.pipeline.folders.run_folder import read_summary, stage_folders
from linkcount.pipeline.records.frames import is_path
from linkcount.pipeline.records.text_table import read_text_table
from linkcount.pipeline.results.evaluate.pairs import has_pairs, pair_scores, score_pairs
from linkcount.pipeline.theory.matching import correct_records, overlaps

KEY = ["source", "rec_id"]


def evaluate(run: str | os.PathLike[str], truth: Any, tails: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """Return the run's true error rates and counts, beside its own estimates of them.

    `truth` is a file, Arrow table or frame with the columns `source`, `rec_id` and `entity`. Records that it omits or
    leaves blank are not scored. Or it labels pairs, with the columns of a decisions file. A `population.json` beside
    the file gives the true population. A figure that the labels cannot give is None. With `tails`, Winkler's tail plots
    and their table are written to that folder.
    """
    folder = Folder.at(run)
    summary = read_summary(folder)
    if has_pairs(truth):
        if tails:
            raise InputError("--tails needs labels for records (source, rec_id, entity), and not for pairs.")
        scores = score_pairs(folder, truth)
    else:
        scores = _score_records(folder, summary, truth, tails)
    linkage, population, limits = (summary.get(key) or {} for key in ("linkage", "population", "limits"))
    return scores | {
        "false_match_rate_estimated": linkage.get("false_match_rate"),
        "missed_match_rate_estimated": linkage.get("missed_match_rate"),
        "accuracy_ceiling": limits.get("accuracy_ceiling"),
        "population_estimated": population.get("estimate"),
        "population_lower": population.get("lower"),
        "population_upper": population.get("upper"),
        "population_true": _true_population(truth),
    }


def _score_records(
    folder: Folder, summary: dict[str, Any], truth: Any, tails: str | os.PathLike[str] | None
) -> dict[str, Any]:
    labels = _labels(truth)
    files, path = folder.locate("entities.parquet")
    found = pyarrow.parquet.read_table(path, filesystem=files, columns=["source", "record_id", "entity_id"])
    found = found.rename_columns([*KEY, "entity_id"])
    found = found.cast(pa.schema(dict.fromkeys(found.column_names, pa.string())))
    both = labels.join(found, KEY, join_type="inner")
    if len(both) < len(labels):
        raise InputError(
            f"{len(labels) - len(both):,} of the {len(labels):,} labelled records are not in the run. `source` must "
            f"name a list ({', '.join(summary['records'])}) and `rec_id` must be a record_id of entities.parquet."
        )
    return {
        "records": len(found),
        "records_labelled": len(both),
        **score(_codes(both["entity_id"]), _codes(both["entity"])),
        **(_tails(folder, labels, folder_named("--tails", tails)) if tails else {}),
    }


def _tails(run: Folder, labels: pa.Table, out: Folder) -> dict[str, float]:
    from linkcount.pipeline.results.evaluate.tails import largest_gaps, tail_table, write_tails

    table = tail_table(stage_folders(run), labels)
    write_tails(out, table)
    return largest_gaps(table)


def score(found: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    """Compare two labellings of the same records, each in small whole numbers."""
    entity, person, shared = overlaps(found, true)
    entity_sizes = np.bincount(found)
    person_sizes = np.bincount(true)
    linked, matches, right = (int(sizes @ (sizes - 1)) // 2 for sizes in (entity_sizes, person_sizes, shared))
    return {
        **pair_scores(linked, matches, right),
        "accuracy": correct_records(entity, person, shared) / len(found),
        "entities": int(np.count_nonzero(entity_sizes)),
        "entities_true": int(np.count_nonzero(person_sizes)),
    }


def _codes(labels: pa.ChunkedArray) -> np.ndarray:
    return labels.combine_chunks().dictionary_encode().indices.to_numpy()


def _labels(truth: Any) -> pa.Table:
    rows = read_text_table(truth, [*KEY, "entity"])
    rows = rows.filter(pc.not_equal(rows["entity"], "")).group_by([*KEY, "entity"]).aggregate([])
    if not len(rows):
        raise InputError("The truth labels no record. Fill in its column `entity`.")
    if clashes := len(rows) - len(rows.group_by(KEY).aggregate([])):
        raise InputError(
            f"The truth gives some records more than one entity ({clashes:,} rows too many). Keep one each."
        )
    return rows


def _true_population(truth: Any) -> int | None:
    if not is_path(truth):
        return None
    beside = Folder(Folder.at(truth).url.rsplit("/", 1)[0])
    if not beside.exists("population.json"):
        return None
    try:
        return int(beside.read_json("population.json")["population"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f'{beside.url}/population.json must read like {{"population": 12000}}.') from None
