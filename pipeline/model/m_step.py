"""The M step: a model from the expected counts of its cells."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.model.class_sizes import class_sizes
from linkcount.pipeline.model.classes import Related, constrain_relatives, related_classes
from linkcount.pipeline.model.gross_mistakes import bound_mistakes, guess_mistakes
from linkcount.pipeline.model.initial import guesses
from linkcount.pipeline.model.list_mistakes import learn_match_factors
from linkcount.pipeline.model.mixing import learn_mixing
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model, Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.shrinkage import shrink_counts, shrink_shares
from linkcount.pipeline.model.statistics import Statistics
from linkcount.pipeline.model.topics import personal_field


def _marginal(comparison: Comparison, sums: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Learn how common each outcome is, and then how it divides over the frequency bands."""
    outcomes = np.array([level.outcomes[0] for level in comparison.levels[1:]])
    member = (np.unique(outcomes)[:, None] == outcomes).astype(float)
    coarse = member @ guess
    learnt = shrink_shares(np.tensordot(member, sums, 1), coarse)
    return shrink_shares(sums, guess * (member.T @ (learnt / coarse)))


def _conditional(sums: np.ndarray, marginal: np.ndarray, parent: Comparison | None, side: int) -> np.ndarray:
    """Learn what the parents' grades change, and then what the first parent's exact level does."""
    if parent is None:
        return marginal[None, None]
    by_steps = np.tensordot((np.arange(o.STEPS)[:, None] == parent.steps).astype(float), sums, 1)
    pooled = by_steps.sum(axis=1, keepdims=True)
    p = shrink_shares(pooled, marginal)
    if side == NON_MATCH:  # strangers seldom agree closely, but what holds for those who nearly do holds for them
        for step in range(o.STEPS - 2, o.STEPS):
            p[step] = shrink_shares(pooled[step], p[step - 1])
    if sums.shape[1] > 1:
        p = shrink_shares(by_steps, p)
    return shrink_shares(sums, p[parent.steps])


def _random_by_lists(sums: np.ndarray, p: np.ndarray) -> np.ndarray:
    """How each list pair's random pairs depart from `p[context, context, level]`. `sums` has list pairs as classes."""
    contexts = sums[..., 0].sum(axis=2)
    observed, variance = np.moveaxis(sums.sum(axis=(0, 1)), -1, 0)
    expected = np.einsum("abg,abl->lg", contexts, p) + 1e-9
    unit = np.maximum(variance.sum(axis=0) / (observed.sum(axis=0) + 1e-9), 1.0)
    ratio = np.maximum(shrink_counts(observed, variance, expected, unit) / expected, 1e-3)
    scaled = p[..., None] * ratio
    return shrink_shares(sums, scaled / scaled.sum(axis=2, keepdims=True)) / p[..., None]


