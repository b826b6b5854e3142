"""The labels that two lists give to the people who are surely on both."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.cleaning import codings
from linkcount.pipeline.records.cleaning.sure_matches import Hashed, PairFinder, combined, unique_pairs
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.prepared import Part
from linkcount.pipeline.records.readers.base import cells
from linkcount.pipeline.records.sample import sample_fields

KEYED_ROWS = 100_000  # of each list


@dataclass
class CrossTables:
    """A sample of records chooses the key. The table is then drawn by that key, so that both lists give the same."""

    work: Work
    parts: list[Part]
    fields: list[str]  # the likeliest keys first

    def __post_init__(self) -> None:
        self._hashed = cache(self._hash_list)
        self._finder = cache(lambda left, right: PairFinder(self._hashed(left), self._hashed(right)))

    def __call__(self, column: str, *sources: str) -> Counter[tuple[str, str]]:
        own = [f for f, name in enumerate(self.fields) if name == column.partition(":")[2]]
        key = [f"field:{self.fields[f]}" for f in self._finder(*sources).key(own)]
        if not key:
            return Counter()
        parts = [[part for part in self.parts if part.source == source] for source in sources]
        step = -(-max(sum(part.rows for part in some) for some in parts) // KEYED_ROWS)
        task = partial(_keyed_labels, self.work.folder, key, column, step)
        left, right = (pa.concat_tables(self.work.map(task, some, "compare codings")) for some in parts)
        rows = unique_pairs(left["key"].to_numpy(), right["key"].to_numpy())
        labels = [
            codings.fold(side["label"].take(at).to_pylist()) for side, at in zip((left, right), rows, strict=True)
        ]
        return Counter(pair for pair in zip(*labels, strict=True) if all(pair))

    @cached_property
    def _sample(self) -> pa.Table:
        return sample_fields(self.work.folder, self.parts, self.fields, self.work.map)

    def _hash_list(self, source: str) -> list[Hashed]:
        number = sorted(self.work.study.lists).index(source)
        rows = self._sample.filter(self._sample["source"].to_numpy() == number)
        return [Hashed.of(Values.of(rows[f"field:{name}"])) for name in self.fields]


def _keyed_labels(folder: Folder, key: list[str], column: str, step: int, part: Part) -> pa.Table:
    table = folder.read_table(part.file, [*key, column])
    keys = combined(Hashed.of(Values.of(table[name])).hashes for name in key)
    chosen = np.flatnonzero((keys != 0) & (keys % np.uint64(step) == 0))
    return pa.table({"key": keys[chosen], "label": cells(table, column).take(chosen)})
