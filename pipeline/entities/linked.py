"""The agreement patterns of the pairs that share an entity, whether or not blocking offered them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.model.mixture import Model

LARGE = 30  # records; the pairs of a larger entity are sampled, and kept apart so that they cannot drown the others


@dataclass(frozen=True)
class Linked:
    ordinary: Counts
    large: Counts

    @staticmethod
    def of(rows: pa.Array, entity: np.ndarray, model: Model) -> "Linked":
        """`rows` are the packed records of one bucket."""
        is_large = np.bincount(entity)[entity] > LARGE
        key = entity.astype(np.uint64) + np.uint64(1)
        scheme = model.structure.scheme
        ordinary = scan_blocks(rows, [key * ~is_large], scheme, model).counts
        large = scan_blocks(rows, [key * is_large], scheme, model, window=LARGE).counts
        return Linked(ordinary, large)

    def write(self, folder: Folder, bucket: int) -> None:
        for name, counts in vars(self).items():
            folder.write_table(f"linked/{name}-{bucket}.arrow", counts.to_table())

    @staticmethod
    def read(folder: Folder, bucket: int) -> "Linked":
        names = ("ordinary", "large")
        return Linked(*(Counts.from_table(folder.read_table(f"linked/{name}-{bucket}.arrow")) for name in names))
