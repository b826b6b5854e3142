"""Find the values that many records hold in place of "unknown", such as John Doe or 1900-01-01."""

from itertools import combinations

import numpy as np

from linkcount.pipeline.comparison.encode import Column, Placeholders

_LEAST_RECORDS = 500  # with fewer, the holders must also look like strangers
_LEAST_SAMPLED = 20
_MOST_PAIRINGS = 30  # where people have many records each, all their names are pairings
_SPIKE = 20  # times as common as the value that ranks tenth
_ALSO_REAL = 1.02  # a value with this many times more holders than its pairing is a real one too, like John
_TELLING = 0.05  # how often, at most, strangers agree on a field
_DIVERSE = 0.1  # and the holders of a placeholder
_NAMES_AND_DATES = ("name", "family_name", "given_name", "date")


def _agreement(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1) / max(counts.sum() * (counts.sum() - 1), 1))


def _spikes(column: Column, counts: np.ndarray, least: float) -> set[int]:
    """Values that tower over a field whose other values are about equally common."""
    whole = counts * (column.vague_bands()[:-1] == 0)
    ranked = np.sort(whole[whole > 0])[::-1]
    # Where the next values fall away steeply too, the top one is real: the day of a massacre, or Nguyen.
    is_flat = len(ranked) > 100 and ranked[10] <= 3 * ranked[100] + 5
    if column.kind not in ("date", "name", "identifier", "code") or not is_flat:
        return set()
    return set(np.flatnonzero(whole >= max(least, _SPIKE * ranked[10])).tolist())


def _pairings(one: Column, other: Column, counts: list[np.ndarray]) -> list[list[int]]:
    """Real names and dates combine freely. Lists two values that mostly occur together, and how often they do."""
    common = [np.append(held >= _LEAST_SAMPLED, False)[c.index] for c, held in zip((one, other), counts, strict=True)]
    rows = common[0] & common[1]
    width = max(len(counts[1]), 1)
    both, together = np.unique(one.index[rows] * np.int64(width) + other.index[rows], return_counts=True)
    value, partner = np.divmod(both, width)
    held = np.array([counts[0][value], counts[1][partner]])
    over_chance = together * len(rows) / held.prod(axis=0)
    is_one = (2 * together > held.max(axis=0)) & (over_chance > 1.2)
    if {one.kind, other.kind} == {"given_name", "family_name"}:  # nearly all Does are John, though few Johns are Doe
        is_one |= (4 * together > 3 * held[int(other.kind == "family_name")]) & (over_chance > 5)
    found = np.column_stack([value, partner, together])[is_one & (together >= _LEAST_SAMPLED)]
    return found[np.lexsort((one.hashes[found[:, 0]], -found[:, 2]))[:_MOST_PAIRINGS]].tolist()


def _are_strangers(telling: list[Column], holders: np.ndarray) -> bool:
    """Whether they differ on all but the names and dates that they share, as one person's many records would not."""
    agreement = [(column.kind, _agreement(column.counts(holders))) for column in telling]
    rest = [share for kind, share in agreement if not (kind in _NAMES_AND_DATES and share > 0.9)]
    return max(rest, default=1) < _DIVERSE


def _companions(column: Column, counts: np.ndarray, has_placeholder: np.ndarray, least: float) -> set[int]:
    """The values that were filled in along with a placeholder, such as the address of the office."""
    beside = column.counts(has_placeholder)
    elsewhere = (counts - beside) / ((~has_placeholder).sum() + 1e-9)
    share = beside / (has_placeholder.sum() + 1e-9)
    return set(np.flatnonzero((beside >= least) & (share > np.minimum(_SPIKE * elsewhere, 0.99))).tolist())


def find_placeholders(columns: list[Column], scale: float) -> list[Placeholders]:
    """One record of the columns stands for `scale` in all."""
    least = max(_LEAST_RECORDS / scale, _LEAST_SAMPLED)
    counts = [column.counts() for column in columns]
    found = [_spikes(column, held, least) for column, held in zip(columns, counts, strict=True)]
    real: list[set[int]] = [set() for _ in columns]
    telling = [column for column, held in zip(columns, counts, strict=True) if _agreement(held) < _TELLING]
    for f, g in combinations([f for f, column in enumerate(columns) if column.kind in _NAMES_AND_DATES], 2):
        if columns[f].kind == columns[g].kind:
            continue
        can_tell = {columns[f].kind, columns[g].kind} != {"family_name", "date"}  # from a family killed on one day
        for value, partner, together in _pairings(columns[f], columns[g], [counts[f], counts[g]]):
            holders = np.flatnonzero((columns[f].index == value) & (columns[g].index == partner))
            is_minority = 2 * together < len(columns[f].index)
            if together >= least or (can_tell and is_minority and _are_strangers(telling, holders)):
                for h, own, rival in ((f, value, counts[g][partner]), (g, partner, counts[f][value])):
                    (real if counts[h][own] > max(rival, _ALSO_REAL * together) else found)[h].add(own)
    has_one = np.any([np.isin(column.index, list(found[f] - real[f])) for f, column in enumerate(columns)], axis=0)
    for f, column in enumerate(columns):
        real[f] |= _companions(column, counts[f], has_one, least) - found[f]
    return [
        Placeholders(column.hashes[sorted(always - sometimes)], column.hashes[sorted(sometimes)])
        for column, always, sometimes in zip(columns, found, real, strict=True)
    ]
