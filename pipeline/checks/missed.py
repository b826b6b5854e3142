"""Matches that the model cannot see: unlinked pairs between two lists, beyond what different people explain."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.checks.keys import ALIKE, ANYTHING, Between, KeyCounts, outer_product
from linkcount.pipeline.entities.rates import Resolved

_SIGNIFICANT = 4.0  # standard errors, since thousands of keys are tried
_MARGIN = 2.0  # standard errors taken off a significant excess
_LEAST_AGREEMENT = 1 / 3  # an excess is scaled up to all matches by at most the inverse of this
_USELESS = 0.1  # a key on which a smaller share of the links agree
_FEW_LINKS = 10  # say little about that share
_PERSONAL = 0.05  # relatives agree less often than this on the fields that make a key personal
TOLERATED = 0.04  # by which the evidence may pass the model's own missed-match rate
NEGLIGIBLE = 0.02  # errors for each record of the smaller list


@dataclass(frozen=True)
class Missed:
    """The evidence from one pair of lists, or from all the pairs that one list is in."""

    betweens: list[Between]
    pairs: float  # at least so many matches are unlinked
    agreeing: list[str]  # the fields on which they agree
    differing: list[str]  # and those on which most do not

    @property
    def list_pairs(self) -> list[int]:
        return [between.counts.list_pair for between in self.betweens]

    @property
    def rate(self) -> float:
        return self.pairs / max(self.pairs + sum(between.counts.links for between in self.betweens), 1)


def find_missed(betweens: list[Between]) -> list[Missed]:
    """One spoilt list may show clearly only against all the others together."""
    groups = [[between] for between in betweens]
    if len(betweens) > 1:
        sources = sorted({source for between in betweens for source in between.lists})
        groups += [[between for between in betweens if source in between.lists] for source in sources]
    return list(map(_find, groups))


def check_missed(found: list[Missed], stated: Resolved) -> Check:
    faults = []
    told: set[int] = set()
    for missed in sorted(found, key=lambda missed: -missed.pairs):
        own = (stated.missed + stated.unseen)[:, missed.list_pairs].sum() / max(
            stated.matches[:, missed.list_pairs].sum(), 1
        )
        smaller = min(min(between.records) for between in missed.betweens)
        if missed.rate > own + TOLERATED and missed.pairs > NEGLIGIBLE * smaller and told.isdisjoint(missed.list_pairs):
            faults.append(_describe(missed, own))
            told.update(missed.list_pairs)
    return Check.of(
        "missed_matches",
        faults,
        "Unlinked pairs agree no more often between the lists than the stated missed-match rate explains.",
        "See whether the lists write those fields in the same way and in the same script, and whether the study maps "
        "the right columns to them. `linkcount audit` shows such pairs.",
    )


def _find(betweens: list[Between]) -> Missed:
    excess = np.sum([between.counts.unlinked - between.non_matches[0] for between in betweens], axis=0)
    error = np.sqrt(np.sum([between.counts.variance + between.non_matches[1] for between in betweens], axis=0))
    linked = np.sum([between.counts.linked for between in betweens], axis=0)
    agreement = (linked + _FEW_LINKS) / (linked.flat[0] + _FEW_LINKS)
    # Where the links do not agree either, the values are on the wrong rows, and their pairs are no matches.
    is_evidence = (excess > _SIGNIFICANT * error) & (agreement > _USELESS) & _is_personal_key(betweens[0].counts)
    # Missed matches agree on a key no more often than linked ones do.
    missed = np.where(is_evidence, (excess - _MARGIN * error) / np.maximum(agreement, _LEAST_AGREEMENT), 0)

    key = np.unravel_index(missed.argmax(), missed.shape)
    agreeing = []
    differing = []
    for f, field in enumerate(betweens[0].counts.table.fields):
        also = (*key[:f], ALIKE, *key[f + 1 :])
        if key[f] != ANYTHING:
            agreeing.append(field.field)
        elif excess[also] / max(excess[key], 1) < agreement[also] / agreement[key] / 2:
            differing.append(field.field)
    return Missed(betweens, float(missed[key]), agreeing, differing)


def _is_personal_key(counts: KeyCounts) -> np.ndarray:
    """By key. Two surveys may each take one person of a household, so agreeing as relatives do proves nothing."""
    chances = []
    for f, field in enumerate(counts.table.fields):
        is_personal = field.kind == "date" or (field.role == "own" and field.kind != "family_name")
        chances.append([1.0, max(counts.rate({f: ALIKE}), field.chance), field.chance] if is_personal else [1.0] * 3)
    return outer_product(chances) < _PERSONAL


def _describe(missed: Missed, stated: float) -> str:
    shared = sorted(set.intersection(*(set(between.names) for between in missed.betweens)))
    lists = quoted(shared) + " and the other lists" * (len(shared) == 1)
    but = f", but mostly not on {quoted(missed.differing)}" if missed.differing else ""
    return (
        f"At least {missed.rate:.0%} of the matches between {lists} were missed, where the model expects "
        f"{stated:.1%}: far more unlinked pairs than chance explains agree on {quoted(missed.agreeing)}{but}."
    )
