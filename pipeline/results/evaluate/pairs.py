"""Score a run on labelled pairs, in the form of a decisions file."""

from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.follow import Earlier, follow_decisions
from linkcount.pipeline.decisions.pairs import DIFFERENT, SAME, name_rows, read_decisions
from linkcount.pipeline.decisions.reviewers import verdicts
from linkcount.pipeline.records.text_table import read_text_table
from linkcount.pipeline.results.finished import entities_in


def has_pairs(truth: Any) -> bool:
    return any(read_text_table(truth, [], ("record_id_a",))["record_id_a"][:1000].to_pylist())


def score_pairs(run: Folder, truth: Any) -> dict[str, Any]:
    """Unsure and disputed pairs are left out. If all the others are matches, nothing is known of false ones."""
    rows = read_decisions(truth)
    for own in Earlier.among([run]):
        rows = follow_decisions(rows, own.lists, [own]).decisions
    labels = {pair: said == {SAME} for pair, said in verdicts(rows).items() if len(said) == 1 and len(pair) == 2}
    if not labels:
        raise InputError(f"The truth labels no pair. Fill in its column `decision` with {SAME} or {DIFFERENT}.")
    entity = entities_in(run, (record for pair in labels for record in pair))
    if absent := [one for one in rows if one.pair in labels and not one.pair <= entity.keys()]:
        raise InputError(
            f"{len(absent):,} of the {len(labels):,} labelled pairs have a record that is not in the run: "
            f"{name_rows(absent)}. Name each record by its list and its record_id in entities.parquet."
        )
    linked = {pair for pair in labels if len({entity[record] for record in pair}) == 1}
    matches = {pair for pair, is_same in labels.items() if is_same}
    scores = pair_scores(len(linked), len(matches), len(linked & matches))
    if len(matches) == len(labels):
        scores |= {"f1": None, "false_match_rate": None}
    return {"pairs_labelled": len(labels), **scores}


def pair_scores(linked: int, matches: int, right: int) -> dict[str, Any]:
    return {
        "pairs_linked": linked,
        "pairs_true": matches,
        "pairs_right": right,
        "f1": 2 * right / (linked + matches) if linked + matches else None,
        "false_match_rate": 1 - right / linked if linked else None,
        "missed_match_rate": 1 - right / matches if matches else None,
    }
