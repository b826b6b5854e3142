"""Resolve one bucket of whole components."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.price import pairs_in
from linkcount.pipeline.comparison.values import bytes_of
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities import grouping_kernel
from linkcount.pipeline.entities.evidence_kernel import Scorer
from linkcount.pipeline.entities.grouping_kernel import SURE
from linkcount.pipeline.entities.prior import pair_odds
from linkcount.pipeline.entities.ring_kernel import FORCED

_PLAIN = SURE + 2  # a component in which every two records have these odds is one entity


@dataclass(frozen=True)
class Grouping:
    entity: np.ndarray  # [record]: the member of its entity that has the least uid
    probability: np.ndarray  # [link]
    doubtful: np.ndarray  # the records whose entity differs in some draw
    draws: np.ndarray  # [doubtful record, draw]: its group's name, as a place in `doubtful`

    def drawn(self, draw: int) -> np.ndarray:
        entity = self.entity.copy()
        entity[self.doubtful] = self.doubtful[self.draws[:, draw]]
        return entity


@dataclass(frozen=True)
class Bucket:
    records: pa.Table  # position, component, uid, source, row, record_id and any strata
    links: pa.Table  # a, b, pattern, weight, odds

    @staticmethod
    def receive(scratch: Folder, parts: int, link_senders: int, number: int) -> "Bucket":
        records = shuffle.receive(scratch / "records", parts, number)
        links = shuffle.receive(scratch / "links", link_senders, number)
        return Bucket(records.unify_dictionaries().combine_chunks(), _without_repeats(links).combine_chunks())

    @cached_property
    def source(self) -> np.ndarray:
        return self.records["source"].to_numpy()

    @cached_property
    def rows(self) -> pa.Array:
        return self.records["row"].combine_chunks()

    @cached_property
    def uid(self) -> np.ndarray:
        return self.records["uid"].to_numpy()

    @cached_property
    def ends(self) -> np.ndarray:
        """[2, link]: its records, the one with the lesser uid first."""
        a, b = (self._find(self.links[end].to_numpy()) for end in "ab")
        return np.where(self.uid[a] < self.uid[b], [a, b], [b, a])

    @cached_property
    def leader(self) -> np.ndarray:
        """[record]: the member of its component that has the least uid."""
        component = self.records["component"].to_numpy()
        leaders = np.flatnonzero(component == self.uid)
        order = np.argsort(component)
        leader = np.empty(len(order), np.int64)
        ordered = component[order]
        rank_of_component = np.cumsum(np.diff(ordered, prepend=ordered[:1]) != 0)
        leader[order] = leaders[np.argsort(self.uid[leaders])][rank_of_component]
        return leader

    def _find(self, positions: np.ndarray) -> np.ndarray:
        order = np.argsort(positions)
        found = np.empty(len(positions), np.int64)
        found[order] = np.searchsorted(self.records["position"].to_numpy(), positions[order])
        return found

    def group(
        self,
        scorer: Scorer,
        propensity_of: Callable[[pa.Array, np.ndarray], np.ndarray],
        link_above: float,
        draws: int,
        sweeps: int,
        seed: int,
    ) -> Grouping:
        """Only pairs whose own log odds reach `link_above` may join records in the entities."""
        a, b = self.ends
        leader = self.leader
        size = len(self.records)
        own_odds = self.links["odds"].to_numpy()
        odds = self.links["weight"].to_numpy() + pair_odds(scorer.prior)[self.source[a], self.source[b]]
        odds = np.where(np.abs(own_odds) >= FORCED, own_odds, odds)
        joinable = own_odds >= link_above

        # Only the components that are not plainly one entity go to the kernel, each with its records side by side.
        plain_links = np.bincount(leader[a], joinable & (odds >= _PLAIN), size)
        is_hard = plain_links < pairs_in(np.bincount(leader, minlength=size))
        members = np.flatnonzero(is_hard[leader])
        links = np.flatnonzero(is_hard[leader[a]])
        members = members[np.argsort(self.uid[members])]
        members = members[np.argsort(leader[members], kind="stable")]
        place = np.zeros(size, np.int64)
        place[members] = np.arange(len(members))
        propensity = propensity_of(self.rows, members)
        odds[links] -= (propensity[place[a[links]]] + propensity[place[b[links]]]) * (np.abs(odds[links]) < FORCED)
        odds = np.where(joinable, odds, np.minimum(odds, SURE - 1))

        # The kernel wants each component's links together, the likeliest first.
        first = place[leader[a[links]]]
        order = np.lexsort((place[a[links]] * size + place[b[links]], -odds[links], first))
        links = links[order]
        first = first[order]
        starts = np.append(place[is_hard], len(members))
        found, chance, drawn = grouping_kernel.group_components(
            *bytes_of(self.rows),
            members,
            self.uid[members],
            propensity,
            np.array([starts, np.searchsorted(first, starts)]),
            np.array([place[a[links]] - first, place[b[links]] - first]),
            odds[links],
            joinable[links],
            scorer,
            draws,
            sweeps,
            seed,
        )

        entity = leader.copy()
        probability = np.ones(len(odds))
        entity[members] = members[found]
        probability[links] = chance
        is_doubtful = np.zeros(size, bool)
        ever_differs = (drawn != found[:, None]).any(axis=1)
        is_doubtful[leader[members[ever_differs]]] = True
        kept = is_doubtful[leader[members]]
        place_among_kept = np.cumsum(kept, dtype=np.int32) - 1
        return Grouping(entity, probability, members[kept], place_among_kept[drawn[kept]])


def _without_repeats(links: pa.Table) -> pa.Table:
    """Two rows with one person number may have been linked already. The forced link stands for both."""
    is_forced = links["odds"].to_numpy() >= FORCED
    if not is_forced.any():
        return links
    a, b = (links[end].to_numpy().astype(np.uint64) for end in "ab")
    order = np.argsort(~is_forced, kind="stable")
    pairs = np.minimum(a, b) << np.uint64(32) | np.maximum(a, b)
    return links.take(np.sort(order[np.unique(pairs[order], return_index=True)[1]]))
