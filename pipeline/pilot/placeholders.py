"""Find the values that hundreds of records hold in place of "unknown", such as John Doe or 1900-01-01."""

from itertools import combinations

import numpy as np

from pipeline.compare.encode import Column, Placeholders

_LEAST_RECORDS, _LEAST_SAMPLED = 500, 20
_SPIKE = 20  # times as common as the value that ranks tenth
_ALSO_REAL = 1.02  # a value with this many times more holders than its pairing is a real one too, like John
_NAMES = ("name", "family_name", "given_name")


def _spikes(column: Column, counts: np.ndarray, least: float) -> np.ndarray:
    """Values that tower over a field whose other values are about equally common."""
    whole = counts * (column.vague_bands()[:-1] == 0)
    ranked = np.sort(whole[whole > 0])[::-1]
    # Where the next values fall away steeply too, the top one is real: the day of a massacre, or Nguyen.
    is_flat = len(ranked) > 100 and ranked[10] <= 3 * ranked[100] + 5
    if column.kind not in ("date", "name", "identifier", "code") or not is_flat:
        return np.zeros(0, int)
    return np.flatnonzero(whole >= max(least, _SPIKE * ranked[10]))


def _companions(column: Column, counts: np.ndarray, has_placeholder: np.ndarray, least: float) -> set[int]:
    """The values that were filled in along with a placeholder, such as the address of the office."""
    beside = np.bincount(column.index[has_placeholder], minlength=len(column.values))[:-1]
    elsewhere = (counts - beside) / ((~has_placeholder).sum() + 1e-9)
    share = beside / (has_placeholder.sum() + 1e-9)
    return set(np.flatnonzero((beside >= least) & (share > np.minimum(_SPIKE * elsewhere, 0.99))).tolist())


def find_placeholders(columns: list[Column], scale: float) -> list[Placeholders]:
    """One record of the columns stands for `scale` in all."""
    least = max(_LEAST_RECORDS / scale, _LEAST_SAMPLED)
    counts = [np.bincount(column.index, minlength=len(column.values))[:-1] for column in columns]
    found = [set(_spikes(column, held, least).tolist()) for column, held in zip(columns, counts, strict=True)]
    real: list[set[int]] = [set() for _ in columns]
    # Real names and dates combine freely. Two that mostly occur together are one placeholder.
    for f, g in combinations([f for f, column in enumerate(columns) if column.kind in (*_NAMES, "date")], 2):
        if columns[f].kind == columns[g].kind:
            continue
        common = [np.append(counts[h] >= least, False)[columns[h].index] for h in (f, g)]
        rows, width = common[0] & common[1], max(len(counts[g]), 1)
        both, together = np.unique(
            columns[f].index[rows] * np.int64(width) + columns[g].index[rows], return_counts=True
        )
        value, partner = np.divmod(both, width)
        held, other = counts[f][value], counts[g][partner]
        by_chance = held * other / max(len(rows), 1)
        is_one = (together >= least) & (2 * together > np.maximum(held, other)) & (together > 1.2 * by_chance)
        for h, own, holders, rival in ((f, value, held, other), (g, partner, other, held)):
            is_real = (holders > rival) & (holders > _ALSO_REAL * together)
            real[h].update(own[is_one & is_real].tolist())
            found[h].update(own[is_one & ~is_real].tolist())
    has_one = np.any([np.isin(column.index, list(found[f] - real[f])) for f, column in enumerate(columns)], axis=0)
    for f, column in enumerate(columns):
        real[f] |= _companions(column, counts[f], has_one, least) - found[f]
    return [
        Placeholders(column.hashes[sorted(always - sometimes)], column.hashes[sorted(sometimes)])
        for column, always, sometimes in zip(columns, found, real, strict=True)
    ]
