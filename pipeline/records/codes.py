"""Each field's value as one 32-bit code, which is all that counting needs to know of it.

0 is a blank. A date is its number YYYYMMDD. Any other value is a hash, whose last bit says that it has several words.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Kind
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.numbers import whole_numbers
from linkcount.pipeline.records.cleaning.values import Values


def codes_of(values: pa.Array, kind: Kind) -> np.ndarray:
    if kind == "date":
        return whole_numbers(values).astype(np.uint32)
    codes = text.hashes(values, "").astype(np.uint32) & ~np.uint32(1) | np.uint32(2)
    if kind == "name":
        codes |= pc.match_substring(values, " ").to_numpy(zero_copy_only=False)
    return codes * (text.lengths(values) > 0)


def code_columns(part: pa.Table, fields: dict[str, Kind]) -> dict[str, np.ndarray]:
    """Beside the codes, how many people each record stands for."""
    people = Values.of(part["people"])
    columns = {"people": whole_numbers(people.distinct).clip(min=1).astype(np.int16)[people.index]}
    for field, kind in fields.items():
        values = Values.of(part[f"field:{field}"])
        columns[f"code:{field}"] = codes_of(values.distinct, kind)[values.index]
    return columns
