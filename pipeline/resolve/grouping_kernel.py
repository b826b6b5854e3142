"""Group the records of doubtful components into entities, by sampling the ways in which they could be grouped.

Sure and uncontested links first weld records into *cores*. A Gibbs sampler then moves whole cores between groups, and
the entities are the groups that most samples agree on. Within a component, records are numbered in the order of their
uids, a group is named by its first record, and the links come in falling order of their odds.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compare.bits_kernel import U, scramble
from pipeline.compare.row_kernel import Records, unpack
from pipeline.jit import inline, inner, kernel
from pipeline.resolve.evidence_kernel import Desk, Judge, new_desk, odds_of_one

SURE = 8.0  # log odds beyond which a link is not sampled
FORCED = 1e6  # the odds of a reviewer's "same"; "different" has their negative
FORBIDDEN = -1e3  # odds below this break a rule, and are not just small
_BURN_IN = 3
_BEST_RIVALS, _CROSSABLE = 3, 3.0  # weaker links come apart by single moves
_SLACK = 3.0  # a group's odds seldom pass those of its best link by more
_RARE = 7.0  # Gumbel noise passes this once in a thousand times
_HOPELESS = -6.0  # cores with lesser odds are not sampled
_WORTH_LINKING = 0.45  # expected F1 is greatest at a threshold of half that F1
_GOLDEN = 0.6180339887498949


class Component(NamedTuple):
    records: Records
    uid: np.ndarray
    a: np.ndarray
    b: np.ndarray
    odds: np.ndarray
    following: np.ndarray  # the rings; a core's members stay next to each other
    group: np.ndarray  # the name of each record's group, while groups only grow
    luck: np.ndarray  # the state of the random numbers


@inline
def _uniform(luck: np.ndarray) -> float:
    luck[0] += U(0x9E3779B97F4A7C15)
    return (scramble(luck[0]) >> U(11)) / 2.0**53


@inner
def _holds(following: np.ndarray, start: int, wanted: int) -> bool:
    record = following[start]
    while record != wanted and record != start:
        record = following[record]
    return record == wanted


@inner
def _odds(c: Component, x: int, y: int, judge: Judge, desk: Desk) -> float:
    """The odds that the groups of x and y are one person. An empty group, -1, changes nothing."""
    if x < 0 or y < 0:
        return 0.0
    k = len(c.odds) - 1
    while k >= 0 and c.odds[k] <= -FORCED:
        for one, other in ((x, y), (y, x)):
            if _holds(c.following, one, c.a[k]) and _holds(c.following, other, c.b[k]):
                return -FORCED
        k -= 1
    return odds_of_one(c.records, c.uid, c.following, x, y, judge, desk)


@inline
def _splice(following: np.ndarray, x: int, y: int) -> None:
    """Join two rings after x and y, or cut one ring there."""
    if x >= 0 and y >= 0:
        following[x], following[y] = following[y], following[x]


@inner
def _name(following: np.ndarray, start: int, names: np.ndarray) -> None:
    """Write the name of a group for each of its members."""
    first, record = start, following[start]
    while record != start:
        first, record = min(first, record), following[record]
    names[start], record = first, following[start]
    while record != start:
        names[record], record = first, following[record]


@inner
def _weld(c: Component, rival: np.ndarray, judge: Judge, desk: Desk) -> None:
    """Make cores of the links that are sure, and that much surer than their records' best rivals together."""
    for record in range(len(c.group)):
        c.following[record] = c.group[record] = record
    for k in range(len(c.odds)):
        a, b = c.a[k], c.b[k]
        if c.group[a] != c.group[b] and c.odds[k] >= SURE + rival[a] + rival[b]:
            alone = c.following[a] == a and c.following[b] == b
            if alone or c.odds[k] >= FORCED or _odds(c, a, b, judge, desk) >= SURE:
                _splice(c.following, a, b)
                _name(c.following, a, c.group)


@inner
def _lift(following: np.ndarray, head: np.ndarray, core: int) -> int:
    """Take a core, known by its last member, out of its group. Return a core of the rest, or -1."""
    before = core
    while following[before] != head[core]:
        before = following[before]
    _splice(following, before, core)
    return -1 if before == core else before


