"""A weighted sample of all pairs, in which agreement on any one field is well represented."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.price import block_sizes, pairs_in
from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import Rule, key_maker
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.subsample import subsample

_PAIRS = 3_600_000
_PAIRS_PER_TIER = 400_000
_ROWS = 100_000  # over a tier's rank; with many fields, nearly every pair has a pattern of its own
_PRICED_RECORDS = 5000
_WELL_SAMPLED = 12  # pairs that one sampled pair may stand for, within the sample of records


@dataclass(frozen=True)
class PairSample:
    counts: Counts  # weighted to stand for all pairs of the whole input
    well_sampled: list[Rule]  # the tiers that can show how many matches there are


def sample_pairs(rows: pa.Array, columns: list[Column], source: np.ndarray, model: Model, map_: Mapper) -> PairSample:
    """The tiers are: agreeing on the most telling field; else on the next; and so on; else on none."""
    scheme = model.structure.scheme
    tiers = _tiers(columns, scheme)
    keys = list(map(key_maker(columns), tiers))
    wanted = min(_PAIRS_PER_TIER, _PAIRS / len(tiers) / np.sqrt(scheme.pair_cost))
    window = max(4, int(2 * wanted / max(len(rows), 1)))
    parts = map_(partial(_sample_tier, rows, keys, model, window), range(len(tiers)), "sample pairs")
    light = [rule for rule, (_, is_light) in zip(tiers, parts, strict=True) if is_light]
    counts = Counts.join([part for part, _ in parts]).merged()
    sampled = scheme.pairs(np.bincount(source, minlength=len(scheme.lists)).tolist())
    scale = scheme.pairs() / np.maximum(sampled, 1)
    return PairSample(
        Counts(counts.patterns, counts.pairs * scale[counts.patterns[:, 0]], counts.seen), light or tiers[:1]
    )


def _tiers(columns: list[Column], scheme: Scheme) -> list[Rule]:
    """Where one field alone is telling, two pairs of the others come next, or nothing would show its mistakes."""
    chance = [comparison.chance for comparison in scheme.comparisons]
    terms = [(int(f), "") for f in np.argsort(chance, kind="stable")]
    tiers: list[Rule] = [*((term,) for term in terms), ()]
    if len(terms) > 2 and chance[terms[1][0]] * pairs_in(len(columns[0].index)) > 3 * _PAIRS_PER_TIER:
        keys = key_maker([replace(column, index=column.index[:_PRICED_RECORDS]) for column in columns])
        prices = {rule: pairs_in(block_sizes(keys(rule))[1]).sum() for rule in combinations(terms[1:6], 2)}
        tiers[1:1] = sorted(prices, key=lambda rule: prices[rule])[:2]
    return tiers


def _sample_tier(rows: pa.Array, keys: list[np.ndarray], model: Model, window: int, tier: int) -> tuple[Counts, bool]:
    """Returns its counts, and whether it is well sampled."""
    counts = scan_blocks(rows, keys[: tier + 1], model.structure.scheme, model, window=window).counts
    is_light = counts.pairs.sum() <= _WELL_SAMPLED * counts.seen.sum()
    if len(counts) > (most := _ROWS // (tier + 2)):
        counts = subsample(counts.merged(), model, most, tier)
    return counts, is_light
