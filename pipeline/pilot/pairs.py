"""A weighted sample of all pairs, in which agreement on any one field is well represented."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pipeline.block.rules import Rule, key_maker
from pipeline.compare.counts import Counts
from pipeline.compare.encode import Column
from pipeline.compare.scan import scan_blocks
from pipeline.fit.em import thin_sample
from pipeline.fit.model import Model
from pipeline.work import Mapper

_PAIRS, _PAIRS_PER_STRATUM = 3_600_000, 400_000
_ROWS = 100_000  # over a stratum's rank; with many fields, nearly every pair has a pattern of its own
_WELL_SAMPLED = 12  # pairs that one sampled pair may stand for, within the sample of records


@dataclass(frozen=True)
class PairSample:
    counts: Counts  # weighted to stand for all pairs of the whole input
    well_sampled: list[Rule]  # the strata that can show how many matches there are


def sample_pairs(rows: pa.Array, columns: list[Column], source: np.ndarray, model: Model, map_: Mapper) -> PairSample:
    """The strata are: agreeing on the most telling field; else on the next; and so on; else on none."""
    scheme = model.structure.scheme
    chance = [comparison.chance for comparison in scheme.comparisons]
    strata: list[Rule] = [*(((int(f), ""),) for f in np.argsort(chance, kind="stable")), ()]
    keys = list(map(key_maker(columns), strata))
    wanted = min(_PAIRS_PER_STRATUM, _PAIRS / len(strata) / np.sqrt(scheme.pair_cost))
    window = max(4, int(2 * wanted / max(len(rows), 1)))
    parts = map_(partial(_sample_stratum, rows, keys, model, window), range(len(strata)), "sample pairs")
    light = [rule for rule, (_, is_light) in zip(strata, parts, strict=True) if is_light]
    counts = Counts.join([part for part, _ in parts]).merged()
    sampled = scheme.pairs(np.bincount(source, minlength=len(scheme.lists)).tolist())
    scale = scheme.pairs() / np.maximum(sampled, 1)
    return PairSample(
        Counts(counts.patterns, counts.pairs * scale[counts.patterns[:, 0]], counts.seen), light or strata[:1]
    )


def _sample_stratum(
    rows: pa.Array, keys: list[np.ndarray], model: Model, window: int, stratum: int
) -> tuple[Counts, bool]:
    """Returns its counts, and whether it is well sampled."""
    counts = scan_blocks(rows, keys[: stratum + 1], model.structure.scheme, model, window=window).counts
    is_light = counts.pairs.sum() <= _WELL_SAMPLED * counts.seen.sum()
    if len(counts) > (most := _ROWS // (stratum + 2)):
        counts = thin_sample(counts.merged(), model, most, stratum)
    return counts, is_light