@inner
def _move(
    c: Component,
    core: int,
    head: np.ndarray,
    near: np.ndarray,
    links: np.ndarray,
    seen: np.ndarray,
    judge: Judge,
    desk: Desk,
) -> None:
    """Draw a core's group from those of its neighbours, or leave it alone; then try to trade places with one.

    The draw takes the greatest of the odds plus Gumbel noise, so a weak link's group need seldom be weighed at all.
    """
    _lift(c.following, head, core)
    for other in near:
        seen[other] = -1
    best, chosen, held, reached = -np.log(-np.log(_uniform(c.luck))), -1, 0.0, 0
    while reached < len(near) and c.odds[links[reached]] + _SLACK + _RARE > best:
        other, at_most = near[reached], c.odds[links[reached]] + _SLACK
        reached += 1
        if seen[other] < 0:
            _name(c.following, other, seen)
            noise = -np.log(-np.log(_uniform(c.luck)))
            if at_most + noise > best:
                odds = _odds(c, core, other, judge, desk)
                if odds + noise > best:
                    best, chosen, held = odds + noise, other, odds
    # Two sure pairs that could as well be crossed never part by single moves.
    pick, rival = int(_uniform(c.luck) * reached), -1
    if chosen >= 0 and seen[near[pick]] != seen[chosen] and c.odds[links[pick]] + _SLACK > held:
        record = near[pick]
        while True:
            if head[record] >= 0 and c.records.source[record] == c.records.source[core]:
                rival = record
            record = c.following[record]
            if rival >= 0 or record == near[pick]:
                break
    if rival >= 0:
        rest, gain = _lift(c.following, head, rival), -held
        for x, y, sign in ((core, rest, 1), (rival, chosen, 1), (rival, rest, -1)):
            gain += sign * _odds(c, x, y, judge, desk)
        if np.log(_uniform(c.luck)) < gain:
            chosen, rest = rest, chosen
        _splice(c.following, rival, rest)
    _splice(c.following, core, chosen)


@inline
def _are_a_pair(following: np.ndarray, head: np.ndarray, x: int, y: int) -> bool:
    return following[x] == head[y] and following[y] == head[x]


@inner
def _cross(c: Component, head: np.ndarray, x: int, y: int, for_x: int, for_y: int, judge: Judge, desk: Desk) -> None:
    """Try to turn the pair of cores x and y into two pairs, with the lone cores `for_x` and `for_y`, or back again."""
    following = c.following
    if for_x == y or for_y == x or for_x == for_y:
        return
    are_alone = following[for_x] == head[for_x] and following[for_y] == head[for_y]
    was_one = are_alone and _are_a_pair(following, head, x, y)
    if was_one or (_are_a_pair(following, head, x, for_x) and _are_a_pair(following, head, y, for_y)):
        for core in (x, y, for_x, for_y):
            following[core] = head[core]
        gain = 0.0
        for one, other, sign in ((x, for_x, 1), (y, for_y, 1), (x, y, -1)):
            gain += sign * _odds(c, one, other, judge, desk)
        if _uniform(c.luck) * (1 + np.exp(min(-gain, 600.0))) < 1:
            _splice(following, x, for_x)
            _splice(following, y, for_y)
        else:
            _splice(following, x, y)


@kernel
def _sample(c: Component, is_live: np.ndarray, sweeps: int, judge: Judge, desk: Desk) -> np.ndarray:
    """Return [sweep, record]: the name of its group. The records are left in their cores."""
    size = len(c.group)
    samples, cores = np.empty((sweeps, size), np.int32), c.following.copy()
    head = np.full(size, -1)  # of each core, at its last member, which is also its name
    starts = np.zeros(size + 2, np.int64)
    for record in range(size):
        if c.group[record] == record:
            head[record] = c.following[record]
    for k in range(len(c.odds)):
        if is_live[k]:
            starts[c.group[c.a[k]] + 2] += 1
            starts[c.group[c.b[k]] + 2] += 1
    for record in range(size):
        starts[record + 2] += starts[record + 1]
    near, links, seen = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64), np.empty(size, np.int32)
    for k in range(len(c.odds)):
        x, y = np.int64(c.group[c.a[k]]), np.int64(c.group[c.b[k]])
        if is_live[k]:
            near[starts[x + 1]], near[starts[y + 1]] = y, x
            links[starts[x + 1]] = links[starts[y + 1]] = k
            starts[x + 1] += 1
            starts[y + 1] += 1
            if c.odds[k] > 0 and not _holds(c.following, x, y) and _odds(c, x, y, judge, desk) > 0:
                _splice(c.following, x, y)
    for sweep in range(-_BURN_IN, sweeps):
        for core in range(size):
            if starts[core + 1] > starts[core]:
                own = slice(starts[core], starts[core + 1])
                _move(c, core, head, near[own], links[own], seen, judge, desk)
        for k in range(len(c.odds)):  # single moves cannot give up a strong link for two that are nearly as strong
            x, y = np.int64(c.group[c.a[k]]), np.int64(c.group[c.b[k]])
            if is_live[k] and c.odds[k] > _CROSSABLE:
                for_x = near[starts[x] + int(_uniform(c.luck) * min(starts[x + 1] - starts[x], _BEST_RIVALS))]
                for_y = near[starts[y] + int(_uniform(c.luck) * min(starts[y + 1] - starts[y], _BEST_RIVALS))]
                _cross(c, head, x, y, for_x, for_y, judge, desk)
        names = samples[max(sweep, 0)]
        for record in range(size):
            names[record] = -1
        for record in range(size):
            if names[record] < 0:
                _name(c.following, record, names)
    for record in range(size):
        c.following[record] = cores[record]
    return samples


