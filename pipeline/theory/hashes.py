"""One number for all of a record's values."""

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.prepared import Part


def record_hashes(prepared: Folder, part: Part, fields: list[str]) -> np.ndarray:
    """Hash the fields of each record together, in 64 bits. A blank equals only a blank."""
    records = prepared.read_table(part.file, [f"field:{field}" for field in fields])
    total = np.zeros(part.rows, np.uint64)
    for field, column in zip(fields, records.columns, strict=True):
        values = column.combine_chunks()
        distinct = np.append(text.hashes(values.dictionary, field), np.uint64(0))
        total += distinct.take(values.indices.fill_null(len(distinct) - 1).to_numpy())
    return total
