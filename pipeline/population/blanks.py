"""Impute the blank labels of a table, by a multinomial regression on all else that is known of each person.

A label is blank only if every record lacks it, so such people are nearly all on one list. As a stratum of their own
they would seem to be a sliver of a huge population. The lists that hold a person are therefore always a predictor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.population.estimators.poisson import fit_poisson
from linkcount.pipeline.population.estimators.table import membership
from linkcount.pipeline.population.reach import Gaps, absent_lists
from linkcount.pipeline.population.strata import FEWEST_NAMED, RESAMPLES, Strata, Tilt

# Normal priors on the log odds of a label.
EFFECT_SD = 1.5
INTERACTION_SD = 0.4
SILENCE_SD = 0.6  # the effect of one list's record being blank
MOST_LEVELS = 60  # of one predictor; rarer ones have no effect of their own
ROUNDS = 40
NEGLIGIBLE = 1e-4
TILT = 2.0  # how much likelier, or less likely, a label is made among the blanks
MANY_BLANKS = 0.05  # of the people seen; under this, no tilt could matter
MOST_TILTED_LABELS = 8


def blanks_of(strata: Strata, column: str) -> float:
    place = strata.columns.index(column)
    return float(strata.sums(strata.as_linked) @ [label[place] is None for label in strata.labels])


def impute(strata: Strata, seed: int, gaps: Gaps | None = None, hints: Mapping[str, str] | None = None) -> Strata:
    """`hints` names, for some columns, a further column that only serves to predict it; see `Hints`."""
    hints = hints or {}
    columns = [column for column in strata.columns if column not in hints.values()]
    random = np.random.default_rng([seed, 5])
    for column in sorted(columns, key=lambda column: blanks_of(strata, column)):
        others = [other for other in columns if other != column]
        labels = {label for (label,) in strata.groups([column])[0]}
        if None in labels and blanks_of(strata, column) < strata.as_linked.sum():
            strata = _impute_column(strata, column, others, hints.get(column), gaps or {}, random)
        strata = strata.merged([kept for kept in strata.columns if kept != hints.get(column)])
    return strata


@dataclass(frozen=True)
class _Regression:
    coefficients: np.ndarray  # [labels, predictors]
    information: np.ndarray  # [labels, predictors, predictors]

    @staticmethod
    def fit(design: np.ndarray, precision: np.ndarray, counts: np.ndarray) -> "_Regression":
        """`counts` is [labels, profiles]. Each label's Poisson regression is fitted in turn with the normaliser."""
        coefficients = np.zeros((len(counts), design.shape[1]))
        coefficients[:, 0] = np.log(counts.sum(axis=1) + 0.5)
        for _ in range(ROUNDS):
            exposure = counts.sum(axis=0) / np.exp(coefficients @ design.T).sum(axis=0)
            fit = fit_poisson(design, counts, precision=precision, exposure=exposure, start=coefficients)
            centred = fit.coefficients - fit.coefficients.mean(axis=0)  # only differences between labels matter
            moved = np.abs(centred - coefficients).max()
            coefficients = centred
            if moved < 0.01:
                break
        return _Regression(coefficients, fit.information)

    def draws(self, random: np.random.Generator) -> np.ndarray:
        """[RESAMPLES, labels, predictors], from the normal approximation to the posterior."""
        noise = random.standard_normal((*self.coefficients.shape, RESAMPLES))
        return self.coefficients + np.linalg.solve(np.linalg.cholesky(self.information).mT, noise).transpose(2, 0, 1)


