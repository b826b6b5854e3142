"""Winkler's check of a fit: its tails of matches and non-matches against the true ones, among the compared pairs."""

from itertools import cycle
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.lookup import find_records
from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.plots import COLOURS, GREY, Line, Plot, write_png
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.written import own_files
from linkcount.pipeline.model.describe import BITS
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.tails import ODDS, STEP

Table = dict[str, np.ndarray]
MATCH_TAIL = 0.30
NON_MATCH_TAIL = 0.05  # the parts of the two curves that overlap


def tail_table(stages: dict[str, Folder], labels: pa.Table) -> Table:
    """A row for each threshold, on the pairs of labelled records. `labels` has `source`, `rec_id` and `entity`."""
    model = Model.read(stages["fit"])
    found = find_records(stages, labels)
    person = labels["entity"].combine_chunks().dictionary_encode().indices.to_numpy()[found.asked].astype(np.uint64)
    person = mix(person, np.ones_like(person))
    pairs, estimated, true = np.zeros((3, len(ODDS)))
    for rule, key in enumerate(found.keys):
        of_one_person = (mix(key, person) | np.uint64(1)) * (key != 0)
        compared, matches = (
            scan_blocks(found.rows, [*found.keys[:rule], last], model.structure.scheme, model).counts
            for last in (key, of_one_person)
        )
        pairs += _histogram(model, compared, 1.0)
        estimated += _histogram(model, compared, model.match_probability(compared.patterns))
        true += _histogram(model, matches, 1.0)
    if not 0 < true.sum() < pairs.sum():
        raise InputError("The tails need both matches and non-matches among the compared pairs of labelled records.")
    table = {"log_odds": ODDS * BITS, "pairs": pairs}
    for name, matches_at in (("estimated", estimated), ("true", true)):
        linked, right = (np.cumsum(counts[::-1])[::-1] for counts in (pairs, matches_at))
        table |= {
            f"matches_{name}": matches_at,
            f"matches_below_{name}": 1 - right / max(right[0], 1e-9),
            f"non_matches_above_{name}": (linked - right) / max(linked[0] - right[0], 1e-9),
            f"false_match_rate_{name}": (linked - right) / np.maximum(linked, 1),
        }
    return {name: column[pairs > 0] for name, column in table.items()}


def _histogram(model: Model, counts: Counts, share: np.ndarray | float) -> np.ndarray:
    bins = (np.clip(model.log_odds(counts.patterns), ODDS[0], ODDS[-1]) - ODDS[0]) / STEP
    can_match = model.structure.scheme.can_match[counts.patterns[:, 0]]
    return np.bincount(bins.astype(int), counts.pairs * share * can_match, len(ODDS))


def _tail(table: Table, curve: str) -> tuple[np.ndarray, np.ndarray]:
    """A curve's true and estimated values, at the thresholds within its tail."""
    if curve == "matches_below":
        is_inside = table["matches_below_true"] <= MATCH_TAIL
    else:
        is_inside = table["non_matches_above_true"] <= NON_MATCH_TAIL
    return table[f"{curve}_true"][is_inside], table[f"{curve}_estimated"][is_inside]


def largest_gaps(table: Table) -> dict[str, float]:
    """How far each tail strays from the 45° line."""
    tails = {"match_tail_gap": "matches_below", "non_match_tail_gap": "non_matches_above"}
    return {name: float(np.abs(np.subtract(*_tail(table, curve))).max(initial=0)) for name, curve in tails.items()}


def write_tails(folder: Folder, table: Table) -> None:
    rows = zip(*(column.round(8).tolist() for column in table.values()), strict=True)
    with own_files(folder, "evaluate", ["tails.csv", "tails.png"]):
        write_csv(folder, "tails.csv", [table, *rows])
        with folder.create("tails.png") as file:
            draw_tails({"": {"estimate": table}}, file)


def draw_tails(sets: dict[str, dict[str, Table]], file: BinaryIO) -> None:
    """A row of plots for each set of files, with a line for each of its fits."""
    titles = {
        "matches_below": f"Lowest {MATCH_TAIL:.0%} of matches",
        "non_matches_above": f"Highest {NON_MATCH_TAIL:.0%} of non-matches",
        "false_match_rate": "False-match rate",
    }
    rows = [
        [_plot(fits, curve, f"{name}: {title}" if name else title) for curve, title in titles.items()]
        for name, fits in sets.items()
    ]
    write_png(rows, file)


def _plot(fits: dict[str, Table], curve: str, title: str) -> Plot:
    tails = {label: _tail(table, curve) for label, table in fits.items()}
    widest = max(true.max(initial=1e-6) for true, _ in tails.values())
    highest = max(estimated.max(initial=0) for _, estimated in tails.values())
    top = float(np.clip(highest, widest, 1.5 * widest))
    lines = [
        Line(label, np.column_stack([true, estimated])[estimated <= top].tolist(), colour, dots=1.5)
        for (label, (true, estimated)), colour in zip(tails.items(), cycle(COLOURS))
    ]
    diagonal = Line("truth", [(0, 0), (top, top)], GREY, width=1, dashed=True)
    return Plot("True", "Estimated", [*lines, diagonal], title)
