"""Union-find for one range of records, over links that arrive in batches.

Records are counted from the range's first, so those of earlier ranges are negative. A record's parent never lies after
it, and a root is its own parent.
"""

import numpy as np

from linkcount.pipeline.core.jit import inline, kernel


@inline
def _top(parent: np.ndarray, record: int) -> int:
    """The last record of this range on the way to the root."""
    while 0 <= parent[record] != record:
        if parent[parent[record]] >= 0:
            parent[record] = parent[parent[record]]
        record = parent[record]
    return record


@kernel
def join(parent: np.ndarray, later: np.ndarray, earlier: np.ndarray) -> int:
    """Join each two records, of which the later is in this range.

    That may show that two records of earlier ranges belong together. Such links overwrite the first of those given,
    and their number is returned.
    """
    passed_on = 0
    for k in range(len(later)):
        one = _top(parent, later[k])
        other = _top(parent, earlier[k]) if earlier[k] >= 0 else one
        ours = parent[one]
        theirs = parent[other] if earlier[k] >= 0 else earlier[k]
        parent[max(one, other)] = min(one, other)
        parent[min(one, other)] = min(ours, theirs)
        if ours != theirs and max(ours, theirs) < 0:
            later[passed_on] = max(ours, theirs)
            earlier[passed_on] = min(ours, theirs)
            passed_on += 1
    return passed_on


@kernel
def flatten(parent: np.ndarray) -> None:
    """Point every record at its root or, if that is in an earlier range, at its first ancestor outside this one."""
    for record in range(len(parent)):
        if parent[record] >= 0:
            parent[record] = parent[parent[record]]


@kernel
def label(parent: np.ndarray, name: np.ndarray, size: np.ndarray) -> None:
    """Give each root and its records the least of their names, and add their number to the root's size for all."""
    for record in range(len(parent)):
        root = parent[record]
        if root >= 0:
            name[root] = min(name[root], name[record])
            size[root] += 1
    for record in range(len(parent)):
        root = parent[record]
        if root >= 0:
            name[record] = name[root]
            size[record] = size[root]