def _impute_column(
    strata: Strata, column: str, others: list[str], hint: str | None, gaps: Gaps, random: np.random.Generator
) -> Strata:
    place = strata.columns.index(column)
    names = list(dict.fromkeys(name for label in strata.labels if (name := label[place]) is not None))
    number: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    label = np.array([number.get(label[place], -1) for label in strata.labels])[strata.stratum]
    known = np.flatnonzero(label >= 0)
    blank = np.flatnonzero(label < 0)

    design, precision, profile = _design(strata, others, hint)
    counts = np.zeros((len(names), len(design)))
    np.add.at(counts, (label[known], profile[known]), strata.as_linked[known])
    regression = _Regression.fit(design, precision, counts)
    odds = np.exp(design @ regression.coefficients.T)[profile[blank]]
    odds *= _is_possible(strata, label, others, absent_lists(strata, gaps, column, names))

    # From here on, an entry is one blank cell with one label that it may have.
    row, guess = np.nonzero(odds >= NEGLIGIBLE * odds.max(axis=1, keepdims=True))

    def normalised(weights: np.ndarray) -> np.ndarray:
        return weights / np.bincount(row, weights)[row]

    share = normalised(odds[row, guess])
    people = strata.versions[0, blank[row]]
    resampled = []
    for coefficients in regression.draws(random):
        drawn = normalised(np.exp(design @ coefficients.T)[profile[blank[row]], guess])
        own_noise = np.sqrt(np.maximum(people, 0) * drawn) * random.standard_normal(len(row))
        resampled.append(people * (drawn - share) + own_noise - drawn * np.bincount(row, own_noise)[row])
    tilts = _tilts(strata, column, names, counts.sum(axis=1))
    moves = [people * (normalised(share * factor ** (guess == number[name])) - share) for _, name, factor in tilts]

    filled = strata.take(np.concatenate([known, blank[row]]), np.concatenate([np.ones(len(known)), share]))
    pairs, stratum = np.unique(filled.stratum * len(names) + np.concatenate([label[known], guess]), return_inverse=True)
    origins = zip(*np.divmod(pairs, len(names)), strict=True)
    labels = [(*strata.labels[old][:place], names[new], *strata.labels[old][place + 1 :]) for old, new in origins]
    unmoved = ((0, 0), (len(known), 0))
    filled = replace(filled, labels=labels, stratum=stratum).with_resampled(np.pad(resampled, unmoved))
    if not tilts:
        return filled
    earlier = () if filled.tilted is None else filled.tilted
    tilted = np.vstack([*earlier, filled.versions[0] + np.pad(moves, unmoved)])
    return replace(filled, tilts=filled.tilts + tilts, tilted=tilted)


def _design(strata: Strata, others: list[str], hint: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The predictors of each distinct profile, their priors' precisions, and each cell's profile."""
    terms = [([column], EFFECT_SD) for column in others]
    terms += [(others, INTERACTION_SD)] * (len(others) > 1)
    levels = [_common_levels(strata, columns) for columns, _ in terms]
    hints = np.array([int(label[strata.columns.index(hint)] or 0) if hint else 0 for label in strata.labels])
    guess, silent = np.divmod(hints[strata.stratum], 2 ** len(strata.lists))
    predictors = np.column_stack([strata.history, silent & strata.history, guess - 1, *levels])
    profiles, profile = np.unique(predictors, axis=0, return_inverse=True)
    on = membership(profiles[:, 0], len(strata.lists))
    lists = on.sum(axis=1, keepdims=True)
    blocks = [(np.ones_like(lists), 100.0), (on, EFFECT_SD), (lists * (lists - 1) / 2, INTERACTION_SD)]
    blocks.append((membership(profiles[:, 1], len(strata.lists)), SILENCE_SD))
    for level, spread in zip(profiles.T[2:], [EFFECT_SD, *(spread for _, spread in terms)], strict=True):
        blocks.append((level[:, None] == np.arange(level.max() + 1), spread))
    precision = np.concatenate([np.full(block.shape[1], spread**-2) for block, spread in blocks])
    return np.hstack([block for block, _ in blocks]).astype(float), precision, profile


def _common_levels(strata: Strata, columns: Sequence[str]) -> np.ndarray:
    """Each cell's level, counted from the commonest; -1 for a rare one."""
    group = strata.groups(columns)[1][strata.stratum]
    rank = np.argsort(np.argsort(-np.bincount(group, strata.as_linked), kind="stable"))
    return np.where(rank < MOST_LEVELS, rank, -1)[group]


def _is_possible(strata: Strata, label: np.ndarray, others: list[str], absent: np.ndarray) -> np.ndarray:
    """[blank cells, labels]: the person's lists reach it, and it occurs with their other labels, as a town does with
    its region. If that leaves nothing, anything is possible."""
    is_blank = label < 0
    is_possible = (strata.history[is_blank, None] & absent) == 0
    for other in others:
        levels, group = strata.groups([other])
        level = group[strata.stratum]
        together = np.zeros((len(levels), len(absent)), bool)
        together[level[~is_blank], label[~is_blank]] = True
        together[[at for at, one in enumerate(levels) if one == (None,)]] = True
        is_possible &= together[level[is_blank]]
    return is_possible | ~is_possible.any(axis=1, keepdims=True)


def _tilts(strata: Strata, column: str, names: list[str], people: np.ndarray) -> tuple[Tilt, ...]:
    is_material = blanks_of(strata, column) >= MANY_BLANKS * strata.as_linked.sum()
    if column not in strata.by or not is_material or not 1 < len(names) <= MOST_TILTED_LABELS:
        return ()
    common = [name for name, count in zip(names, people, strict=True) if count >= FEWEST_NAMED]
    return tuple((column, name, factor) for name in common for factor in (1 / TILT, TILT))
