"""The log odds that two groups of records are one person.

A group is a ring: `following[record]` is its next member. The odds are the evidence of the fields times the prior odds
of an entity of the joint make-up against two entities.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compare.bits_kernel import U, count_bits, scramble
from pipeline.compare.pair_kernel import BATCH_ROWS, FIRST, SECOND, compare_pairs
from pipeline.compare.row_kernel import Records
from pipeline.compare.scheme import Plan
from pipeline.fit.model_kernel import Weights, new_shares, weigh
from pipeline.jit import allocating, inline

SPOKESMEN = 5  # the members of a group that are compared with another group's
_RANK = 0.35  # how far from the best of a field's levels the one that counts lies
_PICKING = 0.7  # the charge for choosing a level that few of the pairs reach
_ONE_SIDED = 0.4  # a record that differs from several others must itself be the wrong one
_REPEATING = 0.7  # two groups that differ throughout need the same mistake made again by each further record
_MEMORY = 2**17


class Prior(NamedTuple):
    """An entity's prior weight is the product of one entry for its set of lists and one for each of these lists."""

    log_entities: np.ndarray  # [bits of the lists]: the expected number of such entities
    log_copies: np.ndarray  # [list, records k]: k! times the share of entities with k records there, if any


class Judge(NamedTuple):
    plan: Plan
    weights: Weights
    prior: Prior
    strength: np.ndarray  # [field, level]: its usual likelihood ratio
    rarity: np.ndarray  # [field, level]: the log odds against such a mistake in a match; 0 for agreement
    threshold: float  # the share of the samples in which two groups must be together, to be one entity


class Desk(NamedTuple):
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
def new_desk(judge: Judge) -> Desk:
    lists, fields = len(judge.prior.log_copies), len(judge.strength)
    return Desk(
        np.empty((2, SPOKESMEN + 1), np.int32),
        np.empty((3, lists), np.int32),
        np.empty((BATCH_ROWS, SPOKESMEN**2 + 1), np.int32),
        np.zeros((SPOKESMEN**2, (fields + 8) // 8 * 8), np.uint8),
        np.empty(SPOKESMEN**2, np.uint8),
        new_shares(judge.weights),
        np.zeros(_MEMORY, np.uint64),
        np.empty(_MEMORY),
    )


@inline
def log_prior(prior: Prior, copies: np.ndarray, row: int) -> float:
    """The prior weight of an entity with `copies[row, list]` records in each list."""
    lists, total, last = 0, 0.0, prior.log_copies.shape[1] - 1
    for source in range(copies.shape[1]):
        count = copies[row, source]
        if count:
            lists |= 1 << source
            total += prior.log_copies[source, min(count, last)]
            if count > last:
                total += (count - last) * (prior.log_copies[source, last] - prior.log_copies[source, last - 1])
    return total + prior.log_entities[lists]


@inline
def _survey(records: Records, following: np.ndarray, start: int, desk: Desk, side: int) -> int:
    """Count a group's records by list, and note its first members in order. Return how many were noted."""
    for source in range(desk.copies.shape[1]):
        desk.copies[side, source] = 0
    record, noted = start, 0
    while True:
        desk.copies[side, records.source[record]] += 1
        at = noted
        while at > 0 and desk.members[side, at - 1] > record:
            desk.members[side, at] = desk.members[side, at - 1]
            at -= 1
        desk.members[side, at] = record
        noted, record = min(noted + 1, SPOKESMEN), following[record]
        if record == start:
            return noted


@inline
def _fingerprint(uid: np.ndarray, desk: Desk, side: int, size: int) -> np.uint64:
    total = U(0)
    for k in range(size):
        total += uid[desk.members[side, k]]
    return scramble(total)


@inline
def _evidence(records: Records, judge: Judge, desk: Desk, size_a: int, size_b: int, crowd: float) -> float:
    """The weight of one pattern that sums up the pairs across two groups, less what that summary flatters.

    Each field takes a level from the better part of the pairs that have it. A blank therefore hides nothing, and a
    vague record cannot bridge two people. Each spokesman of the smaller group speaks for `crowd` records.
    """
    count, patterns, ranked, penalty = size_a * size_b, desk.patterns, desk.ranked, 0.0
    for k in range(count):
        desk.pairs[FIRST, k], desk.pairs[SECOND, k] = desk.members[0, k // size_b], desk.members[1, k % size_b]
    compare_pairs(records, judge.plan, desk.pairs, count, patterns)
    for f in range(len(judge.strength)):
        known, known_a, known_b = 0, U(0), U(0)
        for k in range(count):
            level = patterns[k, f + 1]
            if level:
                known_a |= U(1) << U(k // size_b)
                known_b |= U(1) << U(k % size_b)
                at = known
                while at and judge.strength[f, ranked[at - 1]] < judge.strength[f, level]:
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
            if known > 1 and judge.rarity[f, level] > 0:
                penalty += _ONE_SIDED * (judge.weights.parents[1, f, 0] == f + 1)  # dependent fields err as one
                repeats = crowd * min(count_bits(known_a), count_bits(known_b)) - 1
                penalty += _REPEATING * repeats * judge.rarity[f, level]
    return weigh(judge.weights, patterns, np.int64(0), desk.shares) - penalty


@inline
def odds_of_one(
    records: Records, uid: np.ndarray, following: np.ndarray, a: int, b: int, judge: Judge, desk: Desk
) -> float:
    """`a` and `b` are members of two groups."""
    one, other = np.int64(0), np.int64(1)
    size_a, size_b = _survey(records, following, a, desk, one), _survey(records, following, b, desk, other)
    all_a = all_b = 0
    for source in range(desk.copies.shape[1]):
        desk.copies[2, source] = desk.copies[0, source] + desk.copies[1, source]
        all_a, all_b = all_a + desk.copies[0, source], all_b + desk.copies[1, source]
    smaller = max(min(all_a, all_b), SPOKESMEN)
    key = _fingerprint(uid, desk, one, size_a) ^ _fingerprint(uid, desk, other, size_b) ^ scramble(U(smaller))
    slot = key & U(_MEMORY - 1)
    if desk.known_keys[slot] != key:
        desk.known_keys[slot] = key
        desk.known_weights[slot] = _evidence(records, judge, desk, size_a, size_b, smaller / SPOKESMEN)
    odds = desk.known_weights[slot]
    for row in range(3):
        odds += log_prior(judge.prior, desk.copies, row) * (1 if row == 2 else -1)
    return odds
