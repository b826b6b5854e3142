"""Each list's reach: the years, places and other groups that it covers. The rest are structural zeros."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from linkcount.pipeline.population.estimators.table import membership
from linkcount.pipeline.population.strata import Label, Strata, numbered

Gaps = dict[str, dict[str, list[str]]]  # by list and column: the labels that the list does not reach

STRAYS = 0.1  # of its usual rate: a list under this holds only records with a wrong date or place
FEWEST_EXPECTED = 10  # people shared with other lists, for their absence to be no accident
MOST_COMBINATIONS = 10**5


def find_gaps(strata: Strata, columns: Iterable[str], stated: Collection[str] = ()) -> Gaps:
    """Look in each column, coarsest first, for gaps that the earlier ones do not explain. Skip the `stated` lists."""
    names = {}
    levels = {}
    for column in columns:
        labels, group = strata.groups([column])
        names[column], level = numbered([None, *(labels[at][0] for at in group)])
        levels[column] = level[1:][strata.stratum]
    levels = dict(sorted(levels.items(), key=lambda item: len(names[item[0]])))
    gaps: Gaps = {}
    for bit, name in enumerate(strata.lists):
        if name not in stated:
            for column, missing in gap_levels(levels, strata.history, strata.as_linked, bit).items():
                gaps.setdefault(name, {})[column] = [names[column][level] for level in missing]
    return gaps


def gap_levels(
    levels: dict[str, np.ndarray], history: np.ndarray, counts: np.ndarray, bit: int
) -> dict[str, np.ndarray]:
    """The levels that one list does not reach, for each column that has some. Level 0 is a blank."""
    gaps = {}
    for column, level in levels.items():
        is_gap = _is_gap(level, history, counts * (level > 0), 1 << bit)
        if is_gap.any():
            gaps[column] = np.flatnonzero(is_gap)
            counts = counts * ~is_gap[level]
    return gaps


def _is_gap(level: np.ndarray, history: np.ndarray, counts: np.ndarray, own: int) -> np.ndarray:
    """For each level, whether the list finds almost none of the people that others find, and almost none of its own."""
    on_list = np.bincount(level, counts * (history & own > 0))
    on_others = np.bincount(level, counts * (history & ~own > 0))
    on_both = np.bincount(level, counts * ((history & own > 0) & (history != own)))
    if not on_both.any():
        return np.zeros(len(on_both), bool)
    usual_rate = np.quantile(on_both / np.maximum(on_others, 1), 0.5, weights=on_both, method="inverted_cdf")
    usual_size = np.quantile(on_list / np.maximum(on_both, 1), 0.5, weights=on_both, method="inverted_cdf")
    expected = usual_rate * on_others
    return (expected >= FEWEST_EXPECTED) & (on_both <= STRAYS * expected) & (on_list <= STRAYS * usual_size * expected)


def absent_lists(strata: Strata, gaps: Gaps, column: str, labels: Iterable[str | None]) -> np.ndarray:
    """For each of a column's labels, the lists that do not reach it, spelled like a history."""
    outside = [set(gaps.get(name, {}).get(column, ())) for name in strata.lists]
    return np.array([sum((label in some) << bit for bit, some in enumerate(outside)) for label in labels], np.int64)


def within_reach(strata: Strata, gaps: Gaps) -> tuple[Strata, dict[str, float]]:
    """Mark the structural zeros and take the strays off their lists. Also returns each list's strays."""
    if not gaps:
        return strata, {}
    absent = np.zeros(len(strata.labels), np.int64)
    for place, column in enumerate(strata.columns):
        absent |= absent_lists(strata, gaps, column, (label[place] for label in strata.labels))
    stray = strata.history & absent[strata.stratum]
    strays = strata.as_linked @ membership(stray, len(strata.lists))
    strata = replace(strata, absent=tuple(absent.tolist()), history=strata.history & ~stray)
    return strata.take(np.flatnonzero(strata.history)).merged(), dict(zip(strata.lists, strays.tolist(), strict=True))


def unreached(strata: Strata, gaps: Gaps) -> list[dict[str, str | None]]:
    """The combinations of labels that no list reaches, whose people the estimate cannot include."""
    columns = [column for column in strata.columns if any(column in some for some in gaps.values())]
    levels: list[list[Label]] = [strata.groups([column])[0] for column in columns]
    if len(gaps) < len(strata.lists) or math.prod(map(len, levels)) > MOST_COMBINATIONS:
        return []
    options = []
    for column, labels in zip(columns, levels, strict=True):
        names = [label for (label,) in labels]
        options.append(list(zip(names, absent_lists(strata, gaps, column, names).tolist(), strict=True)))
    return [
        dict(zip(columns, (name for name, _ in combination), strict=True))
        for combination in product(*options)
        if np.bitwise_or.reduce([absent for _, absent in combination]) == 2 ** len(strata.lists) - 1
    ]
