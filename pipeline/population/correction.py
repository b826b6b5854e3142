"""Correct the counts of entities for the matches that no draw can show.

The draws already undo the false and missed links among the plausible pairs. What is left are records that look like no
one: blocking never offered their matches, or they share too little with them. Each such record was counted as a person
of its own, and its entity as one record short. Here that splitting is run backwards.
"""

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.population.capture_counts import BITS, MOST_COPIES, CaptureCounts, add_cells

# A record that cannot be linked to one match may yet be linked to another, so it is less often lost to a larger entity.
_LOST_TO_SEVERAL = 0.65
_UNSEEN_DOUBT = 0.4  # relative standard deviation of the number of unseen matches
_RATE_DOUBT = 0.3  # relative standard deviation of the estimated false and missed links
_STEPS = 12


def copies_of(vector: np.ndarray, lists: int) -> np.ndarray:
    return vector[:, None] >> BITS * np.arange(lists) & MOST_COPIES


def _unseen_pairs(resolved: Resolved, draws: int, seed: int) -> np.ndarray:
    """The matches to restore: in the best guess, in each draw, and if more were invisible.

    The model's own error rates are estimates, so each draw also takes them as somewhat higher or lower.
    """
    unseen = sum(resolved.unseen)
    matches = sum(resolved.matches)
    noise = np.random.default_rng([seed, 3]).standard_normal((draws, 2))
    noise = np.linalg.qr(noise - noise.mean(axis=0))[0].T * np.sqrt(draws - 1)  # exactly standard, however few
    drawn = unseen * (1 + _UNSEEN_DOUBT * noise[0])
    drawn += np.sqrt(_RATE_DOUBT**2 * (resolved.false_pairs**2 + resolved.missed_pairs**2) + unseen) * noise[1]
    return np.array([unseen, *drawn, *(unseen + matches * share / (1 - share) for share in INVISIBLE)])


def correct(found: CaptureCounts, resolved: Resolved, scheme: Scheme, seed: int) -> CaptureCounts:
    """Return the columns: as published, corrected, each corrected draw, and corrected for each share of `INVISIBLE`."""
    lists = len(scheme.lists)
    drawn = found.counts[:, 1:]
    copies = copies_of(found.vector, lists)
    size = copies.sum(axis=1)
    rate = np.zeros((lists, lists))
    rate[scheme.list_pairs] = (np.array(resolved.unseen) + 1e-3) / (np.array(resolved.matches) + 1)
    rate = np.maximum(rate, rate.T)
    whole, source = np.nonzero(copies * (size > 1)[:, None])
    mean_rate = ((copies @ rate)[whole, source] - rate[source, source]) / (size[whole] - 1)
    splits = (copies[whole, source] * mean_rate * np.where(size[whole] > 2, _LOST_TO_SEVERAL, 1))[:, None]

    lone = 1 << BITS * source
    mean = drawn.mean(axis=1, keepdims=True)
    columns = np.hstack([found.counts[:, :1], mean, drawn, *[mean] * len(INVISIBLE)])
    stratum, vector, table, cell = add_cells(
        np.concatenate([found.stratum, found.stratum[whole], found.stratum[whole]]),
        np.concatenate([found.vector, found.vector[whole] - lone, lone]),
        np.vstack([columns, np.zeros((2 * len(whole), columns.shape[1]))]),
    )
    rest, alone = np.split(cell[len(columns) :], 2)
    target = _unseen_pairs(resolved, drawn.shape[1], seed)
    seen = table[:, 1:].copy()
    for _ in range(_STEPS):
        lost = splits * table[cell[whole], 1:]
        lost *= target / np.maximum((size[whole] - 1) @ lost, 1e-12)
        true = seen.copy()
        for where, sign in ((cell[whole], 1), (rest, -1), (alone, -1)):
            np.add.at(true, where, sign * lost)
        table[:, 1:] = np.maximum(true, 0)
    return CaptureCounts(found.strata, stratum, vector, table)
