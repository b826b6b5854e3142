"""The M step: a model from the expected counts of its cells."""

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.scheme import Comparison, Scheme
from pipeline.fit.classes import hold_to_meaning, personal_field, related_classes
from pipeline.fit.gross_mistakes import bound_mistakes, guess_mistakes
from pipeline.fit.lean import MOST_CARELESS, learn_lean
from pipeline.fit.model import MATCH, NON_MATCH, Model, Structure
from pipeline.fit.shrink import believe, toward
from pipeline.fit.sizes import class_sizes
from pipeline.fit.starts import guesses
from pipeline.fit.sums import Sums

_MISSPELT, _MANY_MATCHES = 0.3, 100  # the first is a share of the likelihood ratio of equal names
_PRIOR_MATCHES = 5.0


def _marginal(comparison: Comparison, sums: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Learn how common each outcome is, and then how it divides over the frequency bands."""
    outcomes = np.array([level.outcomes[0] for level in comparison.levels[1:]])
    member = (np.unique(outcomes)[:, None] == outcomes).astype(float)
    coarse = member @ guess
    learnt = toward(np.tensordot(member, sums, 1), coarse)
    return toward(sums, guess * (member.T @ (learnt / coarse)))


def _conditional(sums: np.ndarray, marginal: np.ndarray, parent: Comparison | None, side: int) -> np.ndarray:
    """Learn what the parents' grades change, and then what the first parent's exact level does."""
    if parent is None:
        return marginal[None, None]
    by_steps = np.tensordot((np.arange(o.STEPS)[:, None] == parent.steps).astype(float), sums, 1)
    pooled = by_steps.sum(axis=1, keepdims=True)
    p = toward(pooled, marginal)
    if side == NON_MATCH:  # strangers seldom agree closely, but what holds for those who nearly do holds for them
        for step in range(o.STEPS - 2, o.STEPS):
            p[step] = toward(pooled[step], p[step - 1])
    if sums.shape[1] > 1:
        p = toward(by_steps, p)
    return toward(sums, p[parent.steps])


def _tilt(sums: np.ndarray, p: np.ndarray) -> np.ndarray:
    """How each list pair's random pairs depart from `p[context, context, level]`. `sums` has list pairs as classes."""
    contexts = sums[..., 0].sum(axis=2)
    observed, variance = np.moveaxis(sums.sum(axis=(0, 1)), -1, 0)
    expected = np.einsum("abg,abl->lg", contexts, p) + 1e-9
    unit = np.maximum(variance.sum(axis=0) / (observed.sum(axis=0) + 1e-9), 1.0)
    ratio = np.maximum(believe(observed, variance, expected, unit) / expected, 1e-3)
    tilted = p[..., None] * ratio
    return toward(sums, tilted / tilted.sum(axis=2, keepdims=True)) / p[..., None]


def _without_matches(scheme: Scheme, f: int, by_class: np.ndarray, by_group: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cut the random pairs with alike whole names to what their words imply, or what the pairs within a list show.

    The rest are matches who agree on little else, such as people who moved. Left in, they would pass for namesakes.
    """
    comparison, (first, second) = scheme.comparisons[f], scheme.list_pairs
    found = by_group[..., 0].sum(axis=(0, 1)) + 1e-30
    share = found / found.sum(axis=0)
    within = share[:, first == second]
    most = np.maximum(np.maximum(within[:, first], within[:, second]), comparison.guess_u()[:, None])
    kept = np.where(comparison.grades[1:, None] >= o.ALIKE, np.minimum(most / share, 1), 1)
    by_class = by_class.copy()
    by_class[..., 0, :] *= np.average(kept, axis=1, weights=found)[:, None]
    return by_class, by_group * kept[..., None]


def _non_matches(structure: Structure, f: int, sums: np.ndarray, m: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[context, context, level, class] for the random pairs and the relatives. `m` is the matches' table."""
    scheme, related = structure.scheme, related_classes(structure.scheme)
    comparison, overall = scheme.comparisons[f], sums.sum(axis=(0, 1))
    u = _marginal(comparison, overall[:, :1], comparison.guess_u()[:, None])
    kin = _marginal(comparison, overall[:, 1:], guesses(scheme, related, f, u[:, 0])[:, 1 : structure.first_match])
    p = _conditional(sums, np.hstack([u, kin]), structure.parent(NON_MATCH, f), NON_MATCH)
    hold_to_meaning(structure, f, p, u[:, 0], m, sizes)
    return p


def _matches(structure: Structure, f: int, sums: np.ndarray, last: Model) -> np.ndarray:
    """[context, context, level, class]. Careless matches make the mistakes of careful ones, only more often.

    A class that was free to be better on one field and far worse on another would find namesakes and relatives.
    """
    comparison, pooled = structure.scheme.comparisons[f], sums.sum(axis=3, keepdims=True)
    grades = comparison.grades[1:]
    overall = pooled.sum(axis=(0, 1))
    guess = guess_mistakes(comparison, overall[:, 0, 0])
    marginal = _marginal(comparison, overall, guess[:, None])
    bound_mistakes(last, f, marginal[:, 0], guess)
    p = _conditional(pooled, marginal, structure.parent(MATCH, f), MATCH)
    contexts = sums[..., 0].sum(axis=2, keepdims=True)
    member = (np.arange(1, o.GRADES)[:, None] == grades).astype(float)
    observed, expected = member @ sums[..., 0].sum(axis=(0, 1)), member @ (contexts * p).sum(axis=(0, 1))
    usual = np.array([[0.7, 2.0], [0.7, 2.0], [1.0, 1.0]])
    lift = (observed + _PRIOR_MATCHES * usual) / (expected + _PRIOR_MATCHES)
    odds = lift[:, 1] / lift[:, 0] / (lift[-1, 1] / lift[-1, 0])
    if f == personal_field(structure.scheme):  # relatives hide its gross mistakes just where they are commonest
        odds[0] = max(odds[0], odds[1])
    factor = np.column_stack([np.ones(len(grades)), np.clip(odds, 1, MOST_CARELESS)[grades - 1]])
    mix = (contexts + 1e-3) / (contexts + 1e-3).sum(axis=3, keepdims=True)
    classes = p * factor
    for _ in range(4):  # until the two classes mix to the pooled table again
        classes = classes * p / (classes / classes.sum(axis=2, keepdims=True) * mix).sum(axis=3, keepdims=True)
    return classes / classes.sum(axis=2, keepdims=True)


def _keep_below_same(structure: Structure, f: int, p: np.ndarray, matches: float) -> None:
    """Only many matches may show that a misspelt name says as much as the rarest equal one."""
    comparison = structure.scheme.comparisons[f]
    if comparison.comparator != o.NAME:
        return
    m = structure.table(p, MATCH, f)[:, :, 1:, structure.side(MATCH)]
    u = structure.table(p, NON_MATCH, f)[:, :, 1:, :1].mean(axis=(0, 1))
    misspelt = np.isin([level.outcomes[0] for level in comparison.levels[1:]], (o.VERY_CLOSE, o.CLOSE, o.SIMILAR))
    best = (m / u)[:, :, comparison.grades[1:] == o.EQUAL].max(axis=(0, 1, 2))
    m[:, :, misspelt] = np.minimum(m[:, :, misspelt], _MISSPELT * (1 + matches / _MANY_MATCHES) * best * u[misspelt])
    m /= m.sum(axis=2, keepdims=True)


def maximise(structure: Structure, sums: Sums, last: Model) -> Model:
    """`sums` are what the `last` model expects, in the cells of `structure`."""
    p, tilt = np.ones((structure.cells, len(structure.classes))), np.ones((structure.cells, len(sums.totals)))
    pairs = class_sizes(structure, sums.totals)
    mix = pairs[:, structure.side(MATCH)].sum(axis=0) + 1e-9
    found = mix.sum()
    mix /= found
    by_group = np.ascontiguousarray(np.moveaxis(sums.by_group, 0, 1))
    for f in range(len(structure.scheme.comparisons)):
        others, matches = (np.s_[:, :, 1:, structure.side(side)] for side in (NON_MATCH, MATCH))
        of_matches = structure.table(sums.by_cell, MATCH, f)[matches]
        m = structure.table(p, MATCH, f)[matches] = _matches(structure, f, of_matches, last)
        of_others = structure.table(sums.by_cell, NON_MATCH, f)[others]
        of_random = structure.table(by_group, NON_MATCH, f)[:, :, 1:]
        if structure.scheme.comparisons[f].kind == "name":
            of_others, of_random = _without_matches(structure.scheme, f, of_others, of_random)
        structure.table(p, NON_MATCH, f)[others] = _non_matches(structure, f, of_others, m @ mix, pairs.sum(axis=0))
        random = structure.table(p, NON_MATCH, f)[:, :, 1:, 0]
        structure.table(tilt, NON_MATCH, f)[:, :, 1:] = _tilt(of_random, random)
        _keep_below_same(structure, f, p, found)
    return Model(structure, p, tilt, pairs, learn_lean(last, sums))
