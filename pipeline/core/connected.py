"""Connected components of a graph that fits in memory."""

import numpy as np


def connected(size: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Number the components of `size` records, of which `a` and `b` are the linked ones."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(size, size)), directed=False)[1]
