"""From a run's namesakes and evidence to its ceiling, its needs and its verdict.

Accuracy is the share of records with the right person, once entities are paired one to one with people. A person's
first record is then right whatever happens, so only the later ones, the *repeats*, can be lost.
"""

import math
from typing import Any

import numpy as np

from linkcount.pipeline.theory.evidence import Evidence
from linkcount.pipeline.theory.sharing import Sharing
from linkcount.pipeline.theory.verdict import may_find_groups, verdict

WANTED = (0.95, 0.99, 0.999)
TENFOLD = math.log2(10)  # bits that ten times as many strangers cost


def diagnose(summary: dict[str, Any], sharing: Sharing, evidence: Evidence) -> dict[str, Any]:
    records = sum(summary["records"].values())
    linkage = summary["linkage"]
    repeats_per_pair = (records - summary["entities"] + 1) / (linkage["linked_pairs"] + 1)
    repeats = min(repeats_per_pair * linkage["expected_matches"], records - 1) / records
    ceiling = 1 - repeats * (1 - sharing.own)
    # Weighing whole entities beats judging pairs one by one. What this run gained by it counts as bits in hand.
    false_pairs = linkage["false_match_rate"] * linkage["linked_pairs"]
    errors = linkage["missed_match_rate"] + false_pairs / max(linkage["expected_matches"], 1)
    gain = max(0.0, evidence.bits_to_reach(errors))
    now, tenfold = (1 - repeats * np.minimum(evidence.errors(gain - np.array([0, TENFOLD])), 1)).tolist()
    needs = {wanted: evidence.bits_to_reach((1 - wanted) / max(repeats, 1e-9)) - gain for wanted in WANTED}
    separation = evidence.separation()
    return {
        **verdict(summary, sharing, separation["noise_to_separation"], may_find_groups(evidence.model)),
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
