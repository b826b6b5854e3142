"""From a run's namesakes and evidence to its ceiling, its needs and its verdict.

Accuracy is the share of records with the right person, once entities are paired one to one with people. A person's
first record is then right whatever happens, so only the later ones, the *repeats*, can be lost.
"""

import math
from typing import Any

import numpy as np

from pipeline.limits.evidence import Evidence
from pipeline.limits.sharing import Sharing

WANTED = (0.95, 0.99, 0.999)
TENFOLD = math.log2(10)  # bits that ten times as many strangers cost
MOST_FALSE, MOST_MISSED = 0.05, 0.10  # for links that can be trusted
MOST_LOST = 0.5  # of the matches, beyond which a total rests on the model and not on the data


def diagnose(summary: dict[str, Any], sharing: Sharing, evidence: Evidence) -> dict[str, Any]:
    records, linkage = sum(summary["records"].values()), summary["linkage"]
    repeats_per_pair = (records - summary["entities"] + 1) / (linkage["linked_pairs"] + 1)
    repeats = min(repeats_per_pair * linkage["expected_matches"], records - 1) / records
    ceiling = 1 - repeats * (1 - sharing.own)
    now, tenfold = (1 - repeats * np.minimum(evidence.errors(np.array([0, -TENFOLD])), 1)).tolist()
    needs = {wanted: evidence.bits_to_reach((1 - wanted) / max(repeats, 1e-9)) for wanted in WANTED}
    separation = evidence.separation()
    return {
        **verdict(summary, sharing),
        "records_sharing_values": round(sharing.share * records),
        "share_sharing_values": sharing.share,
        "identified_share": sharing.own,
        "accuracy_ceiling": ceiling,
        "accuracy_with_noise": min(now, ceiling),
        "accuracy_at_ten_times": min(tenfold, ceiling),
        "accuracy_without_links": 1 - repeats,
        **separation,
        "fields": evidence.fields(),
        "bits_needed": [
            {"accuracy": wanted, "now": round(max(bits, 0), 1), "at_ten_times": round(max(bits + TENFOLD, 0), 1)}
            for wanted, bits in needs.items()
        ],
    }


def verdict(summary: dict[str, Any], sharing: Sharing) -> dict[str, str]:
    """Return `links`, `totals` or `neither`, and a few sentences that say why."""
    link_doubt, total_doubt = _link_doubt(summary["linkage"], sharing), _total_doubt(summary, sharing)
    if not link_doubt:
        caveat = f" The population total cannot: {total_doubt}." if total_doubt and summary.get("population") else ""
        return {"verdict": "links", "explanation": f"The individual links can be trusted.{caveat}"}
    if not total_doubt:
        return {"verdict": "totals", "explanation": f"Only the totals can be trusted, not each link: {link_doubt}."}
    reasons = f"{link_doubt}, and {total_doubt}"
    return {"verdict": "neither", "explanation": f"Neither the links nor the totals can be trusted: {reasons}."}


def _link_doubt(linkage: dict[str, Any], sharing: Sharing) -> str | None:
    false, missed = linkage["false_match_rate"], linkage["missed_match_rate"]
    if 1 - sharing.own > MOST_MISSED:
        return f"{sharing.share:.0%} of the records have the same values as someone else's"
    if false > MOST_FALSE or missed > MOST_MISSED:
        return f"an estimated {false:.1%} of the matches are false and {missed:.1%} are missed"
    return None


def _total_doubt(summary: dict[str, Any], sharing: Sharing) -> str | None:
    linkage, population = summary["linkage"], summary.get("population")
    if max(linkage["false_match_rate"], linkage["missed_match_rate"], 1 - sharing.own) > MOST_LOST:
        return "the fields say too little for the errors to be corrected"
    if not population:
        return "the population cannot be estimated"
    return "the population estimate is weak" if population["weak"] else None
