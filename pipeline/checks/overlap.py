"""A list that shares no one with the others, as when all of its columns are spoilt."""

import numpy as np

from linkcount.pipeline.checks.check import Check
from linkcount.pipeline.checks.keys import Between
from linkcount.pipeline.comparison.scheme import Scheme

_ENOUGH = 100  # records; a shorter list may share no one by luck
_FEW = 0.05  # links for each record
_SIGNIFICANT = 2.5  # standard errors
_FAR_FEWER = 0.25  # times the links that the other lists' overlaps imply


def check_overlap(scheme: Scheme, betweens: list[Between]) -> Check:
    faults = []
    for source, (name, records) in enumerate(zip(scheme.lists, scheme.records, strict=True)):
        own = [between for between in betweens if source in between.lists]
        rest = [between for between in betweens if source not in between.lists]
        smaller = min(records, sum(scheme.records) - records)
        if smaller < _ENOUGH:
            continue
        implied = min(_links(rest) / max(_pairs(rest), 1) * _pairs(own), smaller)
        if _links(own) < _FEW * smaller and not any(map(_shows_matches, own)):
            faults.append(f"{name!r} has no more links to the other lists than chance would give.")
        elif implied > _ENOUGH and _links(own) < _FAR_FEWER * implied:
            faults.append(
                f"{name!r} has {_links(own):,.0f} links to the other lists, where their own overlaps imply "
                f"about {implied:,.0f}."
            )
    return Check.of(
        "overlap",
        faults,
        "No list is cut off from the others.",
        "See whether its columns are mapped rightly and were sorted together. If it really covers other people, "
        "leave it out.",
    )


def _links(betweens: list[Between]) -> float:
    return sum(between.counts.links for between in betweens)


def _pairs(betweens: list[Between]) -> float:
    return sum(between.counts.all_pairs for between in betweens)


def _shows_matches(between: Between) -> bool:
    linked = between.counts.linked
    expected, variance = between.non_matches
    return bool(np.any(linked - expected > _SIGNIFICANT * np.sqrt(linked + variance)))
