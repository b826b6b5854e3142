"""The groups of records that link worst."""

from typing import Any

from linkcount.pipeline.results.report.strata import label

FEWEST_PAIRS = 30  # the rates of a smaller group say little
MOST_GROUPS = 10


def worst_groups(summary: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The pairs of lists under `lists` and the strata under `strata`, each with a `name`, the worst first."""
    linkage = summary["linkage"]
    by_lists = [row | {"name": " + ".join(row["lists"])} for row in linkage["by_lists"]]
    by_stratum = [row | {"name": label(row)} for row in linkage["by_stratum"]]
    return {"lists": _worst(by_lists), "strata": _worst(by_stratum)}


def _worst(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    large = [row for row in rows if max(row["linked_pairs"], row["expected_matches"]) >= FEWEST_PAIRS]
    return sorted(large, key=lambda row: -row["false_match_rate"] - row["missed_match_rate"])[:MOST_GROUPS]
