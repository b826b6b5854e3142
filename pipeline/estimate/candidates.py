"""The log-linear models that the default weighs: which lists depend on each other, and how people differ."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from pipeline.estimate.heterogeneity import SHAPES, standard_shape
from pipeline.estimate.poisson import fit_poisson
from pipeline.estimate.table import Table, all_histories, membership, term_columns, terms_of_order

# Standard deviations of the normal priors, in log odds. They keep every model finite on empty overlaps.
LIST_SD = 4.0
FREE_SD = 1.0
SLIGHT_SD = 0.2
TRIPLE_SD = 0.5

SHAPE_PRIOR: dict[tuple[str, ...], float] = {(): 1.0, ("darroch",): 0.5, ("poisson",): 0.25, ("gamma",): 0.25}
FLEXIBLE_SHAPE = {("darroch", "gamma"): 0.2}  # four lists or more can tell something about the shape
SINGLED_OUT = 3  # pairs that are tried in every combination
MOST_LISTS_WITH_TRIPLES = 7


@dataclass(frozen=True)
class Dependence:
    pairs: tuple[int, ...] = ()
    other_pairs: float = 0.0  # the prior's standard deviation; 0 leaves the terms out
    triples: float = 0.0

    def describe(self, table: Table) -> list[str]:
        if self.other_pairs == FREE_SD:
            return ["all pairs", *{0.0: [], SLIGHT_SD: ["slight triples"], TRIPLE_SD: ["all triples"]}[self.triples]]
        return [table.name(pair) for pair in self.pairs] + ["slight pairs"] * (self.other_pairs > 0)


@dataclass(frozen=True)
class Candidates:
    names: list[str]
    design: np.ndarray  # [cells, columns], the intercept first
    precision: np.ndarray  # [models, columns]
    prior: np.ndarray  # [models]


@lru_cache(maxsize=16)
def _columns(lists: int) -> tuple[list[int], np.ndarray]:
    orders = range(4 if 3 < lists <= MOST_LISTS_WITH_TRIPLES else 3)
    terms = [term for order in orders for term in terms_of_order(lists, order)]
    history = all_histories(lists)
    k = membership(history, lists).sum(axis=1).astype(float)
    return terms, np.column_stack([term_columns(history, terms), *(standard_shape(name, k) for name in SHAPES)])


@lru_cache(maxsize=4096)
def _precision(lists: int, dependence: Dependence, shape: tuple[str, ...]) -> np.ndarray:
    by_order = [np.inf, LIST_SD, dependence.other_pairs, dependence.triples]
    spread = [FREE_SD if term in dependence.pairs else by_order[term.bit_count()] for term in _columns(lists)[0]]
    with np.errstate(divide="ignore"):
        return 1 / np.array(spread + [FREE_SD * (name in shape) for name in SHAPES]) ** 2


def _rank_pairs(table: Table) -> tuple[list[int], int]:
    """The pairs, first those whose dependence stands out most from the others'; and the least dependent pair."""
    lists = len(table.lists)
    pairs = terms_of_order(lists, 2)
    fit = fit_poisson(_columns(lists)[1], table.dense(), precision=_precision(lists, Dependence((), FREE_SD), ()))
    where = slice(1 + lists, 1 + lists + len(pairs))
    strength, error = fit.coefficients[0, where], np.sqrt(np.diag(fit.covariance[0])[where])
    order = np.argsort(-np.abs(strength - np.median(strength)) / error, kind="stable")
    return [pairs[i] for i in order], pairs[int(np.argmin(strength))]


def candidates(table: Table) -> Candidates:
    lists = len(table.lists)
    ranked, weakest = _rank_pairs(table)
    singled = sorted(ranked[:SINGLED_OUT])
    structures = [Dependence(pairs) for size in range(SINGLED_OUT + 1) for pairs in combinations(singled, size)]
    shapes = SHAPE_PRIOR
    if lists > 3:
        shapes = SHAPE_PRIOR | FLEXIBLE_SHAPE
        structures += [Dependence((), SLIGHT_SD), Dependence(tuple(singled), SLIGHT_SD), Dependence((), FREE_SD)]
    if 3 < lists <= MOST_LISTS_WITH_TRIPLES:
        structures += [Dependence((), FREE_SD, SLIGHT_SD), Dependence((), FREE_SD, TRIPLE_SD)]
    models = [
        (structure, shape) for structure in structures for shape in shapes if len(shape) < 2 or not structure.triples
    ]
    if lists == 3:
        # Two pairs and heterogeneity fit any table. Of those readings, keep the one in which heterogeneity
        # accounts for the dependence that all three pairs have in common.
        models = [(s, shape) for s, shape in models if not (shape and len(s.pairs) > 1 and weakest in s.pairs)]
    return Candidates(
        names=[
            " + ".join(structure.describe(table) + [f"heterogeneity ({', '.join(shape)})"] * bool(shape))
            or "independent lists"
            for structure, shape in models
        ],
        design=_columns(lists)[1],
        precision=np.array([_precision(lists, *model) for model in models]),
        prior=np.array([shapes[shape] for _, shape in models]),
    )