def _without_matches(scheme: Scheme, f: int, by_class: np.ndarray, by_lists: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cut the random pairs with alike whole names to what their words imply, or what the pairs within a list show.

    The rest are matches who agree on little else, such as people who moved. Left in, they would pass for namesakes.
    """
    comparison = scheme.comparisons[f]
    first, second = scheme.list_pairs
    found = by_lists[..., 0].sum(axis=(0, 1)) + 1e-30
    share = found / found.sum(axis=0)
    within = share[:, first == second]
    most = np.maximum(np.maximum(within[:, first], within[:, second]), comparison.guess_u()[:, None])
    # A short name fits many long ones, which neither a list of short names nor one of long names can show.
    is_shorter = np.array([level.outcomes[0] in (o.WORDS_WITHIN, o.ONE_WORD_WITHIN) for level in comparison.levels[1:]])
    is_cut = (comparison.grades[1:] >= o.ALIKE) & ~is_shorter
    kept = np.where(is_cut[:, None], np.minimum(most / share, 1), 1)
    by_class = by_class.copy()
    by_class[..., 0, :] *= np.average(kept, axis=1, weights=found)[:, None]
    return by_class, by_lists * kept[..., None]


def _non_matches(
    structure: Structure, related: list[Related], f: int, sums: np.ndarray, m: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """[context, context, level, class] for the random pairs and the relatives. `m` is the matches' table."""
    scheme = structure.scheme
    comparison = scheme.comparisons[f]
    overall = sums.sum(axis=(0, 1))
    u = _marginal(comparison, overall[:, :1], comparison.guess_u()[:, None])
    kin = _marginal(comparison, overall[:, 1:], guesses(scheme, related, f, u[:, 0])[:, 1 : structure.first_match])
    p = _conditional(sums, np.hstack([u, kin]), structure.parent(NON_MATCH, f), NON_MATCH)
    constrain_relatives(structure, related, f, p, u[:, 0], m, sizes)
    return p


def _matches(structure: Structure, f: int, sums: np.ndarray, last: Model) -> np.ndarray:
    """[context, context, level, class]. Careless matches make the mistakes of careful ones, only more often.

    A class that was free to be better on one field and far worse on another would find namesakes and relatives.
    """
    comparison = structure.scheme.comparisons[f]
    pooled = sums.sum(axis=3, keepdims=True)
    grades = comparison.grades[1:]
    overall = pooled.sum(axis=(0, 1))
    guess = guess_mistakes(comparison, overall[:, 0, 0])
    marginal = _marginal(comparison, overall, guess[:, None])
    bound_mistakes(last, f, marginal[:, 0], guess)
    p = _conditional(pooled, marginal, structure.parent(MATCH, f), MATCH)
    contexts = sums[..., 0].sum(axis=2, keepdims=True)
    odds = _careless_odds(sums[..., 0], contexts * p, grades)
    if f == personal_field(structure.scheme):  # relatives hide its gross mistakes just where they are commonest
        odds[o.UNLIKE] = max(odds[o.UNLIKE], odds[o.ALIKE])
    factor = np.column_stack([np.ones(len(grades)), np.clip(odds, 1, PRIORS.most_careless)[grades]])
    class_shares = (contexts + 1e-3) / (contexts + 1e-3).sum(axis=3, keepdims=True)
    classes = p * factor
    for _ in range(4):  # until the two classes mix to the pooled table again
        mixed = (classes / classes.sum(axis=2, keepdims=True) * class_shares).sum(axis=3, keepdims=True)
        classes *= p / mixed
    return classes / classes.sum(axis=2, keepdims=True)


def _careless_odds(observed: np.ndarray, expected: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """[grade]: the odds ratio of that grade against equal values, between careless and careful matches.

    Both tables are [context, context, level, class], and `expected` is what the classes would show if they were alike.
    """
    has_grade = (np.arange(o.GRADES)[:, None] == grades).astype(float)
    usual = np.ones((o.GRADES, 2))
    usual[[o.UNLIKE, o.ALIKE]] = 0.7, 2.0
    seen = has_grade @ observed.sum(axis=(0, 1)) + PRIORS.careless_matches * usual
    careful, careless = (seen / (has_grade @ expected.sum(axis=(0, 1)) + PRIORS.careless_matches)).T
    ratio = careless / careful
    return ratio / ratio[o.EQUAL]


def _keep_below_same(structure: Structure, f: int, p: np.ndarray, matches: float) -> None:
    """Only many matches may show that a misspelt name says as much as the rarest equal one."""
    comparison = structure.scheme.comparisons[f]
    if comparison.comparator != o.NAME:
        return
    m = structure.table(p, MATCH, f)[:, :, 1:, structure.side(MATCH)]
    u = structure.table(p, NON_MATCH, f)[:, :, 1:, :1].mean(axis=(0, 1))
    misspelt = np.isin([level.outcomes[0] for level in comparison.levels[1:]], (o.VERY_CLOSE, o.CLOSE, o.SIMILAR))
    best = (m / u)[:, :, comparison.grades[1:] == o.EQUAL].max(axis=(0, 1, 2))
    greatest_ratio = best * PRIORS.misspelt_worth * (1 + matches / PRIORS.many_matches)
    m[:, :, misspelt] = np.minimum(m[:, :, misspelt], greatest_ratio * u[misspelt])
    m /= m.sum(axis=2, keepdims=True)


def maximise(structure: Structure, sums: Statistics, last: Model) -> Model:
    """`sums` are what the `last` model expects, in the cells of `structure`."""
    p = np.ones((structure.cells, len(structure.classes)))
    list_factor = np.ones((structure.cells, len(sums.totals)))
    related = related_classes(structure.scheme)
    pairs = class_sizes(structure, sums.totals)
    by_class = pairs[:, structure.side(MATCH)].sum(axis=0) + 1e-9
    found = by_class.sum()
    mix = by_class / found
    by_lists = np.ascontiguousarray(np.moveaxis(sums.by_lists, 0, 1))
    for f in range(len(structure.scheme.comparisons)):
        others, matches = (np.s_[:, :, 1:, structure.side(side)] for side in (NON_MATCH, MATCH))
        of_matches = structure.table(sums.by_cell, MATCH, f)[matches]
        m = _matches(structure, f, of_matches, last)
        structure.table(p, MATCH, f)[matches] = m
        of_others = structure.table(sums.by_cell, NON_MATCH, f)[others]
        of_random = structure.table(by_lists, NON_MATCH, f)[:, :, 1:]
        if structure.scheme.comparisons[f].kind == "name":
            of_others, of_random = _without_matches(structure.scheme, f, of_others, of_random)
        structure.table(p, NON_MATCH, f)[others] = _non_matches(
            structure, related, f, of_others, m @ mix, pairs.sum(axis=0)
        )
        random = structure.table(p, NON_MATCH, f)[:, :, 1:, 0]
        structure.table(list_factor, NON_MATCH, f)[:, :, 1:] = _random_by_lists(of_random, random)
        _keep_below_same(structure, f, p, found)
    learn_match_factors(structure, p, pairs, by_lists, list_factor)
    return Model(structure, p, list_factor, pairs, learn_mixing(last, sums))
