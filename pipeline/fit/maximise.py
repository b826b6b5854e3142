"""The M step: a model from the expected counts of its cells."""

from dataclasses import dataclass

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.scheme import Comparison
from pipeline.fit import model_kernel
from pipeline.fit.model import MATCH, NON_MATCH, Model, Structure
from pipeline.fit.shrink import believe, toward
from pipeline.fit.starts import first_guess, guesses, personal_field, related_classes

_MOST_UNLIKE = (0.1, 0.25)  # careful and careless matches
_CLOSENESS = 1.5  # relatives are at most this much commoner between two lists than within them


@dataclass(frozen=True)
class Sums:
    """The sufficient statistics; see `model_kernel.tally`. They add up over partitions."""

    by_cell: np.ndarray
    by_group: np.ndarray
    totals: np.ndarray

    @staticmethod
    def of(model: Model, patterns: np.ndarray, mass: np.ndarray, unit: np.ndarray) -> "Sums":
        return Sums(*model_kernel.tally(model.weights, patterns, mass, unit))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.by_cell + other.by_cell, self.by_group + other.by_group, self.totals + other.totals)


def _marginal(comparison: Comparison, sums: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Learn how common each outcome is, and then how it divides over the frequency bands."""
    outcomes = np.array([level.outcomes[0] for level in comparison.levels[1:]])
    member = (np.unique(outcomes)[:, None] == outcomes).astype(float)
    coarse = member @ guess
    learnt = toward(np.tensordot(member, sums, 1), coarse)
    return toward(sums, guess * (member.T @ (learnt / coarse)))


def _conditional(sums: np.ndarray, marginal: np.ndarray, parent: Comparison | None) -> np.ndarray:
    """Learn what the parents' grades change, and then what the first parent's exact level does."""
    if parent is None:
        return marginal[None, None]
    member = (np.arange(o.GRADES)[:, None] == parent.grades).astype(float)
    by_grades = np.tensordot(member, sums, 1)
    p = toward(by_grades.sum(axis=1, keepdims=True), marginal)
    if sums.shape[1] > 1:
        p = toward(by_grades, p)
    return toward(sums, p[parent.grades])


def _tilt(sums: np.ndarray, p: np.ndarray) -> np.ndarray:
    """How each list pair's random pairs depart from `p[context, context, level]`. `sums` has list pairs as classes."""
    contexts = sums[..., 0].sum(axis=2)
    observed, variance = np.moveaxis(sums.sum(axis=(0, 1)), -1, 0)
    expected = np.einsum("abg,abl->lg", contexts, p) + 1e-9
    unit = np.maximum(variance.sum(axis=0) / (observed.sum(axis=0) + 1e-9), 1.0)
    ratio = np.maximum(believe(observed, variance, expected, unit) / expected, 1e-3)
    return ratio / np.einsum("abl,lg->abg", p, ratio)[:, :, None]


def _class_sizes(structure: Structure, totals: np.ndarray) -> np.ndarray:
    """Each pair of lists has its own number of relatives and of matches, but the kinds of each mix alike everywhere.

    That is what tells twins from matches with a wrong given name: twins are as common within a list as between two.
    """
    scheme, first_match = structure.scheme, structure.first_match
    everyone = scheme.pairs()
    kin, matches = totals[:, 1:first_match], totals[:, first_match:]
    first, second = scheme.list_pairs
    within = ((kin.sum(axis=1) + 1) / (everyone + 1))[first == second]
    relatives = np.minimum(kin.sum(axis=1) + 0.1, _CLOSENESS * np.sqrt(within[first] * within[second]) * everyone)
    kin = np.outer(relatives, (kin.sum(axis=0) + 0.01) / (kin.sum(axis=0) + 0.01).sum())
    mix = matches.sum(axis=0) + np.array([8.0, 2.0])
    matches = np.outer((matches.sum(axis=1) + 0.01) * scheme.can_match, mix / mix.sum())
    random = np.maximum(everyone - kin.sum(axis=1) - matches.sum(axis=1), 1.0)
    return np.column_stack([random, kin, matches])


def _keep_personal(m: np.ndarray, unlike: np.ndarray) -> None:
    """Cap how often matches differ wholly on the personal field, or they could turn into relatives."""
    share = m[unlike].sum(axis=0)
    capped = np.minimum(share, _MOST_UNLIKE)
    m[unlike] *= capped / share
    m[~unlike] *= (1 - capped) / (1 - share)


def maximise(structure: Structure, sums: Sums) -> Model:
    scheme, related = structure.scheme, related_classes(structure.scheme)
    personal, p = personal_field(scheme), np.ones((structure.cells, len(structure.classes)))
    tilt = np.ones((structure.cells, len(sums.totals)))
    by_group = np.ascontiguousarray(np.moveaxis(sums.by_group, 0, 1))
    for f, comparison in enumerate(scheme.comparisons):
        tables = [structure.table(sums.by_cell, side, f)[:, :, 1:] for side in (NON_MATCH, MATCH)]
        overall = tables[NON_MATCH].sum(axis=(0, 1)) + tables[MATCH].sum(axis=(0, 1))
        u = _marginal(comparison, overall[:, :1], first_guess(comparison, NON_MATCH)[:, None])[:, 0]
        marginal = _marginal(comparison, overall, guesses(scheme, related, f, u))
        marginal[:, 0] = u
        if f == personal:
            _keep_personal(marginal[:, structure.side(MATCH)], comparison.grades[1:] < o.ALIKE)
        for side in (NON_MATCH, MATCH):
            classes, parents = structure.side(side), structure.parents[side][f]
            parent = scheme.comparisons[parents[0]] if parents else None
            table = _conditional(tables[side][:, :, :, classes], marginal[:, classes], parent)
            structure.table(p, side, f)[:, :, 1:, classes] = table
        table, telling = structure.table(p, NON_MATCH, f)[:, :, 1:], comparison.grades[1:] >= o.ALIKE
        for c, kin in enumerate(related, 1):
            if f in kin.by_chance:
                rest = table[:, :, ~telling, c]
                table[:, :, ~telling, c] = rest / rest.sum(axis=2, keepdims=True) * (1 - u[telling].sum())
                table[:, :, telling, c] = u[telling]
        structure.table(tilt, NON_MATCH, f)[:, :, 1:] = _tilt(structure.table(by_group, NON_MATCH, f)[:, :, 1:], table[..., 0])
    return Model(structure, p, tilt, _class_sizes(structure, sums.totals))
