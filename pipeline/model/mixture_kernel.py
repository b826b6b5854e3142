"""Evaluate, tally and draw agreement patterns under a mixture of classes.

Classes come in two sides, non-matches (0) and matches (1). On each side a field's level may depend on the levels of
two parent fields; that context and the level itself pick a *cell*, a row of the tables.
"""

from typing import NamedTuple

import numpy as np

from linkcount.pipeline.comparison.bits_kernel import U
from linkcount.pipeline.core.jit import allocating, inline, kernel

_TINY = 1e-280
_LEAST_CURVATURE = 0.03  # keeps Newton's steps short where a class is nearly sure


class Weights(NamedTuple):
    parents: np.ndarray  # [side, field, 2]: bytes of the pattern
    offsets: np.ndarray  # [side, field, 2, level]: what each parent's level adds to the cell
    classes: np.ndarray  # side s has the classes from classes[s] to classes[s + 1]
    p: np.ndarray  # [list pair, cell, class], over a scale for the cell so that long products do not underflow
    log_scale: np.ndarray  # [cell]: the log of that scale
    mix: np.ndarray  # [list pair, class]: its share of its side
    log_prior: np.ndarray  # [list pair]: the odds of a match
    mixing: np.ndarray  # factors on the odds that a match is careless: for each blank field, then each list pair


@inline
def _context(weights: Weights, side: int, f: int, patterns: np.ndarray, k: int) -> int:
    first = patterns[U(k), U(weights.parents[U(side), U(f), 0])]
    second = patterns[U(k), U(weights.parents[U(side), U(f), 1])]
    return weights.offsets[U(side), U(f), 0, first] + weights.offsets[U(side), U(f), 1, second]


@inline
def _mixing_odds(weights: Weights, patterns: np.ndarray, k: int) -> float:
    fields = weights.parents.shape[1]
    mixing = weights.mixing[U(fields + patterns[U(k), 0])]
    for f in range(fields):
        mixing *= 1.0 if patterns[U(k), U(f + 1)] else weights.mixing[U(f)]
    return mixing


@inline
def weigh(weights: Weights, patterns: np.ndarray, k: int, shares: np.ndarray) -> float:
    """Return the log likelihood ratio of pattern k, and leave each class's share of its side in `shares`.

    Its last two places get the pattern's probability among non-matches: a log scale, and a factor.
    """
    list_pair = patterns[U(k), 0]
    fields = weights.parents.shape[1]
    log_ratio = 0.0
    ratio = 1.0
    mixing = _mixing_odds(weights, patterns, k)
    for side in range(2):
        first = U(weights.classes[U(side)])
        end = U(weights.classes[U(side + 1)])
        log_scale = 0.0
        total = _TINY
        for f in range(fields):
            cell = U(_context(weights, side, f, patterns, k) + patterns[U(k), U(f + 1)])
            shares[end + U(f)] = cell  # kept here so that each class can multiply in a register
            log_scale += weights.log_scale[cell]
        for c in range(first, end):
            is_careless = side == 1 and c == end - U(1)
            p = weights.mix[list_pair, c] * (mixing if is_careless else 1.0)
            for f in range(fields):
                p *= weights.p[list_pair, U(np.int64(shares[end + U(f)])), c]
            shares[c] = p
            total = total + p
        for c in range(first, end):
            shares[c] *= 1 / total
        if side == 0:
            shares[U(len(shares) - 2)] = log_scale
            shares[U(len(shares) - 1)] = total
        log_ratio = log_scale - log_ratio
        ratio = total / ratio
    # Blanks shift the mix of the match classes, but are themselves no evidence of a match.
    return log_ratio + np.log(ratio / (1 + weights.mix[list_pair, -1] * (mixing - 1)))


@allocating
def new_shares(weights: Weights) -> np.ndarray:
    """Room for `weigh`: the classes' shares come first."""
    return np.empty(weights.classes[2] + weights.parents.shape[1] + 2)


