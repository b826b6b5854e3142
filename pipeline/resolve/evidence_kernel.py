"""The log odds that two groups of records are one person.

A group is a ring: `following[record]` is its next member. The odds are the evidence of the fields times the prior odds
of an entity of the joint make-up against two entities.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compare.bits_kernel import U, scramble
from pipeline.compare.pair_kernel import compare_pairs
from pipeline.compare.row_kernel import Records
from pipeline.compare.scheme import Plan
from pipeline.fit.model_kernel import Weights, weigh
from pipeline.jit import inner, kernel

SPOKESMEN = 6  # the members of a group that are compared with another group's
_MEMORY = 2**17


class Prior(NamedTuple):
    """An entity's prior weight is the product of one entry for its set of lists and one for each of these lists."""

    log_entities: np.ndarray  # [bits of the lists]: the expected number of such entities
    log_copies: np.ndarray  # [list, records k]: k! times the share of entities with k records there, if any


class Judge(NamedTuple):
    plan: Plan
    weights: Weights
    prior: Prior
    strength: np.ndarray  # [byte of a pattern, level]: its usual weight


class Desk(NamedTuple):
    """Working space."""

    members: np.ndarray
    copies: np.ndarray
    pairs: np.ndarray
    patterns: np.ndarray
    shares: np.ndarray
    known_keys: np.ndarray
    known_odds: np.ndarray


@kernel
def new_desk(lists: int, fields: int, classes: int) -> Desk:
    return Desk(
        np.empty((2, SPOKESMEN + 1), np.int32),
        np.empty((3, lists), np.int32),
        np.empty((4, SPOKESMEN**2), np.int32),
        np.zeros((SPOKESMEN**2 + 1, (fields + 8) // 8 * 8), np.uint8),
        np.empty(classes),
        np.zeros(_MEMORY, np.uint64),
        np.empty(_MEMORY),
    )


@inner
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


@inner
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


@inner
def _fingerprint(uid: np.ndarray, following: np.ndarray, start: int) -> np.uint64:
    total, record = uid[start], following[start]
    while record != start:
        total, record = total + uid[record], following[record]
    return scramble(total)


@inner
def _evidence(records: Records, judge: Judge, desk: Desk, size_a: int, size_b: int) -> float:
    """The mean likelihood ratio of the pairs across two groups.

    What one pair lacks is filled in from the others, so that a vague record cannot bridge two people.
    """
    count, patterns = size_a * size_b, desk.patterns
    for k in range(count):
        desk.pairs[0, k], desk.pairs[1, k] = desk.members[0, k // size_b], desk.members[1, k % size_b]
    compare_pairs(records, judge.plan, desk.pairs, count, patterns)
    for byte in range(1, 1 + len(judge.plan.comparator)):
        best = 0
        for k in range(count):
            level = patterns[k, byte]
            if level and (best == 0 or judge.strength[byte, level] > judge.strength[byte, best]):
                best = level
        for k in range(count):
            if patterns[k, byte] == 0:
                patterns[k, byte] = best
    top, total = -np.inf, 0.0
    for k in range(count):
        weight = weigh(judge.weights, patterns, k, desk.shares)
        total = total * np.exp(top - max(top, weight)) + np.exp(weight - max(top, weight))
        top = max(top, weight)
    return top + np.log(total / count)


@inner
def odds_of_one(
    records: Records, uid: np.ndarray, following: np.ndarray, a: int, b: int, judge: Judge, desk: Desk
) -> float:
    """`a` and `b` are members of two groups."""
    key = _fingerprint(uid, following, a) ^ _fingerprint(uid, following, b)
    slot = key & U(_MEMORY - 1)
    if desk.known_keys[slot] != key:
        size_a, size_b = (
            _survey(records, following, a, desk, np.int64(0)),
            _survey(records, following, b, desk, np.int64(1)),
        )
        for source in range(desk.copies.shape[1]):
            desk.copies[2, source] = desk.copies[0, source] + desk.copies[1, source]
        odds = 0.0
        for row in range(3):
            odds += log_prior(judge.prior, desk.copies, row) * (1 if row == 2 else -1)
        desk.known_keys[slot], desk.known_odds[slot] = key, odds + _evidence(records, judge, desk, size_a, size_b)
    return desk.known_odds[slot]
