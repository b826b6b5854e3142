"""The log odds that two groups of records are one person.

A group is a ring: `following[record]` is its next member. The odds are the evidence of the fields times the prior odds
of an entity of the joint capture-count vector against two entities.
"""

from typing import NamedTuple

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U, count_bits, scramble
from linkcount.pipeline.comparison.pair_kernel import BATCH_ROWS, FIRST, SECOND, compare_pairs
from linkcount.pipeline.comparison.plan import Plan
from linkcount.pipeline.comparison.row_kernel import Records
from linkcount.pipeline.core.jit import allocating, inline
from linkcount.pipeline.model.mixture_kernel import Weights, new_shares, weigh

REPRESENTATIVES = 5  # the members of a group that are compared with another group's
_RANK = 0.35  # how far from the best of a field's levels the one that counts lies
_PICKING = 0.7  # the charge for choosing a level that few of the pairs reach
_ONE_SIDED = 0.4  # a record that differs from several others must itself be the wrong one
_REPEATING = 0.7  # two groups that differ throughout need the same mistake made again by each further record
_MEMORY = 2**17


class Prior(NamedTuple):
    """An entity's prior weight is the product of one entry for its set of lists and one for each of these lists."""

    log_entities: np.ndarray  # [bits of the lists]: the expected number of such entities
    log_copies: np.ndarray  # [list, records k]: k! times the share of entities with k records there, if any


class Scorer(NamedTuple):
    plan: Plan
    weights: Weights
    prior: Prior
    strength: np.ndarray  # [field, level]: its usual likelihood ratio
    rarity: np.ndarray  # [field, level]: the log odds against such a mistake in a match; 0 for agreement
    threshold: float  # the share of the samples in which two groups must be together, to be one entity


class Workspace(NamedTuple):
    """Working space."""

    members: np.ndarray
    copies: np.ndarray
    pairs: np.ndarray
    patterns: np.ndarray
    ranked: np.ndarray
    shares: np.ndarray
    known_keys: np.ndarray
    known_weights: np.ndarray


@allocating
def new_workspace(scorer: Scorer) -> Workspace:
    lists = len(scorer.prior.log_copies)
    fields = len(scorer.strength)
    return Workspace(
        np.empty((2, REPRESENTATIVES + 1), np.int32),
        np.empty((3, lists), np.int32),
        np.empty((BATCH_ROWS, REPRESENTATIVES**2 + 1), np.int32),
        np.zeros((REPRESENTATIVES**2, (fields + 8) // 8 * 8), np.uint8),
        np.empty(REPRESENTATIVES**2, np.uint8),
        new_shares(scorer.weights),
        np.zeros(_MEMORY, np.uint64),
        np.empty(_MEMORY),
    )


@inline
def log_prior(prior: Prior, copies: np.ndarray, row: int) -> float:
    """The prior weight of an entity with `copies[row, list]` records in each list."""
    lists = 0
    total = 0.0
    last = prior.log_copies.shape[1] - 1
    for source in range(copies.shape[1]):
        count = copies[row, source]
        if count:
            lists |= 1 << source
            total += prior.log_copies[source, min(count, last)]
            if count > last:
                total += (count - last) * (prior.log_copies[source, last] - prior.log_copies[source, last - 1])
    return total + prior.log_entities[lists]


@inline
def _survey(records: Records, following: np.ndarray, start: int, workspace: Workspace, side: int) -> int:
    """Count a group's records by list, and note its first members in order. Return how many were noted."""
    for source in range(workspace.copies.shape[1]):
        workspace.copies[side, source] = 0
    record = start
    noted = 0
    while True:
        workspace.copies[side, records.source[record]] += 1
        at = noted
        while at > 0 and workspace.members[side, at - 1] > record:
            workspace.members[side, at] = workspace.members[side, at - 1]
            at -= 1
        workspace.members[side, at] = record
        noted = min(noted + 1, REPRESENTATIVES)
        record = following[record]
        if record == start:
            return noted


@inline
def _fingerprint(uid: np.ndarray, workspace: Workspace, side: int, size: int) -> np.uint64:
    total = U(0)
    for k in range(size):
        total += uid[workspace.members[side, k]]
    return scramble(total)


@inline
def _evidence(records: Records, scorer: Scorer, workspace: Workspace, size_a: int, size_b: int, crowd: float) -> float:
    """The weight of one pattern that sums up the pairs across two groups, less what that summary flatters.

    Each field takes a level from the better part of the pairs that have it. A blank therefore hides nothing, and a
    vague record cannot bridge two people. Each representative of the smaller group speaks for `crowd` records.
    """
    count = size_a * size_b
    patterns = workspace.patterns
    ranked = workspace.ranked
    penalty = 0.0
    for k in range(count):
        workspace.pairs[FIRST, k] = workspace.members[0, k // size_b]
        workspace.pairs[SECOND, k] = workspace.members[1, k % size_b]
    compare_pairs(records, scorer.plan, workspace.pairs, count, patterns)
    for f in range(len(scorer.strength)):
        known = 0
        known_a = U(0)
        known_b = U(0)
        for k in range(count):
            level = patterns[k, f + 1]
            if level:
                known_a |= U(1) << U(k // size_b)
                known_b |= U(1) << U(k % size_b)
                at = known
                while at and scorer.strength[f, ranked[at - 1]] < scorer.strength[f, level]:
                    ranked[at] = ranked[at - 1]
                    at -= 1
                ranked[at] = level
                known += 1
        if known:
            as_good = int((known - 1) * _RANK)
            level = patterns[0, f + 1] = ranked[as_good]
            while as_good < known and ranked[as_good] == level:
                as_good += 1
            penalty -= _PICKING * np.log(as_good / known)
            if known > 1 and scorer.rarity[f, level] > 0:
                penalty += _ONE_SIDED * (scorer.weights.parents[1, f, 0] == f + 1)  # dependent fields err as one
                repeats = crowd * min(count_bits(known_a), count_bits(known_b)) - 1
                penalty += _REPEATING * repeats * scorer.rarity[f, level]
    return weigh(scorer.weights, patterns, np.int64(0), workspace.shares) - penalty


@inline
def odds_of_one(
    records: Records, uid: np.ndarray, following: np.ndarray, a: int, b: int, scorer: Scorer, workspace: Workspace
) -> float:
    """`a` and `b` are members of two groups."""
    one = np.int64(0)
    other = np.int64(1)
    size_a = _survey(records, following, a, workspace, one)
    size_b = _survey(records, following, b, workspace, other)
    all_a = all_b = 0
    for source in range(workspace.copies.shape[1]):
        workspace.copies[2, source] = workspace.copies[0, source] + workspace.copies[1, source]
        all_a = all_a + workspace.copies[0, source]
        all_b = all_b + workspace.copies[1, source]
    smaller = max(min(all_a, all_b), REPRESENTATIVES)
    key = _fingerprint(uid, workspace, one, size_a) ^ _fingerprint(uid, workspace, other, size_b) ^ scramble(U(smaller))
    slot = key & U(_MEMORY - 1)
    if workspace.known_keys[slot] != key:
        workspace.known_keys[slot] = key
        workspace.known_weights[slot] = _evidence(records, scorer, workspace, size_a, size_b, smaller / REPRESENTATIVES)
    odds = workspace.known_weights[slot]
    for row in range(3):
        odds += log_prior(scorer.prior, workspace.copies, row) * (1 if row == 2 else -1)
    return odds
