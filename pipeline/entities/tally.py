"""Count the pairs of records that share an entity, as published and in the draws, by stratum and pair of lists.

A pair whose records lie in two strata counts half in each.
"""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.comparison.counts import patterns_from_arrow
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.strata import Stratum, factorise, number_strata, strata_of
from linkcount.pipeline.entities.unseen import FLAWS, flaws_of

_LARGEST_SIZE = 20


@dataclass(frozen=True)
class Tally:
    """It adds up over buckets."""

    strata: list[Stratum]
    linked: np.ndarray  # [stratum, list pair]: in one entity
    true: np.ndarray  # together in a draw, on average
    right: np.ndarray  # both
    of_followers: np.ndarray  # [stratum, (linked, true, right), list pair]; those above leave out followers
    offered: np.ndarray  # [stratum]: together in a draw, and among the kept links
    flaws: np.ndarray  # [stratum, flaw]: summed over those; see `flaws_of`
    sizes: np.ndarray  # how many entities have 1, 2, ... records; the last counts all larger ones

    def __add__(self, other: "Tally") -> "Tally":
        number = number_strata([*self.strata, *other.strata])
        rows = [number[stratum] for stratum in (*self.strata, *other.strata)]
        sums = {}
        for name in ("linked", "true", "right", "of_followers", "offered", "flaws"):
            both = np.concatenate([getattr(self, name), getattr(other, name)])
            sums[name] = np.zeros((len(number), *both.shape[1:]))
            np.add.at(sums[name], rows, both)
        return Tally(list(number), sizes=self.sizes + other.sizes, **sums)


def tally(bucket: Bucket, grouping: Grouping, scheme: Scheme, by: list[str], is_follower: np.ndarray) -> Tally:
    labels, label = strata_of(bucket.records, grouping.entity, by)
    number = number_strata(labels)
    stratum = np.array([number[own] for own in labels], np.int64)[label]
    sizes = np.bincount(grouping.entity)

    def pairs(group: np.ndarray, records: np.ndarray) -> np.ndarray:
        return _pairs_together(group, bucket.source[records], stratum[records], len(number), scheme)

    def among(is_counted: np.ndarray) -> np.ndarray:
        """[(linked, true, right), stratum, list pair]"""
        in_company = np.flatnonzero((sizes[grouping.entity] > 1) & is_counted)
        linked = pairs(grouping.entity[in_company], in_company)
        doubtful = grouping.doubtful[is_counted[grouping.doubtful]]
        draws = grouping.draws[is_counted[grouping.doubtful]].T
        entity = grouping.entity[doubtful]
        settled = linked - pairs(entity, doubtful)
        true = np.mean([pairs(draw, doubtful) for draw in draws], axis=0)
        right = np.mean([pairs(entity * len(grouping.doubtful) + draw, doubtful) for draw in draws], axis=0)
        return np.array([linked, settled + true, settled + right])

    ordinary = among(~is_follower)
    everyone = among(np.ones_like(is_follower)) if is_follower.any() else ordinary
    by_size = np.bincount(np.minimum(sizes, _LARGEST_SIZE), minlength=_LARGEST_SIZE + 1)[1:]
    chance = grouping.probability * ~is_follower[bucket.ends].any(axis=0)

    def over_links(values: np.ndarray | float) -> np.ndarray:
        halves = chance * values / 2
        return np.sum([np.bincount(stratum[end], halves, len(number)) for end in bucket.ends], axis=0)

    flaws = np.zeros((len(number), FLAWS))
    if by:  # they only serve to tell strata apart
        of_links = flaws_of(patterns_from_arrow(bucket.links["pattern"]), scheme)
        flaws = np.column_stack([over_links(flaw) for flaw in of_links.T])
    linked, true, right = ordinary
    return Tally(
        list(number), linked, true, right, (everyone - ordinary).swapaxes(0, 1), over_links(1.0), flaws, by_size
    )


def _pairs_together(
    group: np.ndarray, source: np.ndarray, stratum: np.ndarray, strata: int, scheme: Scheme
) -> np.ndarray:
    """[stratum, list pair]. Each record counts its partners in each list, so the cost is linear in the records."""
    names, group = factorise(group)
    list_pairs = len(scheme.list_pairs[0])
    total = np.zeros(strata * list_pairs)
    for other in range(len(scheme.lists)):
        is_there = source == other
        partners = np.bincount(group[is_there], minlength=len(names))[group] - is_there
        cell = stratum * list_pairs + scheme.plan.list_pair[other][source]
        total += np.bincount(cell, partners / 2, len(total))
    return total.reshape(strata, list_pairs)
