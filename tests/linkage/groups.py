"""The true error rates of a run, for each pair of lists and each group."""

import numpy as np
import pyarrow.parquet as pq


def _rates(found, true, one, other):
    """Over the pairs of a record in the mask `one` and a record in the mask `other`."""

    def pairs(group):
        group = np.unique(group, return_inverse=True)[1]
        return np.bincount(group, one) @ np.bincount(group, other) - (one & other).sum()

    linked, matches, right = pairs(found), pairs(true), pairs(found * len(true) + true)
    return {
        "false_match_rate": (linked - right) / max(linked, 1),
        "missed_match_rate": (matches - right) / max(matches, 1),
    }


def true_rates(run, truth):
    """Pairs of a row of `by_lists` or `by_stratum`, and its true rates. The strata are those of the column `group`."""
    entities = run.entities()
    found, true = (
        np.unique(side, return_inverse=True)[1] for side in ([entities[r] for r in truth], [*truth.values()])
    )
    source = np.array([name for name, _ in truth])
    linkage = run.summary["linkage"]
    rows = [(row, _rates(found, true, *(source == name for name in row["lists"]))) for row in linkage["by_lists"]]
    if linkage["by_stratum"]:
        label = {}
        for name, own in run.study.lists.items():
            table = pq.read_table(own.path, columns=["rec_id", "group"]).to_pydict()
            label |= {(name, rec_id): group for rec_id, group in zip(*table.values(), strict=True)}
        group = np.array([label[record] for record in truth])
        everyone = np.ones(len(group), bool)
        rows += [
            (row, _rates(found, true, group == row["stratum"]["group"], everyone)) for row in linkage["by_stratum"]
        ]
    return rows
