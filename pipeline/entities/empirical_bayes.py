"""Learn what only whole entities show, by grouping a sample of the components and counting, in turns."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.following import Following
from linkcount.pipeline.entities.prior import count_entities, learn_prior, pair_odds
from linkcount.pipeline.entities.resolver import Resolver
from linkcount.pipeline.entities.singletons import learn_propensity, traits_of
from linkcount.pipeline.entities.tally import Tally, tally

_DRAWS = 4  # a mean of four is exact, so its sum does not depend on the buckets
_LEAST_ROUNDS = 2
_MOST_ROUNDS = 8
_LINK_ROUNDS = 3e5  # samples with many links get the fewest rounds
_SETTLED = 0.15  # the change in the log odds of a typical link
_RECORDS = 50_000  # whose singleton propensity is learnt from
_THRESHOLDS = (0.3, 0.5)


@dataclass(frozen=True)
class _Sample:
    records: int
    links: int
    pairs: Tally
    entities: np.ndarray  # see `count_entities`
    copies: np.ndarray
    uid: np.ndarray  # of some records,
    traits: np.ndarray  # their traits,
    alone: np.ndarray  # and how often each was alone


def with_learnt_prior(work: Work, resolver: Resolver, buckets: range, matches: np.ndarray) -> Resolver:
    """Learn the prior, the singleton propensity and the threshold. `matches` are the fit's, by pair of lists."""
    scheme = resolver.model.structure.scheme
    records = sum(scheme.records)
    share = 1 if len(buckets) == 1 else _RECORDS / records
    for rounds in range(1, _MOST_ROUNDS + 1):
        found = _joined(work.map(partial(_group_sample, resolver, share), buckets, "learn overlaps"))
        prior = learn_prior(scheme, found.entities, found.copies, records / max(found.records, 1), matches)
        propensity = learn_propensity(found.traits, found.alone)
        by_lists = np.abs(pair_odds(prior) - pair_odds(resolver.prior))[scheme.list_pairs]
        by_record = np.abs(propensity.of(found.traits) - resolver.propensity.of(found.traits))
        is_linked = 1 - found.alone
        moved = by_lists @ matches / (matches.sum() + 1) + by_record @ is_linked / (is_linked.sum() + 1)
        # Expected F1 is greatest at a threshold of half that F1.
        half_f1 = (found.pairs.right.sum() + 1) / (found.pairs.linked.sum() + found.pairs.true.sum() + 2)
        threshold = np.clip(half_f1, *_THRESHOLDS)
        resolver = replace(resolver, prior=prior, propensity=propensity, threshold=float(threshold))
        if moved < _SETTLED or rounds >= max(_LEAST_ROUNDS, _LINK_ROUNDS / (found.links + 1)):
            break
    return resolver


def _group_sample(resolver: Resolver, share: float, number: int) -> _Sample:
    bucket = Following.of(resolver.receive(number)).rest
    scheme = resolver.model.structure.scheme
    grouping = bucket.group(resolver.scorer(), resolver.propensity_of, -np.inf, _DRAWS, _DRAWS, resolver.seed)
    groupings = [grouping.drawn(draw) for draw in range(_DRAWS)]
    chosen = np.flatnonzero(mix(bucket.uid, np.uint64(resolver.seed + 3)) / 2**64 <= share)
    return _Sample(
        len(bucket.records),
        len(bucket.links),
        tally(bucket, grouping, scheme, [], np.zeros(len(bucket.records), bool)),
        *count_entities(len(scheme.lists), bucket.source, groupings),
        bucket.uid[chosen],
        traits_of(bucket.rows, chosen, scheme),
        np.mean([np.bincount(group)[group[chosen]] == 1 for group in groupings], axis=0),
    )


def _joined(samples: list[_Sample]) -> _Sample:
    *counts, uid, traits, alone = zip(*(vars(sample).values() for sample in samples), strict=True)
    order = np.argsort(np.concatenate(uid))
    by_record = (np.concatenate(parts, axis=-1)[..., order] for parts in (uid, traits, alone))
    return _Sample(*(reduce(add, parts) for parts in counts), *by_record)
