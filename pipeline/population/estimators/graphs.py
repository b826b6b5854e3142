"""Every decomposable graph on a few lists."""

from functools import cache

import numpy as np

from linkcount.pipeline.population.estimators.table import terms_of_order


@cache
def decomposable_graphs(lists: int) -> np.ndarray:
    """One row for each graph, one column for each set of lists: the power of that margin in the graph's likelihood.

    That is 1 for a clique, and minus its multiplicity for a separator. A graph is decomposable if its lists can be
    removed one by one, each when its remaining neighbours are all joined. Such a list adds the factor
    p(it and its neighbours) / p(its neighbours).
    """
    edges = np.array(terms_of_order(lists, 2))
    sets = np.arange(2**lists)
    graph = np.arange(2 ** len(edges))
    has_edge = (graph[:, None] >> np.arange(len(edges))) & 1
    complete = (1 - has_edge) @ (edges[:, None] & sets == edges[:, None]).astype(float) == 0
    bits = 1 << np.arange(lists)
    neighbours = has_edge @ np.where(edges[:, None] & bits, edges[:, None] ^ bits, 0)
    powers = np.zeros((len(graph), len(sets)))
    remaining = np.full(len(graph), sets[-1])
    decomposable = np.ones(len(graph), dtype=bool)
    for _ in range(lists):
        around = neighbours & remaining[:, None]
        removable = (remaining[:, None] & bits > 0) & complete[graph[:, None], around]
        decomposable &= removable.any(axis=1)
        removed = removable.argmax(axis=1)
        powers[graph, around[graph, removed] | bits[removed]] += 1
        powers[graph, around[graph, removed]] -= 1
        remaining &= ~bits[removed]
    return powers[decomposable]
