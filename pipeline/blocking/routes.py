"""Let rules that have terms in common share one shuffle, since their blocks nest in those terms' blocks."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from linkcount.pipeline.blocking.price import block_sizes
from linkcount.pipeline.comparison.rules import Rule

_EVEN = 0.5  # the commonest key of a shared route may fill this much of a bucket


class Route(BaseModel):
    terms: Rule  # records go to the bucket of their key under these
    rules: list[int]

    @property
    def own_keys(self) -> list[str]:
        return [f"key{rule}" for rule in self.rules]

    @property
    def needed_keys(self) -> list[str]:
        """A rule leaves out the pairs that any earlier one offers."""
        return [f"key{rule}" for rule in range(max(self.rules) + 1)]


def plan_routes(rules: list[Rule], keys: Callable[[Rule], np.ndarray], buckets: int) -> list[Route]:
    """`keys` gives the keys of the sampled records. The route that needs the most keys comes first."""

    @cache
    def spreads(terms: Rule) -> bool:
        return block_sizes(keys(terms))[1].max(initial=0) * buckets <= _EVEN * len(keys(()))

    waiting = dict(enumerate(rules))
    routes = []
    while waiting:
        shared = {terms for rule in waiting.values() for size in (1, 2) for terms in combinations(sorted(rule), size)}
        sharing = {terms: [r for r, rule in waiting.items() if set(terms) <= set(rule)] for terms in sorted(shared)}
        busiest = sorted(
            (terms for terms in sharing if len(sharing[terms]) > 1), key=lambda terms: -len(sharing[terms])
        )
        alone = Route(terms=waiting[min(waiting)], rules=[min(waiting)])
        routes.append(next((Route(terms=terms, rules=sharing[terms]) for terms in busiest if spreads(terms)), alone))
        waiting = {r: rule for r, rule in waiting.items() if r not in routes[-1].rules}
    return sorted(routes, key=lambda route: -max(route.rules))
