"""Find which fields move together, among non-matches and among matches."""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.model.classes import likeness
from linkcount.pipeline.model.mixture import MATCH, Model, Parents, Structure
from linkcount.pipeline.model.topics import personal_field

_LEAST_AMONG_OTHERS = 0.0001
_LEAST_AMONG_MATCHES = 0.03  # shares of a field's entropy that another must explain
_NESTED = 0.2  # such a share among strangers makes a hierarchy, as of places, and its levels go wrong together
_CLEAR = 60  # a chi-squared; among so many pairs of fields, some always seem dependent by luck
_COMMON = 0.01  # strangers agree at least this often on a field that may depend on the personal one
_SEX = 0.4  # likewise for a whole name, whose tie to any place is the relatives' to explain


def _dependence(steps: np.ndarray, mass: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every two fields: mutual information over the lesser entropy, and the excess of pairs that agree on both."""
    fields = steps.shape[1]
    size = o.STEPS - 1
    marks = (steps[:, :, None] == np.arange(1, o.STEPS)).reshape(len(steps), size * fields).astype(np.float32)

    def cross_table(weight: np.ndarray) -> np.ndarray:
        """[field, other field, step, other step]"""
        products = (marks.T * weight.astype(np.float32)) @ marks
        return products.astype(float).reshape(fields, size, fields, size).transpose(0, 2, 1, 3)

    observed = cross_table(mass)
    variance = cross_table(mass * unit)
    total = observed.sum(axis=(2, 3), keepdims=True) + 1e-9
    rows = observed.sum(axis=3, keepdims=True) + 1e-12
    columns = observed.sum(axis=2, keepdims=True) + 1e-12
    expected = rows * columns / total
    gap = observed - expected
    unit = variance.sum(axis=(2, 3), keepdims=True) / total
    chi_squared = (gap**2 / (variance + np.maximum(-gap, 0) * unit + 1e-9)).sum(axis=(2, 3))
    information = (observed * np.log(observed / expected + 1e-300)).sum(axis=(2, 3))
    entropy = -(rows * np.log(rows / total)).sum(axis=(2, 3))
    explained = information / (np.minimum(entropy, entropy.T) + 1)
    excess = np.abs(gap)[:, :, 1:, 1:].sum(axis=(2, 3))
    return explained * (chi_squared > _CLEAR), excess


def _choose_parents(others: np.ndarray, matches: np.ndarray, root: int) -> tuple[Parents, Parents]:
    """Place the fields one by one, the most dependent first, each under the two strongest of those already placed.

    A field's parents among matches come first among non-matches too, so that look-alikes can borrow its table.
    """
    both = np.where(matches > 0, others.max(initial=0) + matches, others)
    parents: tuple[Parents, Parents] = ([[] for _ in both], [[] for _ in both])
    placed = [root]
    while len(placed) < len(both):
        f = max((f for f in range(len(both)) if f not in placed), key=lambda f: (both[f, placed].max(), both[f].sum()))
        strongest = sorted(placed, key=lambda g: -both[f, g])[:2]
        for side, strength in zip(parents, (both, matches), strict=True):
            side[f] = [g for g in strongest if strength[f, g] > 0]
        placed.append(f)
    return parents


def find_dependence(model: Model, counts: Counts, mass: np.ndarray) -> Structure:
    """`mass[row, class]` is how many pairs of each row of `counts` are taken to be of each class."""
    structure = model.structure
    scheme = model.structure.scheme
    steps = np.column_stack([c.steps[counts.patterns[:, 1 + f]] for f, c in enumerate(scheme.comparisons)])
    personal = personal_field(scheme)
    unit = counts.pairs / counts.seen
    others, excess = _dependence(steps, mass[:, likeness(structure) <= 1].sum(axis=1), unit)
    # Dependence that involves fewer pairs than there are records could be the matches themselves.
    others *= (others > _LEAST_AMONG_OTHERS) & (excess > sum(scheme.records))
    common = _SEX if scheme.comparisons[personal].kind == "name" else _COMMON
    telling = [c.chance < common for c in scheme.comparisons]
    others[personal, telling] = others[telling, personal] = 0
    matches, _ = _dependence(steps, mass[:, structure.side(MATCH)].sum(axis=1), unit)
    matches = np.where(matches > _LEAST_AMONG_MATCHES, matches, _LEAST_AMONG_MATCHES * (others > _NESTED))
    matches[personal] = matches[:, personal] = 0  # or matches could learn to look like relatives
    for strength in (others, matches):
        np.fill_diagonal(strength, 0)
    return replace(structure, parents=_choose_parents(others, matches, personal))
