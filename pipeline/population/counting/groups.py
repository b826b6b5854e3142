"""Records with their entities, as the resolve stage leaves them: one bucket, or a sample of all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.values import distinct
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder

SAMPLED_RECORDS = 100_000


@dataclass(frozen=True)
class Groups:
    table: pa.Table  # an entity is the row of its record with the least uid

    @cached_property
    def entity(self) -> np.ndarray:
        return self.table["entity"].to_numpy()

    @cached_property
    def source(self) -> np.ndarray:
        return self.table["source"].to_numpy().astype(np.int64)

    @cached_property
    def uid(self) -> np.ndarray:
        return self.table["uid"].to_numpy()

    def code(self, field: str) -> np.ndarray:
        return self.table[f"code:{field}"].to_numpy()

    def labels(self, column: str) -> tuple[list[str], np.ndarray]:
        """The distinct labels, the last of them empty for a blank, and each record's place among them."""
        values, index = distinct(self.table[f"stratum:{column}"])
        return values.to_pylist(), index

    def with_labels(self, column: str, labels: list[str], index: np.ndarray, is_blank: np.ndarray) -> "Groups":
        coded = pa.DictionaryArray.from_arrays(
            pa.array(index, pa.int32(), mask=is_blank), pa.array(labels, pa.string())
        )
        name = f"stratum:{column}"
        others = self.table.drop_columns([name]) if name in self.table.column_names else self.table
        return Groups(others.append_column(name, coded))

    def history(self, is_counted: np.ndarray) -> np.ndarray:
        """By entity; 0 for a row that is no entity."""
        history = np.zeros(len(self.entity), np.int64)
        np.bitwise_or.at(history, self.entity[is_counted], 1 << self.source[is_counted])
        return history

    def of_entities(self, values: np.ndarray) -> np.ndarray:
        """By entity: the value of its first record or, where that is 0, of another."""
        any_value = np.zeros_like(values)
        np.maximum.at(any_value, self.entity, values)
        return np.where(values != 0, values, any_value)

    def is_sampled(self, step: int) -> np.ndarray:
        """Whole entities, one in `step`, whatever the buckets."""
        return mix(self.uid[self.entity], np.uint64(1)) % np.uint64(step) == 0


def sample_bucket(resolved: Folder, step: int, bucket: int) -> pa.Table:
    groups = Groups(resolved.read_table(f"groups/{bucket}.arrow"))
    rows = np.flatnonzero(groups.is_sampled(step))
    return (
        groups.table.take(rows)
        .drop_columns(["entity"])
        .append_column("leader", pa.array(groups.uid[groups.entity[rows]]))
    )


def joined(samples: list[pa.Table]) -> Groups:
    table = pa.concat_tables(samples).unify_dictionaries().sort_by("uid").combine_chunks()
    entity = np.searchsorted(table["uid"].to_numpy(), table["leader"].to_numpy())
    return Groups(table.append_column("entity", pa.array(entity)))
