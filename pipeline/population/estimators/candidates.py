"""The log-linear models that the default weighs: which lists depend on each other, and how people differ."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product

import numpy as np

from linkcount.pipeline.population.estimators.heterogeneity import SHAPES, logit_normal, standardised
from linkcount.pipeline.population.estimators.poisson import fit_poisson
from linkcount.pipeline.population.estimators.table import all_histories, term_columns, term_name, terms_of_order

# Normal priors, in log odds. They keep every model finite on empty overlaps, and fade as the counts grow.
LIST_SD = 4.0
FREE_SD = 1.0
SLIGHT_SD = 0.2
TRIPLE_SD = 0.5
HETEROGENEITY_MEAN = 0.5
HETEROGENEITY_SD = 0.6  # unequal chances can only make lists overlap more

Shape = tuple[str, ...]
FORMS = (*SHAPES, "normal")
SHAPE_WEIGHTS: dict[Shape, float] = {(): 1.0, ("darroch",): 0.5, ("poisson",): 0.25, ("gamma",): 0.25}
# Four lists or more say something about the form, so a near miss could win with a narrow interval.
MORE_SHAPE_WEIGHTS = SHAPE_WEIGHTS | {("darroch",): 0.2, ("normal",): 0.3, ("darroch", "gamma"): 0.2}
SINGLED_OUT = 3  # pairs that are tried in every combination
MOST_LISTS_WITH_TRIPLES = 7


@dataclass(frozen=True)
class Dependence:
    pairs: tuple[int, ...] = ()
    other_pairs: float = 0.0  # the prior's standard deviation; 0 leaves the terms out
    triples: float = 0.0


Model = tuple[Dependence, Shape]


@dataclass(frozen=True)
class Candidates:
    models: list[list[Model]]  # [tables][models]
    weight: np.ndarray  # [tables, models], before the table is seen
    design: np.ndarray  # [cells, columns], the intercept first
    centre: np.ndarray  # [tables, models, columns], of the priors
    precision: np.ndarray  # [tables, models, columns]


@lru_cache(maxsize=4096)
def model_name(model: Model, lists: tuple[str, ...]) -> str:
    dependence, shape = model
    parts = [term_name(pair, lists) for pair in dependence.pairs]
    parts += {0: [], SLIGHT_SD: ["slight pairs"], FREE_SD: ["all pairs"]}[dependence.other_pairs]
    parts += {0: [], SLIGHT_SD: ["slight triples"], TRIPLE_SD: ["all triples"]}[dependence.triples]
    parts += [f"heterogeneity ({', '.join(shape)})"] if shape else []
    return " + ".join(parts) or "independent lists"


def share_a_design(lists: int) -> bool:
    """Only the normal form's column depends on the table, and three lists do without it."""
    return lists == 3


def candidates(counts: np.ndarray, lists: int, always: tuple[int, ...] = ()) -> Candidates:
    """`counts` is [tables, cells]. There is one table unless they `share_a_design`.

    Every model has the pairs in `always`.
    """
    terms, columns = terms_of(lists)
    pairs = np.array(terms_of_order(lists, 2))
    seen = counts.sum(axis=1, keepdims=True)
    sizes = counts @ columns[:, 1 : 1 + lists]
    centre = np.zeros((len(counts), len(terms) + len(FORMS)))
    centre[:, 1 : 1 + lists] = np.log(sizes / (2 * seen - sizes))

    # A first fit with every pair shows which of them stand out from the rest.
    precision = _prior(lists, Dependence((), FREE_SD), ())[1]
    first = fit_poisson(columns, counts, precision=precision[: len(terms)], centre=centre[:, : len(terms)])
    where = np.arange(len(pairs)) + 1 + lists
    strength = first.coefficients[:, where]
    error = np.sqrt(first.covariance[:, where, where])
    typical = np.sort(strength)[:, [len(pairs) // 2]]
    singled = np.sort(pairs[np.argsort(-np.abs(strength - typical) / error, kind="stable")[:, :SINGLED_OUT]])
    weakest = pairs[np.where(np.isin(pairs, always), np.inf, strength).argmin(axis=1)] * (lists == 3)
    chosen = [
        _models(lists, tuple(row), pair, always) for row, pair in zip(singled.tolist(), weakest.tolist(), strict=True)
    ]
    models, weight, means, precisions = zip(*chosen, strict=True)

    k = np.arange(lists + 1.0)
    by_k = np.column_stack([*(standardised(shape(k)) for shape in SHAPES.values()), 0 * k])
    if not share_a_design(lists):
        rates = (sizes / (seen + np.exp(first.coefficients[:, :1]))).clip(1e-6, 0.99)
        by_k[:, -1] = standardised(logit_normal(k, rates[0], typical.item()))
    design = np.hstack([columns, by_k[np.bitwise_count(all_histories(lists))]])
    return Candidates(list(models), np.array(weight), design, centre[:, None] + np.array(means), np.array(precisions))


@lru_cache(maxsize=16)
def terms_of(lists: int) -> tuple[list[int], np.ndarray]:
    orders = range(4 if 3 < lists <= MOST_LISTS_WITH_TRIPLES else 3)
    terms = [term for order in orders for term in terms_of_order(lists, order)]
    return terms, term_columns(all_histories(lists), terms)


@lru_cache(maxsize=256)
def _models(
    lists: int, singled: tuple[int, ...], weakest: int, always: tuple[int, ...]
) -> tuple[list[Model], np.ndarray, np.ndarray, np.ndarray]:
    """The models, their weights, and the means and precisions of their priors."""
    structures = [Dependence(pairs) for size in range(SINGLED_OUT + 1) for pairs in combinations(singled, size)]
    if lists > 3:
        structures += [Dependence((), SLIGHT_SD), Dependence(singled, SLIGHT_SD), Dependence((), FREE_SD)]
    if 3 < lists <= MOST_LISTS_WITH_TRIPLES:
        structures += [Dependence((), FREE_SD, SLIGHT_SD), Dependence((), FREE_SD, TRIPLE_SD)]
    structures = list(dict.fromkeys(replace(one, pairs=tuple(sorted({*one.pairs, *always}))) for one in structures))
    shapes = SHAPE_WEIGHTS if lists == 3 else MORE_SHAPE_WEIGHTS

    def is_redundant(dependence: Dependence, shape: Shape) -> bool:
        # On three lists, two pairs and heterogeneity fit any table. Of those readings, the one is kept in which
        # heterogeneity accounts for the dependence that all three pairs have in common.
        saturated = bool(shape) and len(dependence.pairs) > 1 and weakest in {*dependence.pairs} - {*always}
        return saturated or (len(shape) > 1 and dependence.triples > 0)

    models = [model for model in product(structures, shapes) if not is_redundant(*model)]
    means, precision = zip(*(_prior(lists, *model) for model in models), strict=True)
    return models, np.array([shapes[shape] for _, shape in models]), np.array(means), np.array(precision)


@lru_cache(maxsize=4096)
def _prior(lists: int, dependence: Dependence, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    terms = terms_of(lists)[0]
    by_order = [np.inf, LIST_SD, dependence.other_pairs, dependence.triples]
    spread = [FREE_SD if term in dependence.pairs else by_order[term.bit_count()] for term in terms]
    included = np.array([name in shape for name in FORMS])
    with np.errstate(divide="ignore"):
        precision = 1 / np.append(spread, included * (HETEROGENEITY_SD if len(shape) == 1 else FREE_SD)) ** 2
    return np.append(np.zeros(len(terms)), included * HETEROGENEITY_MEAN / max(len(shape), 1)), precision
