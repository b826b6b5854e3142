"""Correct the counts of entities for the matches that no draw can show.

The draws already undo the false and missed links among the plausible pairs. What is left are records that look like no
one: blocking never offered their matches, or they share too little with them. Each such record was counted as a person
of its own, and its entity as one record short. Here that splitting is run backwards.
"""

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.population.capture_counts import BITS, MOST_COPIES, CaptureCounts, add_cells

_STEPS = 12


def copies_of(vector: np.ndarray, lists: int) -> np.ndarray:
    return vector[:, None] >> BITS * np.arange(lists) & MOST_COPIES


def _standard_normal(random: np.random.Generator, draws: int, columns: int) -> np.ndarray:
    """[column, draw]: uncorrelated, with a mean of exactly 0 and a variance of exactly 1, however few the draws."""
    noise = random.standard_normal((draws, columns))
    return np.linalg.qr(noise - noise.mean(axis=0))[0].T * np.sqrt(draws - 1)


def _unseen_pairs(resolved: Resolved, draws: int, seed: int) -> np.ndarray:
    """[stratum, version]: the matches to restore in the best guess, in each draw, and if more were invisible.

    The model's own error rates are estimates, so each draw also takes them as somewhat higher or lower. That doubt
    moves all strata together, while the sampling error in its unseen matches is each stratum's own.
    """
    overdrawn = np.broadcast_to(resolved.overdrawn, resolved.unseen.shape)
    unseen, overdrawn, matches, false, missed = (
        pairs.sum(axis=1, keepdims=True)
        for pairs in (resolved.unseen, overdrawn, resolved.matches, resolved.false, resolved.missed)
    )
    in_unseen = PRIORS.unseen_doubt * np.hypot(unseen, overdrawn)
    in_draws = PRIORS.rate_doubt * np.hypot(false, missed)
    scale = 1 if resolved.doubt is None else resolved.doubt / (np.hypot(in_unseen.sum(), in_draws.sum()) + 1e-9)
    random = np.random.default_rng([seed, 3])
    noise = _standard_normal(random, draws, draws - 1)
    own_noise = random.standard_normal((len(unseen), draws - 3))
    own_noise = own_noise / np.linalg.norm(own_noise, axis=1, keepdims=True) @ noise[2:]
    best = unseen - overdrawn
    drawn = best + scale * (in_unseen * noise[0] + in_draws * noise[1]) + np.sqrt(unseen) * own_noise
    return np.hstack([best, drawn, *(best + matches * share / (1 - share) for share in INVISIBLE)])


def correct(found: CaptureCounts, resolved: Resolved, scheme: Scheme, seed: int) -> CaptureCounts:
    """Return the columns: as published, corrected, each corrected draw, and corrected for each share of `INVISIBLE`.

    Each stratum is corrected by its own rates.
    """
    drawn = found.counts[:, 1:]
    number = {stratum: row for row, stratum in enumerate(resolved.strata)}
    row_of = np.array([number[stratum] for stratum in found.strata], np.int64)

    # A split is one way for an entity to lose a record: the cell of the whole entity, and the record's list.
    copies = copies_of(found.vector, len(scheme.lists))
    size = copies.sum(axis=1)
    whole, source = np.nonzero(copies * (size > 1)[:, None])
    row = row_of[found.stratum[whole]]
    partners = copies[whole] - (source[:, None] == np.arange(len(scheme.lists)))
    unseen_share = (resolved.unseen + 1e-3) / (resolved.matches + 1)
    by_partner = unseen_share[row[:, None], scheme.plan.list_pair[source]]
    mean_share = (partners * by_partner).sum(axis=1) / (size[whole] - 1)
    chance = copies[whole, source] * mean_share * np.where(size[whole] > 2, PRIORS.lost_to_several, 1)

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
        splits = chance[:, None] * np.maximum(table[cell[whole], 1:], 0)
        pairs_lost = np.zeros_like(target)
        np.add.at(pairs_lost, row, (size[whole] - 1)[:, None] * splits)
        splits *= (target / np.maximum(pairs_lost, 1e-12))[row]
        true = seen.copy()
        for where, sign in ((cell[whole], 1), (rest, -1), (alone, -1)):
            np.add.at(true, where, sign * splits)
        # A cell may fall below 0: the lost record often has a blank label, and is moved here when that is imputed.
        table[:, 1:] = true
    return CaptureCounts(found.strata, stratum, vector, table)
