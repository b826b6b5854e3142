"""Fellegi and Sunter's rule: link above one threshold, reject below another, and review what lies between."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.core.settings import Linkage
from linkcount.pipeline.model.tails import ODDS, STEP, Tails

_DEFAULT = float(np.log(9))  # review the pairs between 10% and 90%


@dataclass(frozen=True)
class Regions:
    """Thresholds on the natural log odds of a match: the pair's weight plus the prior of its two lists."""

    link: float
    review: float
    is_asked: bool  # the user chose the false-match rate, so only links may join records


def error_curves(tails: Tails) -> tuple[np.ndarray, np.ndarray]:
    """The false-match and missed-match rates if all pairs from each of `ODDS` upwards were linked."""
    linked, right = (np.cumsum(counts[::-1])[::-1] for counts in (tails.pairs, tails.matches.sum(axis=0)))
    matches = max(right[0] + tails.blocked_out.sum(), 1e-9)
    return np.clip((linked - right) / np.maximum(linked, 1), 0, 1), np.clip(1 - right / matches, 0, 1)


def set_regions(tails: Tails, asked: Linkage) -> Regions:
    false, missed = error_curves(tails)
    link = _DEFAULT
    review = -_DEFAULT
    if asked.false_match_rate:
        link = float(ODDS[false > asked.false_match_rate].max(initial=ODDS[0]) + STEP)
    if asked.missed_match_rate:
        review = float(ODDS[missed <= asked.missed_match_rate].max(initial=ODDS[0]))
    return Regions(link, min(review, link), asked.false_match_rate is not None)


def out_of_reach(tails: Tails, asked: Linkage) -> list[str]:
    """Warn of each rate that was asked for and that no threshold gives."""
    false, missed = error_curves(tails)
    found = []
    best = false[tails.pairs > 0][-1:].sum()
    if asked.false_match_rate and best > asked.false_match_rate:
        found.append(
            f"Even the likeliest pairs have an estimated false-match rate of {best:.2g}, which is over the "
            "`false_match_rate` asked for, so no pair is linked without a decision."
        )
    if asked.missed_match_rate and missed[0] > asked.missed_match_rate:
        found.append(
            f"Blocking alone loses an estimated {missed[0]:.2g} of the matches, which is over the `missed_match_rate` "
            "asked for. Add blocking rules, or raise `pairs_per_record`."
        )
    return found
