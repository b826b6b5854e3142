"""Arrow text as the plain arrays that kernels take."""

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison import row_kernel


def bytes_of(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the bytes of a string or binary array; the bytes are a read-only view."""
    large = values.cast(pa.large_binary())
    _, offsets, data = large.buffers()
    content = np.frombuffer(data or b"", np.uint8)
    if len(content) < 8:  # kernels read whole words
        content = np.pad(content, (0, 8))
    content.flags.writeable = False  # one kernel signature, whoever owns the memory
    return np.frombuffer(offsets, np.int64)[large.offset : large.offset + len(large) + 1].copy(), content


def hash_texts(values: pa.Array) -> np.ndarray:
    """The hash by which kernels know each value: 0 for a missing or empty one."""
    return row_kernel.hash_values(*bytes_of(values))


def distinct(column: pa.ChunkedArray | pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return a column's distinct values, then an empty one for missing, and each row's index among them."""
    coded = column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    values = pa.concat_arrays([coded.dictionary.cast(pa.string()), pa.nulls(1, pa.string())]).fill_null("")
    return values, coded.indices.fill_null(len(values) - 1).to_numpy()


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`keys` are sorted, from 0 on, and the value of key 0 serves for all that are not there."""
    at = np.searchsorted(keys, wanted, side="right") - 1
    return values[np.where(keys[at] == wanted, at, 0)]
