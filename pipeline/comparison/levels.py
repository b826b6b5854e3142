"""Build a field's levels: ours, split by how common the value is, or Winkler's five."""

from dataclasses import replace
from typing import Any

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Comparison, Level
from linkcount.pipeline.core.study import Kind

_ALL = list(range(o.BANDS))
_MISSING = Level(name="missing", outcomes=[o.MISSING], bands=_ALL, grade=o.BLANK, m=0, u=0)
_FREQUENT = 0.1  # a near level that takes more of the matches is split more finely
SEVERAL_WORDS = 1.15  # in a name, on average
_LEAST_SPLIT = 0.1  # near levels are split by frequency only if each side holds this share of the records


def _with_rest(kind: Kind, near: list[Level], same: list[Level]) -> list[Level]:
    """Add the missing and different levels, and make the first guesses sum to one."""
    different_m = o.COMPARATORS[kind].different_m
    same_m = max(0.05, 1 - different_m - sum(level.m for level in near))
    different_u = max(0.02, 1 - sum(level.u for level in near + same))
    different = Level(
        name="different", outcomes=[o.DIFFERENT], bands=_ALL, grade=o.UNLIKE, m=different_m, u=different_u
    )
    return [_MISSING, different, *near, *(level.model_copy(update={"m": level.m * same_m}) for level in same)]


def _near(outcome: o.Outcome, suffix: str = "", bands: list[int] = _ALL, m: float = 1, u: float = 1) -> Level:
    return Level(
        name=outcome.name + suffix,
        outcomes=[outcome.code],
        bands=bands,
        grade=outcome.grade,
        m=outcome.m * m,
        u=outcome.u * u,
        keeps=list(outcome.keeps),
        often_keeps=list(outcome.often_keeps),
    )


def _by_ends(level: Level) -> list[Level]:
    """Which pairs a rule on the first or the last word offers is then known, and need not be guessed."""
    split = []
    all_ends = o.BY_ENDS[level.outcomes[0]]
    for ends in all_ends:
        changes = {
            "name": level.name + o.ENDS[ends],
            "ends": [ends, 3] if ends == 1 and 3 not in all_ends else [ends],
            "m": level.m / len(all_ends),
            "u": level.u / len(all_ends),
            "keeps": ["first_word", "initial"] * (ends & 1) + ["last_word"] * (ends >> 1),
            "often_keeps": level.often_keeps if level.outcomes[0] == o.VERY_CLOSE else [],
        }
        split.append(level.model_copy(update=changes))
    return split


def _same(kind: Kind, name: str, bands: list[int], m: float, u: float, *more: int) -> Level:
    keeps = [] if more else ["", *o.COMPARATORS[kind].parts]
    return Level(name=name, outcomes=[o.SAME, *more], bands=bands, grade=o.EQUAL, m=m, u=u, keeps=keeps)


def _band_groups(share: np.ndarray, groups: int) -> dict[str, list[int]]:
    """Cut the bands into about equal shares of the records, if they allow it."""
    held = np.cumsum(share)
    cuts = sorted({int(np.abs(held - k / groups).argmin()) + 1 for k in range(1, groups)})
    cuts = [cut for cut in cuts if _LEAST_SPLIT < held[cut - 1] < 1 - _LEAST_SPLIT]
    names = {0: [""], 1: [", rare", ", common"]}.get(
        len(cuts), [f", frequency {k + 1} of {len(cuts) + 1}" for k in range(4)]
    )
    return {name: _ALL[start:end] for name, start, end in zip(names, [0, *cuts], [*cuts, o.BANDS], strict=False)}


def _by_values(outcome: o.Outcome, share: np.ndarray, groups: int) -> list[Level]:
    split = []
    for suffix, bands in _band_groups(share, groups).items():
        rarer = share[: bands[0]].sum()
        held = share[: bands[-1] + 1].sum()
        split.append(_near(outcome, suffix, bands, held - rarer, held**2 - rarer**2))
    return split


