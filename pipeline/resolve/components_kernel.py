"""Connected components by union-find, over links that arrive in batches."""

import numpy as np

from pipeline.jit import inline, kernel


@inline
def _root(parent: np.ndarray, record: int) -> int:
    while parent[record] != record:
        parent[record] = parent[parent[record]]
        record = parent[record]
    return record


@kernel
def join(parent: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """Join the components of each two records. A record's parent never lies after it."""
    for k in range(len(a)):
        first, second = _root(parent, a[k]), _root(parent, b[k])
        parent[max(first, second)] = min(first, second)


@kernel
def flatten(parent: np.ndarray) -> None:
    """Point every record at its root."""
    for record in range(len(parent)):
        parent[record] = parent[parent[record]]
