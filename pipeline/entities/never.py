"""Keep apart the records that a rule of the study never joins, even through a third record."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.connected import connected
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.settings import Never
from linkcount.pipeline.decisions.rules import forbids
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.ring_kernel import FORCED

_SMALL = 50  # records. In a larger component, only the pairs that the grouping tries to join are listed.


@dataclass(frozen=True)
class Rules:
    never: list[Never]
    different: np.ndarray  # [pair, 2]: the positions of the pairs that were decided to be two people
    lists: list[str]
    duplicates: list[bool]
    starts: list[int]  # by list: the position of its first record

    def obeyed(self, bucket: Bucket, group: Callable[[Bucket], Grouping]) -> tuple[Bucket, Grouping]:
        """Group the bucket so that neither an entity nor a draw breaks a rule. Refuses rules that cannot all hold."""
        self._refuse_contradictions(bucket)
        alone = -1 - np.arange(len(bucket.leader))
        is_small = np.bincount(bucket.leader)[bucket.leader] <= _SMALL
        a, b = bucket.ends
        is_barred = self._bar(bucket, a, b)
        own = bucket.links["odds"].to_numpy()
        links = _with_odds(bucket.links, np.where(is_barred, -FORCED, own))
        apart = self._barred_within(bucket, np.where(is_small, bucket.leader, alone))
        while True:
            grouping = group(Bucket(bucket.records, _with_apart(links, bucket, apart)))
            groups = [grouping.entity, *map(grouping.drawn, range(grouping.draws.shape[1]))]
            broken = np.hstack([self._barred_within(bucket, np.where(is_small, alone, one)) for one in groups])
            if not broken.size:
                break
            listed = apart.shape[1]
            apart = np.unique(np.hstack([apart, broken]), axis=1)
            assert apart.shape[1] > listed, "the grouping joined a pair that it was told to keep apart"
        # A barred pair is published as a non-link only if it would have been likely.
        shown = _with_odds(links, np.where(is_barred & (own > 0), -FORCED, own))
        return Bucket(bucket.records, shown), replace(grouping, probability=grouping.probability[: len(links)])

    def _bar(self, bucket: Bucket, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        is_barred = np.zeros(len(a), bool)
        for number, rule in enumerate(self.never):
            first, second = _codes(bucket, number)
            is_barred |= forbids(rule, first[a], second[b]) | forbids(rule, first[b], second[a])
        return is_barred

    def _barred_within(self, bucket: Bucket, group: np.ndarray) -> np.ndarray:
        """[2, pair]: the barred pairs that share a group."""
        found = [np.zeros((2, 0), np.int64)]
        for number, rule in enumerate(self.never):
            first, second = _codes(bucket, number)
            order = np.flatnonzero(second)
            order = order[np.lexsort((second[order], group[order]))]
            # Within a group, the codes that a record's own forbids include all the lesser ones.
            rank = np.unique(np.append(second[order], first), return_inverse=True)[1]
            span = len(rank) + 1
            ordered = group[order].astype(np.int64) * span + rank[: len(order)]
            start = np.searchsorted(ordered, group.astype(np.int64) * span)
            counts = np.searchsorted(ordered, group.astype(np.int64) * span + rank[len(order) :]) - start
            a = np.repeat(np.arange(len(group)), counts)
            b = order[np.arange(len(a)) - np.repeat(np.cumsum(counts) - counts - start, counts)]
            found.append(np.sort([a, b], axis=0)[:, (a != b) & forbids(rule, first[a], second[b])])
        return np.unique(np.hstack(found), axis=1)

    def _refuse_contradictions(self, bucket: Bucket) -> None:
        person = connected(len(bucket.records), *bucket.ends[:, bucket.links["odds"].to_numpy() >= FORCED])
        position = bucket.records["position"].to_numpy()
        decided = np.searchsorted(position, self.different[np.isin(self.different, position).all(axis=1)].T)
        held_once = np.flatnonzero(~np.array(self.duplicates)[bucket.source])
        place = person[held_once].astype(np.int64) * len(self.lists) + bucket.source[held_once]
        order = np.argsort(place, kind="stable")
        twice = held_once[np.array([order[:-1], order[1:]])[:, np.diff(place[order]) == 0]]
        for pairs, why in (
            (self._barred_within(bucket, person), "a rule under `never` keeps them apart"),
            (decided[:, person[decided[0]] == person[decided[1]]], "a decision says that they are different people"),
            (twice, "their list is declared free of duplicates"),
        ):
            if pairs.size:
                first, second = (self._name(bucket.source[at], position[at]) for at in pairs[:, 0])
                raise InputError(
                    f"The rules under `always`, the decisions or the person numbers make one person of {first} and "
                    f"{second} (counted from 1, in the order of the files), but {why}. Correct a record or a "
                    "decision, or change the rules."
                )

    def _name(self, source: int, position: int) -> str:
        return f"record {position - self.starts[source] + 1:,} of list {self.lists[source]!r}"


def _codes(bucket: Bucket, rule: int) -> tuple[np.ndarray, np.ndarray]:
    return bucket.records[f"never:{rule}:first"].to_numpy(), bucket.records[f"never:{rule}:second"].to_numpy()


def _with_odds(links: pa.Table, odds: np.ndarray) -> pa.Table:
    return links.set_column(links.column_names.index("odds"), "odds", [odds])


def _with_apart(links: pa.Table, bucket: Bucket, apart: np.ndarray) -> pa.Table:
    """Add a link that forbids each pair. Nothing reads its pattern or weight, so they are another link's."""
    added = _with_odds(links.take(np.zeros(apart.shape[1], np.int64)), np.full(apart.shape[1], -FORCED))
    for end, records in zip("ab", apart, strict=True):
        positions = bucket.records["position"].take(records).cast(links[end].type)
        added = added.set_column(added.column_names.index(end), end, positions)
    return pa.concat_tables([links, added]).combine_chunks()
