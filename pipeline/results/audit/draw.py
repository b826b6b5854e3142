"""Draw an audit's stratified random sample of linked and unlinked pairs."""

import heapq
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.audit.sample import Drawn, Sample, Stratum
from linkcount.pipeline.results.audit.search import find_look_alikes
from linkcount.pipeline.results.finished import Finished, ends_of
from linkcount.pipeline.results.numbered_pairs import KINDS, PartOfPairs

# Each stratum's name, and the share of errors to expect in it. That steers the allocation and nothing else.
_STRATA = {
    "sure links": 0.01,
    "doubtful links": 0.12,
    "doubtful non-links": 0.3,
    "most alike": 0.3,
    "less alike": 0.05,
    "least alike": 0.01,
}
_IS_LINKED = np.arange(len(_STRATA)) < 2
_LINKED_SHARE = 0.6  # of the sample
_EDGES = (0, 0.06, 0.3, 1)  # of the look-alikes, by rank
_FOR_EACH_MATCH = 1.5  # look-alikes, for each match that the run expects
_FOR_EACH_RECORD = 0.1  # look-alikes, at least; and one more for each record outside the largest list

Pairs = list[tuple[Record, Record]]


def draw_sample(run: Finished, size: int, seed: int) -> Sample:
    """A larger sample with the same seed holds the smaller one."""
    counts = np.array([list(map(part.count, KINDS)) for part in PartOfPairs.each(run)])
    listed = counts.sum(axis=0)
    bands, chance = _look_alikes(run)
    found = np.array([*listed, *map(len, bands)])
    pairs = found / np.where(np.arange(len(found)) < len(KINDS), 1, chance)
    wanted = allocate(pairs, found, size)
    numbers = [
        _first_drawn(np.random.default_rng([seed, at]), *sizes)
        for at, sizes in enumerate(zip(found, wanted, strict=True))
    ]

    chosen = [(at, band[number]) for at, band in enumerate(bands, len(KINDS)) for number in numbers[at]]
    for part, start, count in zip(PartOfPairs.each(run), np.cumsum(counts, axis=0) - counts, counts, strict=True):
        for kind in KINDS:
            own = numbers[kind] - start[kind]
            chosen += [(kind, pair) for pair in part.pairs(kind, own[(own >= 0) & (own < count[kind])])]
    # Neither a pair's place in the sample nor the order of its records may hint at its stratum.
    drawn = [Drawn(stratum=at, a=min(pair), b=max(pair)) for at, pair in chosen]
    return Sample(
        resolved=run.stages["resolve"].name,
        size=size,
        seed=seed,
        strata=[Stratum(name=name, is_linked=_IS_LINKED[at], pairs=pairs[at]) for at, name in enumerate(_STRATA)],
        pairs=[drawn[at] for at in np.random.default_rng(seed).permutation(len(drawn))],
    )


def allocate(pairs: np.ndarray, available: np.ndarray, size: int) -> np.ndarray:
    """Neyman's allocation among the linked strata and among the others, with at least two from each."""
    spread = pairs * np.sqrt(list(_STRATA.values()))
    share = np.zeros(len(pairs))
    for group, total in ((_IS_LINKED, _LINKED_SHARE), (~_IS_LINKED, 1 - _LINKED_SHARE)):
        share[group] = total * spread[group] / max(spread[group].sum(), 1e-9)
    wanted = np.minimum(available, 2)
    queue = [(wanted[at] / share[at], at) for at in np.flatnonzero(wanted < available)]
    heapq.heapify(queue)
    while queue and wanted.sum() < size:
        _, at = heapq.heappop(queue)
        wanted[at] += 1
        if wanted[at] < available[at]:
            heapq.heappush(queue, (wanted[at] / share[at], at))
    return wanted


def _first_drawn(random: np.random.Generator, population: int, size: int) -> np.ndarray:
    """Draw without replacement, so that the first draws do not depend on how many follow."""
    drawn: dict[int, None] = {}
    while len(drawn) < size:
        drawn |= dict.fromkeys(random.integers(population, size=1024).tolist())
    return np.array(list(drawn)[:size], np.int64)


def _look_alikes(run: Finished) -> tuple[list[Pairs], float]:
    """Bands of the unlinked pairs that `links.parquet` does not list, and the share of such pairs that was found."""
    summary = read_summary(run.folder)
    records = sum(summary["records"].values())
    # However few matches the model sees, there must be room for one for each record that could have one.
    least = _FOR_EACH_RECORD * records + records - max(summary["records"].values())
    found = find_look_alikes(run, max(least, _FOR_EACH_MATCH * summary["linkage"]["expected_matches"]))
    pairs = found.pairs
    ids = pa.array({record_id for pair in pairs for _, record_id in pair}, pa.string())
    links = run.rows("links.parquet", pc.field("record_id_a").isin(ids) & pc.field("record_id_b").isin(ids))
    listed = {frozenset(ends_of(link)) for link in links.select(range(4)).to_pylist()}
    pairs = [pair for pair in pairs if frozenset(pair) not in listed]
    edges = np.ceil(np.multiply(_EDGES, len(pairs))).astype(int)
    return [pairs[start:end] for start, end in pairwise(edges)], found.chance
