"""One component's records and links, and its groups as rings.

Records are numbered in the order of their uids, a group is named by its first record, and the links come in falling
order of their odds.
"""

from typing import NamedTuple

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U, scramble
from linkcount.pipeline.comparison.row_kernel import Records
from linkcount.pipeline.core.jit import inline, inner
from linkcount.pipeline.entities.evidence_kernel import Scorer, Workspace, odds_of_one

FORCED = 1e6  # the odds of a reviewer's "same"; "different" has their negative


class Component(NamedTuple):
    records: Records
    uid: np.ndarray
    propensity: np.ndarray
    a: np.ndarray
    b: np.ndarray
    odds: np.ndarray
    apart: np.ndarray  # [2, pair]: the links decided as different, in order
    following: np.ndarray  # the rings; a core's members stay next to each other
    group: np.ndarray  # the name of each record's group, while groups only grow
    random_state: np.ndarray  # the state of the random numbers


@inline
def uniform(random_state: np.ndarray) -> float:
    random_state[0] += U(0x9E3779B97F4A7C15)
    return (scramble(random_state[0]) >> U(11)) / 2.0**53


@inner
def holds(following: np.ndarray, start: int, wanted: int) -> bool:
    record = following[start]
    while record != wanted and record != start:
        record = following[record]
    return record == wanted


@inner
def _is_kept_from(c: Component, x: int, y: int) -> bool:
    """Whether a reviewer told a member of x's group from a later record of y's."""
    record = x
    while True:
        k = np.searchsorted(c.apart[0], record)
        while k < c.apart.shape[1] and c.apart[0, k] == record:
            if holds(c.following, y, c.apart[1, k]):
                return True
            k += 1
        record = c.following[record]
        if record == x:
            return False


@inner
def group_odds(c: Component, x: int, y: int, scorer: Scorer, workspace: Workspace) -> float:
    """The odds that the groups of x and y are one person. An empty group, -1, changes nothing."""
    if x < 0 or y < 0:
        return 0.0
    if c.apart.shape[1] and (_is_kept_from(c, x, y) or _is_kept_from(c, y, x)):
        return -FORCED
    if_alone = c.propensity[x] * (c.following[x] == x) + c.propensity[y] * (c.following[y] == y)
    return odds_of_one(c.records, c.uid, c.following, x, y, scorer, workspace) - if_alone


@inline
def splice(following: np.ndarray, x: int, y: int) -> None:
    """Join two rings after x and y, or cut one ring there."""
    if x >= 0 and y >= 0:
        following[x], following[y] = following[y], following[x]


@inner
def name_group(following: np.ndarray, start: int, names: np.ndarray) -> None:
    """Write the name of a group for each of its members."""
    first = start
    record = following[start]
    while record != start:
        first = min(first, record)
        record = following[record]
    names[start] = first
    record = following[start]
    while record != start:
        names[record] = first
        record = following[record]