@kernel
def classify(weights: Weights, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pattern's log likelihood ratio, its probability of each class, and its log likelihood as a
    non-match."""
    ratios = np.empty(len(patterns))
    posterior = np.empty((len(patterns), weights.classes[2]))
    as_non_match = np.empty(len(patterns))
    shares = new_shares(weights)
    for k in range(len(patterns)):
        ratios[k] = weigh(weights, patterns, k, shares)
        as_non_match[k] = shares[-2] + np.log(shares[-1])
        odds = np.exp(min(ratios[k] + weights.log_prior[patterns[k, 0]], 600.0))
        for c in range(weights.classes[2]):
            posterior[k, c] = shares[c] * (odds if c >= weights.classes[1] else 1.0) * (1 / (1 + odds))
    return ratios, posterior, as_non_match


@inline
def _tally_blanks(weights: Weights, patterns: np.ndarray, k: int, mass: np.ndarray, by_blank: np.ndarray) -> None:
    list_pair = np.int64(patterns[k, 0])
    fields = weights.parents.shape[1]
    matches = 0.0
    share = weights.mix[list_pair, -1]
    for c in range(weights.classes[1], weights.classes[2]):
        matches += mass[k, c]
    if matches < 1e-4:
        return
    mixing = _mixing_odds(weights, patterns, k)
    share *= mixing / (1 + share * (mixing - 1))
    curvature = matches * max(share * (1 - share), _LEAST_CURVATURE)
    for f in range(fields + 1):  # the last stands for the list pair
        if f == fields or patterns[k, f + 1] == 0:
            row = by_blank[f + list_pair * (f == fields)]
            row[fields + list_pair] += curvature
            row[-2] += mass[k, -1]
            row[-1] += matches * share
            for other in range(fields):
                row[other] += curvature * (patterns[k, other + 1] == 0)


@kernel
def tally(weights: Weights, patterns: np.ndarray, mass: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, ...]:
    """Add up `mass[pattern, class]`, of which one observed pair stands for `unit[pattern]`; see `Statistics`."""
    list_pairs, cells, classes = weights.p.shape
    terms = len(weights.mixing)
    by_cell = np.zeros((cells, classes, 2))
    by_lists = np.zeros((list_pairs, cells, 2))
    totals = np.zeros((list_pairs, classes))
    by_blank = np.zeros((terms, terms + 2))
    for k in range(len(patterns)):
        list_pair = patterns[k, 0]
        _tally_blanks(weights, patterns, k, mass, by_blank)
        for side in range(2):
            for c in range(weights.classes[side], weights.classes[side + 1]):
                pairs = mass[k, c]
                if pairs < 1e-6:
                    continue
                totals[list_pair, c] += pairs
                for f in range(weights.parents.shape[1]):
                    cell = U(_context(weights, side, f, patterns, k) + patterns[U(k), U(f + 1)])
                    by_cell[cell, U(c), 0] += pairs
                    by_cell[cell, U(c), 1] += pairs * unit[k]
                    if c == 0 or side == 1:
                        by_lists[list_pair, cell, 0] += pairs
                        by_lists[list_pair, cell, 1] += pairs * unit[k]
    return by_cell, by_lists, totals, by_blank


@kernel
def draw(
    weights: Weights, p: np.ndarray, order: np.ndarray, blanks: np.ndarray, classes: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Draw a pattern of each class in `classes`, with the list pair and the missing fields of a row of `blanks`.

    `order[side]` lists the fields, parents first. `chance[draw, field]` is uniform below 1.
    """
    patterns = blanks.copy()
    for k, c in enumerate(classes):
        side = np.int64(c >= weights.classes[1])
        for f in order[side]:
            if patterns[k, f + 1]:
                context = _context(weights, side, f, patterns, k)
                level = 0
                left = chance[k, f]
                while left >= 0:
                    level += 1
                    left -= p[patterns[k, 0], U(context + level), U(c)]
                patterns[k, f + 1] = level
    return patterns
