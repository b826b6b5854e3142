"""Which sorts of record tend to have no match, such as the children in a census that is linked to a list of soldiers.

A pair's weight sets a match against two records drawn from their whole lists, but its real rival is two records that
stay alone. A record's *singleton propensity* corrects for that: the log of its chance of being alone, over that of its
list.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.encode import look_up
from linkcount.pipeline.comparison.row_kernel import CONTENT, IDENTITY, unpack
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.comparison.values import bytes_of
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.odds import log_odds, probability

_KINDS = ("category", "text", "date", "number")  # a rare name or code is often a mistake, which hides a match
_LEAST_RECORDS = 30  # of one list, that must share a trait
_ROUNDS = 8
_MOST = 2.5


def traits_of(rows: pa.Array, which: np.ndarray, scheme: Scheme) -> np.ndarray:
    """[trait, record]: a hash of its list, then of the list and each value, 0 if missing. A date counts by its year."""
    records = unpack(*bytes_of(rows), which, scheme.plan.comparator, scheme.plan.note_bytes)
    cells = records.cells[:, :, : len(which)]
    traits = [mix(records.source.astype(np.uint64), np.uint64(2**32))]
    for f, comparison in enumerate(scheme.comparisons):
        if comparison.kind in _KINDS:
            value = cells[f, IDENTITY]
            if comparison.comparator == o.DATE:
                value = cells[f, CONTENT] >> np.uint64(16)
            elif comparison.comparator == o.NUMBER:
                value = np.floor(cells[f, CONTENT].view(float) / comparison.step).view(np.uint64)
            traits.append(mix(mix(traits[0], np.uint64(f)), value) * (cells[f, IDENTITY] != 0))
    return np.array(traits)


@dataclass(frozen=True)
class SingletonPropensity:
    """A logistic regression of being alone. By default it knows no trait, and all records are alike."""

    traits: np.ndarray = field(default_factory=lambda: np.zeros(1, np.uint64))  # see `look_up`
    effects: np.ndarray = field(default_factory=lambda: np.zeros((1, 2)))  # on the log odds; on the log of the mean

    def of(self, traits: np.ndarray) -> np.ndarray:
        odds, usual = look_up(self.traits, self.effects, traits).sum(axis=0).T
        return np.clip(-np.logaddexp(0, -odds) - usual, -_MOST, _MOST) * (usual != 0)

    @property
    def is_known(self) -> bool:
        return len(self.traits) > 1


def learn_propensity(traits: np.ndarray, alone: np.ndarray) -> SingletonPropensity:
    """`alone` is each record's probability. A field's effects shrink by as much as chance could explain them."""
    values, index, counts = zip(
        *(np.unique(row, return_inverse=True, return_counts=True) for row in traits), strict=True
    )
    share = (np.bincount(index[0], alone) + 0.5) / (counts[0] + 1)
    effects = [log_odds(share), *(np.zeros(len(own)) for own in values[1:])]
    odds = effects[0][index[0]]
    for _ in range(_ROUNDS):
        for k, (own, at) in enumerate(zip(effects, index, strict=True)):
            p = probability(odds)
            information = np.bincount(at, p * (1 - p)) + 1
            score = np.bincount(at, alone - p) + information * own  # at an effect of 0
            is_used = (counts[k] >= _LEAST_RECORDS) & (values[k] != 0) | (k == 0)
            # The variance of the effects is estimated from their chi-squared, less two of its standard deviations.
            beyond_chance = (score**2 / information - 1)[is_used].sum() - 2 * np.sqrt(2 * is_used.sum())
            variance = np.inf if k == 0 else max(beyond_chance, 0) / (information[is_used].sum() + 1)
            wanted = score / (information + 1 / variance) * is_used if variance else np.zeros(len(own))
            step = np.clip(wanted - own, -1.5, 1.5)
            own += step
            odds = odds + step[at]
        if not any(own.any() for own in effects[1:]):
            return SingletonPropensity()
    keys = np.concatenate([[np.uint64(0)], *values])
    on_odds = np.concatenate([[0], *effects])
    on_mean = np.zeros(len(keys))
    on_mean[1 : 1 + len(share)] = np.log(share)
    kept = np.flatnonzero((on_odds != 0) | (on_mean != 0) | (np.arange(len(keys)) == 0))
    kept = kept[np.argsort(keys[kept])]
    return SingletonPropensity(keys[kept], np.column_stack([on_odds, on_mean])[kept])