def _by_shared_words(outcome: o.Outcome, shares: np.ndarray) -> list[Level]:
    """`shares[band]` are those of the matches and of strangers."""
    groups = _band_groups(shares[:, 0], o.WORD_BANDS if outcome.m > _FREQUENT or outcome.grade == o.UNLIKE else 2)
    return [
        _near(outcome, suffix, bands, *shares[bands[0] : bands[-1] + 1].sum(axis=0).tolist())
        for suffix, bands in groups.items()
    ]


def by_frequency(
    field: str,
    kind: Kind,
    share: np.ndarray,
    chance: np.ndarray,
    likely: dict[int, float] | None = None,
    word_shares: np.ndarray | None = None,
    **traits: Any,
) -> Comparison:
    """`share` of the records have a value in each band, rarest first; strangers agree in it with `chance`.

    `likely` gives, by outcome, the shares among matches that the look of the values suggests. An optional outcome has
    a level only if it is there. For `word_shares` see `rarity_bands`. `traits` are further fields of the comparison.
    """
    comparator = o.COMPARATORS[kind]
    likely = likely or {}
    count = len(share)
    names = ["same"] if count == 1 else [f"same, frequency {band + 1} of {count}" for band in range(count)]
    same = [_same(kind, names[band], [band], share[band], chance[band]) for band in range(count)]
    near = []
    for usual in [*comparator.near, *(outcome for outcome in comparator.optional if outcome.code in likely)]:
        outcome = replace(usual, m=max(usual.m, likely.get(usual.code, 0)))
        if outcome.code == o.FURTHER_SAME:
            outcome = replace(outcome, u=max(outcome.u, outcome.m * chance.sum()))
        is_banded = outcome.is_banded and (comparator.code in (o.NAME, o.NUMBER) or outcome.code == o.FURTHER_SAME)
        if word_shares is not None and outcome.code in o.BY_WORDS:
            split = _by_shared_words(outcome, word_shares[o.BY_WORDS[outcome.code]])
        else:
            split = _by_values(outcome, share, (4 if outcome.m > _FREQUENT else 2) if is_banded else 1)
        is_by_ends = traits.get("words", 1) > SEVERAL_WORDS and outcome.code in o.BY_ENDS
        near += [part for level in split for part in _by_ends(level)] if is_by_ends else split
    bounds = o.NAME_BOUNDS if comparator.code == o.NAME else o.TEXT_BOUNDS
    levels = _with_rest(kind, near, same)
    return Comparison(field=field, kind=kind, comparator=comparator.code, levels=levels, bounds=bounds, **traits)


def as_winkler(field: str, kind: Kind, chance: float) -> Comparison:
    """Three degrees of agreement by Jaro-Winkler, disagreement and blank; a category only agrees or not."""
    if kind == "location":  # he has no levels for these, and their digits are no text
        return by_frequency(field, kind, np.ones(1), np.full(1, chance))
    if kind == "category":
        levels = _with_rest(kind, [], [_same(kind, "agree", _ALL, 1, chance)])
        return Comparison(field=field, kind=kind, comparator=o.CATEGORY, levels=levels)
    near = [
        _near(o.Outcome(o.SIMILAR, "(0.66, 0.88]", o.UNLIKE, 0.03, 0.05)),
        _near(o.Outcome(o.CLOSE, "(0.88, 0.94]", o.ALIKE, 0.04, 0.002)),
    ]
    levels = _with_rest(kind, near, [_same(kind, "(0.94, 1]", _ALL, 1, chance, o.VERY_CLOSE)])
    levels[-1].keeps = ["", *o.COMPARATORS[kind].parts]  # nearly so: its few unequal values are ignored
    return Comparison(field=field, kind=kind, comparator=o.TEXT, levels=levels, bounds=o.WINKLER_BOUNDS)
