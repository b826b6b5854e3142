"""Group the records of doubtful components into entities.

Sure and uncontested links first weld records into *cores*. The sampler then moves whole cores between groups, and the
entities are the groups that its samples agree on.
"""

import numpy as np

from pipeline.compare.bits_kernel import U, scramble
from pipeline.compare.row_kernel import unpack
from pipeline.jit import inline, kernel
from pipeline.resolve.evidence_kernel import Desk, Judge, new_desk
from pipeline.resolve.ring_kernel import FORCED, Component, group_odds, name_group, splice, uniform
from pipeline.resolve.sampler_kernel import sample_groupings

SURE = 8.0  # log odds beyond which a link is not sampled
FORBIDDEN = -1e3  # odds below this break a rule, and are not just small
_HOPELESS = -6.0  # cores with lesser odds are not sampled
_GOLDEN = 0.6180339887498949


@inline
def _weld(c: Component, rival: np.ndarray, judge: Judge, desk: Desk) -> None:
    """Make cores of the links that are sure, and that much surer than their records' best rivals together."""
    for record in range(len(c.group)):
        c.following[record] = c.group[record] = record
    for k in range(len(c.odds)):
        a, b = c.a[k], c.b[k]
        if c.group[a] != c.group[b] and c.odds[k] >= SURE + rival[a] + rival[b]:
            alone = c.following[a] == a and c.following[b] == b
            if alone or c.odds[k] >= FORCED or group_odds(c, a, b, judge, desk) >= SURE:
                splice(c.following, a, b)
                name_group(c.following, a, c.group)


@inline
def _together(samples: np.ndarray, a: int, b: int) -> float:
    times = 0
    for sweep in range(len(samples)):
        times += samples[sweep, a] == samples[sweep, b]
    return times / len(samples)


@inline
def _agree(
    c: Component, samples: np.ndarray, probability: np.ndarray, joinable: np.ndarray, judge: Judge, desk: Desk
) -> None:
    """Join groups, the likeliest first, while the pairs across them are together in enough of the samples."""
    for least in (0.9, 0.75, 0.6, judge.threshold):
        for k in range(len(c.odds)):
            a, b = c.a[k], c.b[k]
            if probability[k] > least and joinable[k] and c.group[a] != c.group[b]:
                total, pairs, x, y = 0.0, 0, a, b
                while pairs == 0 or x != a or y != b:
                    total += _together(samples, x, y)
                    pairs, y = pairs + 1, c.following[y]
                    x = c.following[x] if y == b else x
                if total > least * pairs and group_odds(c, a, b, judge, desk) > FORBIDDEN:
                    splice(c.following, a, b)
                    name_group(c.following, a, c.group)


@kernel
def group_components(
    offsets: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    uid: np.ndarray,
    loneliness: np.ndarray,
    bounds: np.ndarray,
    ends: np.ndarray,
    odds: np.ndarray,
    joinable: np.ndarray,
    judge: Judge,
    draws: int,
    sweeps: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Component i has the packed rows `members[bounds[0, i] : bounds[0, i + 1]]`, and likewise by `bounds[1]` the
    links `ends[0]`, `ends[1]`, counted from its first member. A link that is not `joinable` only serves the samples.

    Returns each member's entity, each link's probability, and [member, draw] its group in each of the draws.
    """
    entity, probability = np.empty(len(members), np.int64), np.ones(len(odds))
    drawn = np.empty((len(members), draws), np.int32)
    desk = new_desk(judge)
    for i in range(bounds.shape[1] - 1):
        first, end, links = bounds[0, i], bounds[0, i + 1], slice(bounds[1, i], bounds[1, i + 1])
        size, luck = end - first, np.full(1, scramble(uid[first] + U(seed)))
        records = unpack(offsets, rows, members[first:end], judge.plan.comparator, judge.plan.note_bytes)
        apart = links.stop
        while apart > links.start and odds[apart - 1] <= -FORCED:
            apart -= 1
        following, group, rival = np.empty(size, np.int64), np.empty(size, np.int32), np.zeros(size)
        c = Component(
            records,
            uid[first:end],
            loneliness[first:end],
            ends[0, links],
            ends[1, links],
            odds[links],
            ends[:, apart : links.stop],
            following,
            group,
            luck,
        )
        for _ in range(2):
            _weld(c, rival, judge, desk)
            is_contested = False
            for k in range(len(c.odds)):
                if group[c.a[k]] != group[c.b[k]] and c.odds[k] > 0:
                    rival[c.a[k]], rival[c.b[k]] = max(rival[c.a[k]], c.odds[k]), max(rival[c.b[k]], c.odds[k])
                    is_contested = True
            if not is_contested:
                break
        is_live, doubts, joint = np.zeros(len(c.odds), np.bool_), 0, 0.0
        x = y = np.int64(-1)
        for k in range(len(c.odds)):
            a, b = np.int64(min(group[c.a[k]], group[c.b[k]])), np.int64(max(group[c.a[k]], group[c.b[k]]))
            is_live[k] = a == x and b == y
            if a != b and not is_live[k]:
                between = group_odds(c, a, b, judge, desk)
                if between > _HOPELESS:
                    is_live[k], doubts, x, y, joint = True, doubts + 1, a, b, 1 / (1 + np.exp(-between))
        if doubts > 1:
            samples = sample_groupings(c, is_live, sweeps, judge, desk)
        else:  # the one doubt has known odds, and evenly spread numbers keep them so
            samples, start = np.empty((sweeps if doubts else 1, size), np.int32), uniform(luck)
            for sweep in range(len(samples)):
                moved = x if (start + sweep * _GOLDEN) % 1 < joint else y
                for record in range(size):
                    samples[sweep, record] = moved if group[record] == y else group[record]
        for k in range(len(c.odds)):
            if group[c.a[k]] != group[c.b[k]]:
                probability[links.start + k] = _together(samples, c.a[k], c.b[k]) if doubts > 1 else joint * is_live[k]
        _agree(c, samples, probability[links], joinable[links], judge, desk)
        for record in range(size):
            entity[first + record] = first + group[record]
            for d in range(draws):
                drawn[first + record, d] = first + samples[d * len(samples) // draws, record]
    return entity, probability, drawn
