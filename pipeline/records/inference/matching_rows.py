"""Stretches of a very large list may hold hardly anyone of another list. Then those people are sought in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.sure_matches import combined
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group
from linkcount.pipeline.records.inference.sample import Sample, all_rows, as_sample

ENOUGH_PAIRS = 200
ROWS_PER_KEY = 1_000
_FIELDS = 4  # the most telling. Each key lacks one of them, since any one may be misread.
_SPARE_BITS = 5  # beyond those that tell the sought rows apart

Key = tuple[Group, ...]


def with_matching_rows(samples: list[Sample], groups: list[Group], paths: dict[str, str]) -> list[Sample] | None:
    """Return the samples with further rows, or None if they need none."""
    if all(sample.complete for sample in samples):
        return None
    sure = SureMatches(groups)
    hub = max(samples, key=lambda sample: (sample.rows, sample.name))
    enlarged: dict[str, Sample] = {}
    for other in samples:
        searched, sought = (hub, other) if other.complete else (other, hub)
        if other is hub or searched.complete or sure.counted_pairs(hub.name, other.name) >= ENOUGH_PAIRS:
            continue
        if keys := _keys(groups, searched, sought):
            found = _search(searched, paths[searched.name], sought.name, keys)
            enlarged[searched.name] = _with_rows(enlarged.get(searched.name, searched), found)
    return [enlarged.get(sample.name, sample) for sample in samples] if enlarged else None


def _keys(groups: list[Group], searched: Sample, sought: Sample) -> list[Key]:
    def bits(group: Group) -> float:
        return min(group[searched.name].hashed.bits, group[sought.name].hashed.bits)

    shared = [group for group in groups if {searched.name, sought.name} <= group.keys()]
    shared.sort(key=lambda group: -bits(group) * group[searched.name].hashed.share * group[sought.name].hashed.share)
    telling = tuple(shared[:_FIELDS])
    needed = np.log2(sought.rows) + _SPARE_BITS
    shorter = [key for key in combinations(telling, max(len(telling) - 1, 0)) if sum(map(bits, key)) >= needed]
    return shorter or ([telling] if sum(map(bits, telling)) >= needed else [])


def _search(searched: Sample, path: str, sought: str, keys: list[Key]) -> Iterator[pa.Table]:
    """Yield the rows that have a key of the other list's sample, until there are enough."""
    wanted = [pa.array(combined(group[sought].hashed.hashes for group in key)) for key in keys]
    hits = np.zeros(len(keys), int)
    with suppress(InputError):  # a fault is reported when the list is prepared
        for table in all_rows(path, list(searched.columns)):
            block = as_sample(searched, table)
            read: dict[Candidate, np.ndarray] = {}
            chosen = []
            for at, key in enumerate(keys):
                columns = [group[searched.name] for group in key]
                read |= {one: replace(one, sample=block).hashed.hashes for one in columns if one not in read}
                hashes = combined(read[one] for one in columns)
                rows = np.flatnonzero(pc.is_in(hashes, wanted[at]).to_numpy(zero_copy_only=False) & (hashes != 0))
                chosen.append(rows[: max(ROWS_PER_KEY - hits[at], 0)])
                hits[at] += len(rows)
            yield table.take(np.unique(np.concatenate(chosen)))
            if np.minimum(hits, ROWS_PER_KEY).sum() >= 2 * ROWS_PER_KEY or hits.max() >= 4 * ROWS_PER_KEY:
                return


def _with_rows(sample: Sample, tables: Iterator[pa.Table]) -> Sample:
    present = pa.table({heading: values.plain() for heading, values in sample.columns.items()})
    found = pa.concat_tables([present.slice(0, 0), *tables])
    whole = pa.concat_tables([present, found.filter(~np.isin(_row_hashes(found), _row_hashes(present)))])
    return replace(as_sample(sample, whole), is_enlarged=True)


def _row_hashes(table: pa.Table) -> np.ndarray:
    columns = {heading: Values.of(table[heading]) for heading in table.column_names}
    return np.add.reduce([text.hashes(one.distinct, heading)[one.index] for heading, one in columns.items()])
