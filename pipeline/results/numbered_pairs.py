"""Number a run's pairs, so that some can be drawn without listing them all. One part is read at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.pairs import PAIR_COLUMNS
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished

SURE = 0.99  # the probability from which a link is not doubtful
SURE_LINKS, DOUBTFUL_LINKS, DOUBTFUL_NON_LINKS = KINDS = range(3)


@dataclass(frozen=True)
class PartOfPairs:
    """The pairs of one part of the entities, of three kinds. The sure links are all pairs of one entity that are not
    listed as doubtful, whether or not they were ever compared."""

    records: pa.Table  # in the order of their entities
    first: np.ndarray  # [record]: the first record of its entity
    earlier: np.ndarray  # [record]: how many pairs come before those that it makes with its entity's earlier records
    doubtful: dict[int, np.ndarray]  # by kind: [2, pair], the smaller record first
    false: np.ndarray  # at an entity's first record: how many of its doubtful links are expected to be false

    @staticmethod
    def read(published: Folder, name: str) -> "PartOfPairs":
        records = _read(published, f"entities.parquet/{name}").sort_by("entity_id")
        entity = records["entity_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        first = np.searchsorted(entity, entity)
        earlier = np.append(0, np.cumsum(np.arange(len(first)) - first))
        links = _read(published, f"links.parquet/{name}", [*PAIR_COLUMNS, "probability"])
        names = _names(records, "")
        ends = np.sort([pc.index_in(_names(links, end), names).to_numpy() for end in ("_a", "_b")], axis=0)
        is_linked = first[ends[0]] == first[ends[1]]
        probability = links["probability"].to_numpy()
        is_doubtful = is_linked & (probability < SURE)
        doubtful = {DOUBTFUL_LINKS: ends[:, is_doubtful], DOUBTFUL_NON_LINKS: ends[:, ~is_linked]}
        false = np.bincount(first[ends[0, is_doubtful]], 1 - probability[is_doubtful], len(first))
        return PartOfPairs(records, first, earlier, doubtful, false)

    @staticmethod
    def each(run: Finished) -> "Iterator[PartOfPairs]":
        published = run.stages["resolve"] / "publish"
        return (PartOfPairs.read(published, name) for name in (published / "entities.parquet").names())

    def count(self, kind: int) -> int:
        return (
            int(self.earlier[-1]) - self.count(DOUBTFUL_LINKS) if kind == SURE_LINKS else self.doubtful[kind].shape[1]
        )

    def pairs(self, kind: int, numbers: np.ndarray) -> list[tuple[Record, Record]]:
        ends = self._sure_links(numbers) if kind == SURE_LINKS else self.doubtful[kind][:, numbers]
        a, b = ([(row["source"], row["record_id"]) for row in self.records.take(end).to_pylist()] for end in ends)
        return list(zip(a, b, strict=True))

    def _sure_links(self, numbers: np.ndarray) -> np.ndarray:
        a, b = self.doubtful[DOUBTFUL_LINKS]
        skipped = np.sort(self.earlier[b] + a - self.first[b])
        among_all = numbers + np.searchsorted(skipped - np.arange(len(skipped)), numbers, "right")
        later = np.searchsorted(self.earlier, among_all, "right") - 1
        return np.array([self.first[later] + among_all - self.earlier[later], later])


def _read(folder: Folder, name: str, columns: list[str] | None = None) -> pa.Table:
    with folder.open_arrow(name) as file:
        return pq.read_table(file, columns=columns)


def _names(table: pa.Table, end: str) -> pa.Array:
    columns = (table[f"{name}{end}"].cast(pa.string()) for name in ("source", "record_id"))
    return pc.binary_join_element_wise(*columns, "\0").combine_chunks()
