"""A field on which matches agree no more than strangers do, for a whole list or for a part of one."""

import numpy as np

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.checks.table import PairTable
from linkcount.pipeline.comparison.outcomes import ALIKE, UNLIKE
from linkcount.pipeline.comparison.scheme import Comparison

_ENOUGH = 30  # linked pairs that have the field
_MARGIN = 2.0  # standard errors
_NEVER = 0.85  # the share of the links on which a field is no better than chance, for it to be useless
# Moving and marrying change other fields for many people. These stay, so fewer such links mean that a part is spoilt.
_LASTING_KINDS = ("given_name", "name", "date", "identifier")
_PART = 0.3
_SOUND = 0.5


def check_fields(table: PairTable) -> Check:
    scheme = table.scheme
    first, second = scheme.list_pairs
    is_judged = (first != second) | (len(scheme.lists) == 1)  # duplicates may be there just because they differ
    faults = []
    for f, field in enumerate(scheme.comparisons):
        unrelated = _unrelated_share(field, table.linked_by_field[:, f]) * is_judged
        is_lasting = field.role == "own" and field.kind in _LASTING_KINDS
        spoilt = np.flatnonzero(unrelated > (_PART if is_lasting else _NEVER))
        is_sound_elsewhere = np.any(
            (unrelated < _SOUND) & is_judged & (table.linked_by_field[:, f, ALIKE:].sum(axis=1) >= _ENOUGH)
        )
        # A category or a quantity that agrees nowhere is just idle, and gets no weight.
        is_idle = field.kind in ("category", "number") and not is_sound_elsewhere
        if len(spoilt) and not is_idle and (is_lasting or len(scheme.lists) > 1):
            pairs = [{scheme.lists[first[p]], scheme.lists[second[p]]} for p in spoilt]
            suspects = sorted(set.intersection(*pairs) or set.union(*pairs))
            faults.append(
                f"{field.field!r} agrees no better than for strangers in at least {unrelated[spoilt].max():.0%} of "
                f"the links of {quoted(suspects)}."
            )
    return Check.of(
        "field_agreement",
        faults,
        "Linked records agree on every field, in every pair of lists.",
        "See whether the column is the right one, is written as in the other lists, and was sorted together with its "
        "rows. If it cannot be mended, leave it out for that list.",
    )


def _unrelated_share(field: Comparison, by_grade: np.ndarray) -> np.ndarray:
    """By list pair: a lower bound on the share of the links whose two values are like those of two strangers."""
    filled = by_grade[:, UNLIKE:].sum(axis=1)
    differing = by_grade[:, UNLIKE] / np.maximum(filled, 1)
    error = np.sqrt(differing * (1 - differing) / np.maximum(filled, 1))
    strangers_differ = 1 - field.guess_u()[field.grades[1:] >= ALIKE].sum()
    share = (differing - _MARGIN * error) / max(strangers_differ, 0.2)
    return np.where(filled >= _ENOUGH, np.minimum(share, 1), 0)
