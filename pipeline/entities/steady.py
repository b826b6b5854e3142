"""Leave people as the previous run had them, unless their records have changed or the evidence has clearly moved.

Only the published entities are held. The draws are made afresh, so the stated rates and the corrected counts allow for
whatever is held against the odds, and no error can pile up unseen.
"""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.core.connected import connected
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.grouping_kernel import SURE
from linkcount.pipeline.entities.ring_kernel import FORCED

CLEAR = 0.9  # the probability at which a pair that was apart is joined; one that was joined parts at 1 less this
_CERTAIN = 0.99
MOST_HELD = 0.002  # of the linked records. If more are held against clear evidence, the evidence has moved.


def held_steady(
    bucket: Bucket, grouping: Grouping, link_above: float, duplicates: list[bool], has_moved: bool
) -> Grouping:
    """The records' column `was` names each one's earlier entity, and is 0 for a new or changed record.

    A refit alone makes a few pairs look clear. Those change only if the evidence `has_moved` as a whole.
    """
    was = bucket.records["was"].to_numpy()
    size = len(was)
    every = np.arange(size)
    by_uid = np.argsort(bucket.uid)
    _, first, number, members = np.unique(was[by_uid], return_index=True, return_inverse=True, return_counts=True)
    earlier = np.empty(size, np.int64)
    earlier[by_uid] = by_uid[first[number]]
    present = np.empty(size, np.int64)
    present[by_uid] = members[number]
    earlier = np.where(was == 0, every, earlier)
    has_changed = (was == 0) | (present != bucket.records["was_size"].to_numpy())
    _, place, copies = np.unique(earlier * len(duplicates) + bucket.source, return_inverse=True, return_counts=True)
    has_changed |= (copies[place] > 1) & ~np.array(duplicates)[bucket.source]

    # The records that either run joins change together or not at all.
    cluster = connected(size, np.tile(every, 2), np.append(earlier, grouping.entity))
    a, b = bucket.ends
    odds = bucket.links["odds"].to_numpy()
    was_joined = earlier[a] == earlier[b]
    is_joined = grouping.entity[a] == grouping.entity[b]
    has_changed[a[(was_joined != is_joined) & (np.abs(odds) >= FORCED)]] = True
    chance = np.where(is_joined, grouping.probability, 1 - grouping.probability)
    is_clear = (was_joined != is_joined) & (chance >= CLEAR)
    is_certain = (chance > _CERTAIN) & (np.where(is_joined, odds, -odds) >= SURE)
    rivals = np.append(a[has_changed[b]], b[has_changed[a]])
    has_new_rivals = np.isin(cluster[a], cluster[rivals])
    has_changed[a[is_clear & (has_moved | has_new_rivals | is_certain)]] = True
    # An earlier entity must still hang together by links, which must be strong enough for any rate that was asked for.
    holds = was_joined & (is_joined | (odds >= link_above))
    joined = connected(size, a[holds], b[holds])
    has_changed |= joined != joined[earlier]

    is_held = np.bincount(cluster, has_changed)[cluster] == 0
    entity = np.where(is_held, earlier, grouping.entity)

    # The draws now differ from the entities in more components.
    is_doubtful = np.isin(bucket.leader, bucket.leader[entity != grouping.entity])
    is_doubtful[grouping.doubtful] = True
    among = np.cumsum(is_doubtful, dtype=np.int32) - 1
    draws = np.column_stack([among[grouping.drawn(draw)[is_doubtful]] for draw in range(grouping.draws.shape[1])])
    return replace(grouping, entity=entity, doubtful=np.flatnonzero(is_doubtful), draws=draws)
