"""Matches that the model cannot see: unlinked pairs between two lists, beyond what different people explain."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.checks.keys import ALIKE, ANYTHING, EQUAL, Between, Key, KeyCounts, outer_product
from linkcount.pipeline.comparison.scheme import Comparison

_SIGNIFICANT = 4.0  # standard errors, since thousands of keys are tried
_MARGIN = 2.0  # standard errors taken off a significant excess
_LEAST_AGREEMENT = 1 / 3  # an excess is scaled up to all matches by at most the inverse of this
_USELESS = 0.1  # a key on which a smaller share of the links agree
_FEW_LINKS = 10  # say little about that share
_PERSONAL = 0.05  # relatives agree less often than this on the fields that make a key personal
_GROUPS = 0.05  # a list holds groups if it has so many pairs of them for each record,
_GROUPS_OVER_CHANCE = 3.0  # and so many times more than chance would give
TOLERATED = 0.04  # by which the evidence may pass the model's own missed-match rate
NEGLIGIBLE = 0.02  # errors for each record of the smaller list


@dataclass(frozen=True)
class Missed:
    between: Between
    pairs: float  # at least so many matches are unlinked
    key: Key  # on which they agree

    @property
    def rate(self) -> float:
        return self.pairs / max(self.pairs + self.between.counts.linked.flat[0], 1)


def find_missed(between: Between) -> Missed:
    counts = between.counts
    expected, variance = between.non_matches
    excess = counts.unlinked - expected
    error = np.sqrt(counts.variance + variance)
    agreement = (counts.linked + _FEW_LINKS) / (counts.linked.flat[0] + _FEW_LINKS)
    # Where the links do not agree either, the values are on the wrong rows, and their pairs are no matches.
    is_evidence = (excess > _SIGNIFICANT * error) & (agreement > _USELESS) & _can_tell(between)
    # Missed matches agree on a key no more often than linked ones do.
    missed = np.where(is_evidence, (excess - _MARGIN * error) / np.maximum(agreement, _LEAST_AGREEMENT), 0)
    key = tuple(map(int, np.unravel_index(missed.argmax(), missed.shape)))
    return Missed(between, float(missed[key]), key)


def check_missed(found: list[Missed], stated: np.ndarray) -> Check:
    """`stated` is the model's missed-match rate, by list pair."""
    faults = []
    for missed in sorted(found, key=lambda missed: -missed.pairs):
        own = stated[missed.between.counts.list_pair]
        if missed.rate > own + TOLERATED and missed.pairs > NEGLIGIBLE * min(missed.between.records):
            faults.append(_describe(missed, own))
    return Check.of(
        "missed_matches",
        faults,
        "Unlinked pairs agree no more often between the lists than the stated missed-match rate explains.",
        "See whether the lists write those fields in the same way and in the same script, and whether the study maps "
        "the right columns to them. `linkcount audit` shows such pairs.",
    )


def _is_personal(field: Comparison) -> bool:
    return field.role == "own" and field.kind != "family_name"


def _can_tell(between: Between) -> np.ndarray | bool:
    """By key. Two surveys may each take one person of a household, and then only personal fields tell a match."""
    if any(map(_holds_groups, between.within, between.records)):
        return True
    chances = [
        [1.0, max(between.counts.rate({f: ALIKE}), field.chance), field.chance] if _is_personal(field) else [1.0] * 3
        for f, field in enumerate(between.counts.table.fields)
    ]
    return outer_product(chances) < _PERSONAL


def _holds_groups(within: KeyCounts, records: int) -> bool:
    """Whether a list holds several people of one household, or of one event."""
    fields = within.table.fields
    shared = sorted(
        (f for f, field in enumerate(fields) if not _is_personal(field)),
        key=lambda f: (fields[f].kind != "family_name", fields[f].chance),
    )
    by_chance = np.prod([within.rate({f: EQUAL}) for f in shared[:2]])
    is_over_chance = within.rate(dict.fromkeys(shared[:2], EQUAL)) > _GROUPS_OVER_CHANCE * by_chance
    return bool(is_over_chance and within.unlinked[within.key(dict.fromkeys(shared, ALIKE))] > _GROUPS * records)


def _describe(missed: Missed, stated: float) -> str:
    counts = missed.between.counts
    fields = counts.table.fields
    excess = counts.unlinked - missed.between.non_matches[0]
    agreeing = [field.field for field, term in zip(fields, missed.key, strict=True) if term != ANYTHING]
    differing = [
        field.field
        for f, field in enumerate(fields)
        if missed.key[f] == ANYTHING and excess[(*missed.key[:f], ALIKE, *missed.key[f + 1 :])] < excess[missed.key] / 2
    ]
    but = f", but mostly not on {quoted(differing)}" if differing else ""
    return (
        f"At least {missed.rate:.0%} of the matches between {quoted(missed.between.names)} were missed, where the "
        f"model expects {stated:.1%}: far more unlinked pairs than chance explains agree on {quoted(agreeing)}{but}."
    )
