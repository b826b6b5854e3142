"""A fit ruled by a few entities. One person with 200 records makes as many pairs as 20,000 people with two."""

import numpy as np

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.checks.table import PairTable
from linkcount.pipeline.comparison.outcomes import BLANK, EQUAL, UNLIKE
from linkcount.pipeline.entities.linked import LARGE

_RULING = 0.5  # the share of all links
_MOSTLY = 0.5
_LEFT_OUT = 0.25  # of the pairs that are equal in every field, outside the large entities
_ENOUGH = 20  # such pairs


def check_large_entities(table: PairTable) -> Check:
    """Large entities are no fault by themselves. They must look like people, and everyone else must still link."""
    faults = []
    share = table.large.sum() / max(table.large.sum() + table.linked.sum(), 1)
    if share > _RULING:
        ruling = f"Entities of over {LARGE} records hold {share:.0%} of the links"
        differing = table.large @ (table.grades == UNLIKE) / np.maximum(table.large @ (table.grades != BLANK), 1)
        mixed = [
            field.field
            for field, share in zip(table.fields, differing, strict=True)
            if share > _MOSTLY and field.role == "own" and field.kind in ("given_name", "name")
        ]
        if mixed:
            faults.append(f"{ruling}, and most of their pairs differ on {quoted(mixed)}.")
        is_same = (table.grades == EQUAL).all(axis=1) & table.scheme.can_match[table.list_pair] & table.is_counted
        unlinked = table.unlinked[is_same].sum()
        # The pairs of large entities are sampled, so what they leave unlinked is known only roughly.
        unlinked -= 3 * np.sqrt(table.variance[is_same].sum())
        if unlinked > max(_ENOUGH, _LEFT_OUT * table.linked[is_same].sum()):
            faults.append(f"{ruling}, while {unlinked:,.0f} pairs that are equal in every field were left unlinked.")
    return Check.of(
        "large_entities",
        faults,
        "No few entities rule the fit.",
        "Look at the largest entities. Put a value that stands for unknown people under `missing` in the study, or "
        "keep fewer records of each frequent person.",
    )
