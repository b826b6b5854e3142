"""The share of records given to the right person, when the entities found carry no names."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

CELLS_AT_ONCE = 500  # the solver's time grows with the square of its input


def overlaps(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each entity and person that share records, and how many. Labels are small whole numbers."""
    people = int(true.max(initial=0)) + 1
    cells, shared = np.unique(found.astype(np.int64) * people + true, return_counts=True)
    return cells // people, cells % people, shared


def correct_records(entity: np.ndarray, person: np.ndarray, shared: np.ndarray) -> int:
    """Pair entities with people, one to one, so that most records are with their own person, and count those."""
    entities = int(entity.max(initial=0)) + 1
    nodes = entities + int(person.max(initial=0)) + 1
    graph = coo_array((shared, (entity, entities + person)), shape=(nodes, nodes))
    tangle = connected_components(graph, directed=False)[1][entity]
    cells = np.bincount(tangle)[tangle]
    # A tangle with one entity or one person can keep only its largest cell.
    simple = (np.bincount(entity)[entity] == cells) | (np.bincount(person)[person] == cells)
    largest = np.zeros(nodes, np.int64)
    np.maximum.at(largest, tangle[simple], shared[simple])
    rest = np.flatnonzero(~simple)
    rest = rest[np.argsort(tangle[rest], kind="stable")]
    cuts = np.unique(np.searchsorted(tangle[rest], tangle[rest][::CELLS_AT_ONCE]))
    batches = np.split(rest, cuts)[1:] if len(rest) else []
    return int(largest.sum()) + sum(_solve(entity[at], person[at], shared[at]) for at in batches)


def _solve(entity: np.ndarray, person: np.ndarray, shared: np.ndarray) -> int:
    row, column = sorted((np.unique(side, return_inverse=True)[1] for side in (entity, person)), key=np.max)
    rows = np.arange(row.max() + 1)
    # Each row also gets a column of its own that is worth nothing, so that it may stay unpaired.
    cost = np.concatenate([-1.0 - shared, np.full(len(rows), -1.0)])
    places = np.concatenate([row, rows]), np.concatenate([column, column.max() + 1 + rows])
    graph = coo_array((cost, tuple(place.astype(np.int32) for place in places))).tocsr()
    return round(-graph[min_weight_full_bipartite_matching(graph)].sum()) - len(rows)
