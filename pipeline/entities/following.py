"""Join the followers to their anchors. Each has one link and no rival, so it needs no sampler."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.followers import FREE
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.ring_kernel import FORCED


@dataclass(frozen=True)
class Following:
    whole: Bucket
    link: np.ndarray  # each follower's
    follower: np.ndarray
    anchor: np.ndarray

    @staticmethod
    def of(bucket: Bucket) -> "Following":
        """A follower on which a reviewer has decided is grouped like any other record."""
        is_follower = bucket.records["standing"].to_numpy() != FREE
        if is_follower.any():
            is_decided = np.abs(bucket.links["odds"].to_numpy()) >= FORCED
            is_follower[bucket.ends[:, is_decided]] = False
        side, link = np.nonzero(is_follower[bucket.ends])
        return Following(bucket, link, bucket.ends[side, link], bucket.ends[1 - side, link])

    @cached_property
    def _others(self) -> np.ndarray:
        return np.delete(np.arange(len(self.whole.records)), self.follower)

    @cached_property
    def _other_links(self) -> np.ndarray:
        return np.delete(np.arange(len(self.whole.links)), self.link)

    @cached_property
    def rest(self) -> Bucket:
        """The bucket without its followers."""
        whole = self.whole
        if not len(self.link):
            return whole
        leader = whole.leader[self._others]
        least_uid = np.full(len(whole.uid), np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(least_uid, leader, whole.uid[self._others])
        records = whole.records.take(self._others).drop_columns("component")
        records = records.append_column("component", pa.array(least_uid[leader]))
        return Bucket(records.combine_chunks(), whole.links.take(self._other_links).combine_chunks())

    def join(self, rest: Grouping, link_above: float, seed: int) -> Grouping:
        """From the grouping of the `rest`. Only followers whose log odds reach `link_above` join an entity."""
        if not len(self.link):
            return rest
        odds = self.whole.links["odds"].to_numpy()[self.link]
        chance = np.empty(len(self.whole.links))
        chance[self._other_links] = rest.probability
        chance[self.link] = probability(odds)
        entity = self._with_followers(rest.entity, odds >= max(link_above, 0))

        def drawn(draw: int) -> np.ndarray:
            uniform = mix(mix(self.whole.uid[self.follower], np.uint64(seed + 5)), np.uint64(draw)) / 2**64
            return self._with_followers(rest.drawn(draw), uniform < chance[self.link])

        draws = range(rest.draws.shape[1])
        leader = self.whole.leader
        is_doubtful = np.zeros(len(entity), bool)
        for draw in draws:
            is_doubtful[leader[drawn(draw) != entity]] = True
        is_doubtful = is_doubtful[leader]
        place = np.cumsum(is_doubtful, dtype=np.int32) - 1
        groups = np.column_stack([place[drawn(draw)[is_doubtful]] for draw in draws])
        return Grouping(entity, chance, np.flatnonzero(is_doubtful), groups)

    def _with_followers(self, group_of_rest: np.ndarray, joins: np.ndarray) -> np.ndarray:
        group = np.arange(len(self.whole.records))
        group[self._others] = self._others[group_of_rest]
        group[self.follower[joins]] = group[self.anchor[joins]]
        return group
