"""Group the records of doubtful components into entities.

Sure and uncontested links first join records into *cores*. The sampler then moves whole cores between groups, and the
entities are the groups that its samples agree on.
"""

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U, scramble
from linkcount.pipeline.comparison.row_kernel import unpack
from linkcount.pipeline.core.jit import inline, kernel
from linkcount.pipeline.entities.evidence_kernel import Scorer, Workspace, new_workspace
from linkcount.pipeline.entities.ring_kernel import FORCED, Component, group_odds, name_group, splice, uniform
from linkcount.pipeline.entities.sampler_kernel import sample_groupings

SURE = 8.0  # log odds beyond which a link is not sampled
FORBIDDEN = -1e3  # odds below this break a rule, and are not just small
_HOPELESS = -6.0  # cores with lesser odds are not sampled
_GOLDEN = 0.6180339887498949


@inline
def _form_cores(c: Component, rival: np.ndarray, scorer: Scorer, workspace: Workspace) -> None:
    """Make cores of the links that are sure, and that much surer than their records' best rivals together."""
    for record in range(len(c.group)):
        c.following[record] = c.group[record] = record
    for k in range(len(c.odds)):
        a = c.a[k]
        b = c.b[k]
        if c.group[a] != c.group[b] and c.odds[k] >= SURE + rival[a] + rival[b]:
            alone = c.following[a] == a and c.following[b] == b
            if alone or c.odds[k] >= FORCED or group_odds(c, a, b, scorer, workspace) >= SURE:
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
    c: Component,
    samples: np.ndarray,
    probability: np.ndarray,
    joinable: np.ndarray,
    scorer: Scorer,
    workspace: Workspace,
) -> None:
    """Join groups, the likeliest first, while the pairs across them are together in enough of the samples."""
    for least in (0.9, 0.75, 0.6, scorer.threshold):
        for k in range(len(c.odds)):
            a = c.a[k]
            b = c.b[k]
            if probability[k] > least and joinable[k] and c.group[a] != c.group[b]:
                total = 0.0
                pairs = 0
                x = a
                y = b
                while pairs == 0 or x != a or y != b:
                    total += _together(samples, x, y)
                    pairs = pairs + 1
                    y = c.following[y]
                    x = c.following[x] if y == b else x
                if total > least * pairs and group_odds(c, a, b, scorer, workspace) > FORBIDDEN:
                    splice(c.following, a, b)
                    name_group(c.following, a, c.group)


@kernel
def group_components(
    offsets: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    uid: np.ndarray,
    propensity: np.ndarray,
    bounds: np.ndarray,
    ends: np.ndarray,
    odds: np.ndarray,
    joinable: np.ndarray,
    scorer: Scorer,
    draws: int,
    sweeps: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Component i has the packed rows `members[bounds[0, i] : bounds[0, i + 1]]`, and likewise by `bounds[1]` the
    links `ends[0]`, `ends[1]`, counted from its first member. A link that is not `joinable` only serves the samples.

    Returns each member's entity, each link's probability, and [member, draw] its group in each of the draws.
    """
    entity = np.empty(len(members), np.int64)
    probability = np.ones(len(odds))
    drawn = np.empty((len(members), draws), np.int32)
    workspace = new_workspace(scorer)
    for i in range(bounds.shape[1] - 1):
        first = bounds[0, i]
        end = bounds[0, i + 1]
        links = slice(bounds[1, i], bounds[1, i + 1])
        size = end - first
        random_state = np.full(1, scramble(uid[first] + U(seed)))
        records = unpack(offsets, rows, members[first:end], scorer.plan.comparator, scorer.plan.note_bytes)
        apart = links.stop
        while apart > links.start and odds[apart - 1] <= -FORCED:
            apart -= 1
        following = np.empty(size, np.int64)
        group = np.empty(size, np.int32)
        rival = np.zeros(size)
        c = Component(
            records,
            uid[first:end],
            propensity[first:end],
            ends[0, links],
            ends[1, links],
            odds[links],
            ends[:, apart : links.stop],
            following,
            group,
            random_state,
        )
        for _ in range(2):
            _form_cores(c, rival, scorer, workspace)
            is_contested = False
            for k in range(len(c.odds)):
                if group[c.a[k]] != group[c.b[k]] and c.odds[k] > 0:
                    rival[c.a[k]], rival[c.b[k]] = max(rival[c.a[k]], c.odds[k]), max(rival[c.b[k]], c.odds[k])
                    is_contested = True
            if not is_contested:
                break
        is_live = np.zeros(len(c.odds), np.bool_)
        doubts = 0
        joint = 0.0
        x = y = np.int64(-1)
        for k in range(len(c.odds)):
            a = np.int64(min(group[c.a[k]], group[c.b[k]]))
            b = np.int64(max(group[c.a[k]], group[c.b[k]]))
            is_live[k] = a == x and b == y
            if a != b and not is_live[k]:
                between = group_odds(c, a, b, scorer, workspace)
                if between > _HOPELESS:
                    is_live[k] = True
                    doubts = doubts + 1
                    x = a
                    y = b
                    joint = 1 / (1 + np.exp(-between))
        if doubts > 1:
            samples = sample_groupings(c, is_live, sweeps, scorer, workspace)
        else:  # the one doubt has known odds, and evenly spread numbers keep them so
            samples = np.empty((sweeps if doubts else 1, size), np.int32)
            start = uniform(random_state)
            for sweep in range(len(samples)):
                moved = x if (start + sweep * _GOLDEN) % 1 < joint else y
                for record in range(size):
                    samples[sweep, record] = moved if group[record] == y else group[record]
        for k in range(len(c.odds)):
            if group[c.a[k]] != group[c.b[k]]:
                probability[links.start + k] = _together(samples, c.a[k], c.b[k]) if doubts > 1 else joint * is_live[k]
        _agree(c, samples, probability[links], joinable[links], scorer, workspace)
        for record in range(size):
            entity[first + record] = first + group[record]
            for d in range(draws):
                drawn[first + record, d] = first + samples[d * len(samples) // draws, record]
    return entity, probability, drawn