@inner
def _together(samples: np.ndarray, a: int, b: int) -> float:
    times = 0
    for sweep in range(len(samples)):
        times += samples[sweep, a] == samples[sweep, b]
    return times / len(samples)


@inner
def _agree(
    c: Component, samples: np.ndarray, probability: np.ndarray, joinable: np.ndarray, judge: Judge, desk: Desk
) -> None:
    """Join groups, the likeliest first, while the pairs across them are together in enough of the samples."""
    for least in (0.9, 0.75, 0.6, _WORTH_LINKING):
        for k in range(len(c.odds)):
            a, b = c.a[k], c.b[k]
            if probability[k] > least and joinable[k] and c.group[a] != c.group[b]:
                total, pairs, x, y = 0.0, 0, a, b
                while pairs == 0 or x != a or y != b:
                    total += _together(samples, x, y)
                    pairs, y = pairs + 1, c.following[y]
                    x = c.following[x] if y == b else x
                if total > least * pairs and _odds(c, a, b, judge, desk) > FORBIDDEN:
                    _splice(c.following, a, b)
                    _name(c.following, a, c.group)


@kernel
def group_components(
    offsets: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    uid: np.ndarray,
    bounds: np.ndarray,
    ends: np.ndarray,
    odds: np.ndarray,
    joinable: np.ndarray,
    judge: Judge,
    draws: int,
    spacing: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Component i has the packed rows `members[bounds[0, i] : bounds[0, i + 1]]`, and likewise by `bounds[1]` the
    links `ends[0]`, `ends[1]`, counted from its first member. A link that is not `joinable` only serves the samples.

    Returns each member's entity, each link's probability, and [member, draw] its group in each of the draws.
    """
    entity, probability = np.empty(len(members), np.int64), np.ones(len(odds))
    drawn, sweeps = np.empty((len(members), draws), np.int32), draws * spacing
    desk = new_desk(judge)
    for i in range(bounds.shape[1] - 1):
        first, end, links = bounds[0, i], bounds[0, i + 1], slice(bounds[1, i], bounds[1, i + 1])
        size, luck = end - first, np.full(1, scramble(uid[first] + U(seed)))
        records = unpack(offsets, rows, members[first:end], judge.plan.comparator, judge.plan.note_bytes)
        following, group, rival = np.empty(size, np.int64), np.empty(size, np.int32), np.zeros(size)
        c = Component(records, uid[first:end], ends[0, links], ends[1, links], odds[links], following, group, luck)
        for _ in range(2):
            _weld(c, rival, judge, desk)
            is_contested = False
            for k in range(len(c.odds)):
                if group[c.a[k]] != group[c.b[k]] and c.odds[k] > 0:
                    rival[c.a[k]], rival[c.b[k]] = max(rival[c.a[k]], c.odds[k]), max(rival[c.b[k]], c.odds[k])
                    is_contested = True
            if not is_contested:
                break
        is_live, doubts, x, y, joint = np.zeros(len(c.odds), np.bool_), 0, -1, -1, 0.0
        for k in range(len(c.odds)):
            a, b = np.int64(min(group[c.a[k]], group[c.b[k]])), np.int64(max(group[c.a[k]], group[c.b[k]]))
            is_live[k] = a == x and b == y
            if a != b and not is_live[k]:
                between = _odds(c, a, b, judge, desk)
                if between > _HOPELESS:
                    is_live[k], doubts, x, y, joint = True, doubts + 1, a, b, 1 / (1 + np.exp(-between))
        if doubts > 1:
            samples = _sample(c, is_live, sweeps, judge, desk)
        else:  # the one doubt has known odds, and evenly spread numbers keep them so
            samples, start = np.empty((sweeps if doubts else 1, size), np.int32), _uniform(luck)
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
                drawn[first + record, d] = first + samples[d * spacing if doubts else 0, record]
    return entity, probability, drawn
