"""Which labels of two lists mean the same, from a table of the people on both, or else from their spelling."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

MIN_PAIRS = 3
AGREEMENT = 0.7  # the share of a label's people who have one label in the other list
_BY_CHANCE = 0.05  # the most that so many of them may
_MERGING_PAIRS = 10
# A label that means "unknown" has so many pairs, which are spread over the other list's labels much as all pairs are.
_LEAST_UNKNOWN = 20
_SPREAD = 0.8  # the largest share with one label
_UNRELATED = 0.3  # total variation distance
_MOST_SPELT = 500  # labels that are compared by their spelling


@dataclass
class Coding:
    """Labels to change, where an empty one is missing."""

    mine: dict[str, str] = field(default_factory=dict)
    theirs: dict[str, str] = field(default_factory=dict)


def learn_coding(pairs: Mapping[tuple[str, str], int], mine: Collection[str], theirs: Collection[str]) -> Coding:
    """A label that both lists use keeps its meaning, unless the two lists mostly give one person different labels."""
    if not pairs:
        return Coding()
    (rows, row_of), (columns, column_of) = (np.unique(side, return_inverse=True) for side in zip(*pairs, strict=True))
    table = np.zeros((len(rows), len(columns)), int)
    table[row_of, column_of] = list(pairs.values())
    no_row = says_nothing(table) & ~np.isin(rows, list(theirs))
    no_column = says_nothing(table.T) & ~np.isin(columns, list(mine))
    table = table * ~no_row[:, None] * ~no_column
    forward = _partners(table, rows.tolist(), columns.tolist(), MIN_PAIRS)
    if len(set(forward.values())) < 2:  # the commonest labels of two unrelated codings would pair up
        return Coding()
    is_recoded = 2 * table[rows[:, None] == columns].sum() < table.sum()
    coding = Coding({old: new for old, new in forward.items() if old not in theirs or (is_recoded and len(old) <= 3)})
    # Two of their labels may be one of mine, as the army and the police are the state.
    for old, new in _partners(table.T, columns.tolist(), rows.tolist(), _MERGING_PAIRS).items():
        if old not in mine and old != coding.mine.get(new):
            coding.theirs[old] = coding.mine.get(new, new)
    coding.mine |= dict.fromkeys(rows[no_row].tolist(), "")
    coding.theirs |= dict.fromkeys(columns[no_column].tolist(), "")
    return coding


def _partners(table: np.ndarray, rows: list[str], columns: list[str], least: int) -> dict[str, str]:
    """Return the column that holds most of each row, if that is more than the column's size explains."""
    shares = table.sum(axis=0) / max(table.sum(), 1)
    found = {}
    for label, counts in zip(rows, table, strict=True):
        best = int(counts.argmax())
        hits = int(counts[best])
        total = int(counts.sum())
        if hits >= max(least, AGREEMENT * total):
            is_mutual = hits >= AGREEMENT * table[:, best].sum()
            ways = math.lgamma(total + 1) - math.lgamma(hits + 1) - math.lgamma(total - hits + 1)
            if is_mutual or ways + hits * math.log(shares[best]) < math.log(_BY_CHANCE):
                found[label] = columns[best]
    return found


def says_nothing(table: np.ndarray) -> np.ndarray:
    """Mark the row of a cross table, if there is one, whose label means "unknown": it goes with every other label."""
    rows = table.sum(axis=1)
    others = table.sum(axis=0) - table
    shares = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
    distance = np.abs(table / np.maximum(rows, 1)[:, None] - shares).sum(axis=1) / 2
    is_spread = table.max(axis=1) < _SPREAD * rows
    fits = rows * (is_spread & (rows >= _LEAST_UNKNOWN) & (distance < _UNRELATED) & (len(rows) > 2))
    return (fits > 0) & (fits == fits.max())


def abbreviations(mine: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Match S to Single and NC to North Carolina, where each has no other such partner."""
    found: dict[str, str] = {}
    if max(len(mine), len(theirs)) > _MOST_SPELT:
        return found
    for shortens in (_is_start, _is_contraction):
        fits = [
            (one, other)
            for one in mine
            for other in theirs
            if one not in found and other not in found.values() and one[0] == other[0] and not one.isdigit()
            if shortens(*sorted((one, other), key=len))
        ]
        ones, others = ([pair[side] for pair in fits] for side in (0, 1))
        found |= {one: other for one, other in fits if ones.count(one) == others.count(other) == 1}
    return found


def _is_start(short: str, long: str) -> bool:
    """Of the whole, or of each word."""
    return long.startswith(short) or short.replace(" ", "") == "".join(word[0] for word in long.split())


def _is_contraction(short: str, long: str) -> bool:
    letters = iter(long)
    return 2 * len(short) <= len(long) and all(letter in letters for letter in short)
