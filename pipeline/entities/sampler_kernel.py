"""A Gibbs sampler of the ways in which one component's cores could be grouped into people."""

import numpy as np

from linkcount.pipeline.core.jit import allocating, inline
from linkcount.pipeline.entities.evidence_kernel import Scorer, Workspace
from linkcount.pipeline.entities.ring_kernel import Component, group_odds, holds, name_group, splice, uniform

_BURN_IN = 3
_BEST_RIVALS = 3
_SWAPPABLE = 0.0
_CROSSABLE = 3.0  # log odds; weaker links come apart by single moves
_SLACK = 3.0  # a group's odds seldom pass those of its best link by more
_RARE = 7.0  # Gumbel noise passes this once in a thousand times


@inline
def _lift(following: np.ndarray, head: np.ndarray, core: int) -> int:
    """Take a core, known by its last member, out of its group. Return a core of the rest, or -1."""
    before = core
    while following[before] != head[core]:
        before = following[before]
    splice(following, before, core)
    return -1 if before == core else before


@inline
def _move(
    c: Component,
    core: int,
    head: np.ndarray,
    near: np.ndarray,
    links: np.ndarray,
    seen: np.ndarray,
    scorer: Scorer,
    workspace: Workspace,
) -> None:
    """Draw a core's group from those of its neighbours, or leave it alone.

    The draw takes the greatest of the odds plus Gumbel noise, so a weak link's group need seldom be weighed at all.
    """
    _lift(c.following, head, core)
    for other in near:
        seen[other] = -1
    best = -np.log(-np.log(uniform(c.random_state)))
    chosen = -1
    reached = 0
    while reached < len(near) and c.odds[links[reached]] + _SLACK + _RARE > best:
        other = near[reached]
        at_most = c.odds[links[reached]] + _SLACK
        reached += 1
        if seen[other] < 0:
            name_group(c.following, other, seen)
            noise = -np.log(-np.log(uniform(c.random_state)))
            if at_most + noise > best:
                odds = group_odds(c, core, other, scorer, workspace)
                if odds + noise > best:
                    best = odds + noise
                    chosen = other
    splice(c.following, core, chosen)


@inline
def _swap(c: Component, head: np.ndarray, core: int, rival: int, scorer: Scorer, workspace: Workspace) -> None:
    """A Metropolis move in which two cores trade places. Two sure pairs never part by single moves."""
    if c.records.source[core] != c.records.source[rival] or holds(c.following, core, rival):
        return
    own = _lift(c.following, head, core)
    theirs = _lift(c.following, head, rival)
    gain = 0.0
    for x, y, sign in ((core, theirs, 1), (rival, own, 1), (core, own, -1), (rival, theirs, -1)):
        gain += sign * group_odds(c, x, y, scorer, workspace)
    if np.log(uniform(c.random_state)) < gain:
        own, theirs = theirs, own
    splice(c.following, core, own)
    splice(c.following, rival, theirs)


@inline
def _any_of(near: np.ndarray, first: int, count: int, random_state: np.ndarray) -> int:
    return near[first + int(uniform(random_state) * count)]


@inline
def _are_a_pair(following: np.ndarray, head: np.ndarray, x: int, y: int) -> bool:
    return following[x] == head[y] and following[y] == head[x]


@inline
def _cross(
    c: Component, head: np.ndarray, x: int, y: int, for_x: int, for_y: int, scorer: Scorer, workspace: Workspace
) -> None:
    """Try to turn the pair of cores x and y into two pairs, with the lone cores `for_x` and `for_y`, or back again."""
    following = c.following
    if for_x in (y, for_y) or for_y == x:
        return
    are_alone = following[for_x] == head[for_x] and following[for_y] == head[for_y]
    was_one = are_alone and _are_a_pair(following, head, x, y)
    if was_one or (_are_a_pair(following, head, x, for_x) and _are_a_pair(following, head, y, for_y)):
        for core in (x, y, for_x, for_y):
            following[core] = head[core]
        gain = 0.0
        for one, other, sign in ((x, for_x, 1), (y, for_y, 1), (x, y, -1)):
            gain += sign * group_odds(c, one, other, scorer, workspace)
        if uniform(c.random_state) * (1 + np.exp(min(-gain, 600.0))) < 1:
            splice(following, x, for_x)
            splice(following, y, for_y)
        else:
            splice(following, x, y)


@allocating
def sample_groupings(
    c: Component, is_live: np.ndarray, sweeps: int, scorer: Scorer, workspace: Workspace
) -> np.ndarray:
    """Return [sweep, record]: the name of its group. The records are left in their cores."""
    size = len(c.group)
    samples = np.empty((sweeps, size), np.int32)
    cores = c.following.copy()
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
    near = np.empty(starts[-1], np.int64)
    links = np.empty(starts[-1], np.int64)
    strong = np.zeros(size, np.int64)  # how many of a core's links are; they come first
    seen = np.empty(size, np.int32)
    for k in range(len(c.odds)):
        x = np.int64(c.group[c.a[k]])
        y = np.int64(c.group[c.b[k]])
        if is_live[k]:
            near[starts[x + 1]] = y
            near[starts[y + 1]] = x
            links[starts[x + 1]] = links[starts[y + 1]] = k
            starts[x + 1] += 1
            starts[y + 1] += 1
            strong[x] += c.odds[k] > _SWAPPABLE
            strong[y] += c.odds[k] > _SWAPPABLE
            if c.odds[k] > 0 and not holds(c.following, x, y) and group_odds(c, x, y, scorer, workspace) > 0:
                splice(c.following, x, y)
    for sweep in range(-_BURN_IN, sweeps):
        for core in range(size):
            if starts[core + 1] > starts[core]:
                own = slice(starts[core], starts[core + 1])
                _move(c, core, head, near[own], links[own], seen, scorer, workspace)
            if strong[core]:  # the proposal must not depend on the present groups, or the chain would be biased
                partner = _any_of(near, starts[core], strong[core], c.random_state)
                rival = _any_of(near, starts[partner], strong[partner], c.random_state)
                _swap(c, head, np.int64(core), rival, scorer, workspace)
        for k in range(len(c.odds)):  # single moves cannot give up a strong link for two that are nearly as strong
            x = np.int64(c.group[c.a[k]])
            y = np.int64(c.group[c.b[k]])
            if is_live[k] and c.odds[k] > _CROSSABLE:
                for_x = _any_of(near, starts[x], min(starts[x + 1] - starts[x], _BEST_RIVALS), c.random_state)
                for_y = _any_of(near, starts[y], min(starts[y + 1] - starts[y], _BEST_RIVALS), c.random_state)
                _cross(c, head, x, y, for_x, for_y, scorer, workspace)
        names = samples[max(sweep, 0)]
        for record in range(size):
            names[record] = -1
        for record in range(size):
            if names[record] < 0:
                name_group(c.following, record, names)
    for record in range(size):
        c.following[record] = cores[record]
    return samples
