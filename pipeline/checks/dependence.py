"""Columns that were sorted apart from their rows, found without any match.

A given name nearly fixes the sex, and a postcode the town. Where one list shows such a tie, the others must too.
"""

from itertools import permutations

import numpy as np

from linkcount.pipeline.checks.check import Check
from linkcount.pipeline.checks.table import PairTable
from linkcount.pipeline.comparison.outcomes import ALIKE, BLANK, EQUAL

# Other fields go together only as far as a list records families or events whole.
_TIES = {("given_name", "category"), ("code", "category"), ("code", "text"), ("text", "category")}
_ENOUGH = 200  # pairs within one list that are equal in the first field
_FIXED = 0.9  # the strength of a tie that other lists must show
_BROKEN = 0.6  # times that strength; a list falls below it once a quarter of its rows are spoilt
_MOST_BY_CHANCE = 0.8


def check_dependence(table: PairTable) -> Check:
    first, second = table.scheme.list_pairs
    faults = []
    for f, g in permutations(range(len(table.fields)), 2):
        if (table.fields[f].kind, table.fields[g].kind) not in _TIES:
            continue
        strength = _strength(table, f, g)[first == second]
        if np.any(strength > _FIXED):
            best = np.nanargmax(strength)
            faults += [
                f"In {table.scheme.lists[best]!r}, {table.fields[f].field!r} nearly fixes {table.fields[g].field!r}, "
                f"but in {table.scheme.lists[source]!r} it does not."
                for source in np.flatnonzero(strength < _BROKEN * strength[best])
            ]
    return Check.of(
        "column_dependence",
        faults,
        "Fields that go together in one list go together in the others.",
        "See whether one of those columns was sorted or pasted apart from its rows.",
    )


def _strength(table: PairTable, f: int, g: int) -> np.ndarray:
    """By list pair, how far being equal in f makes different people agree in g: 0 by chance, 1 always, or NaN."""

    def pairs(rows: np.ndarray) -> np.ndarray:
        return np.bincount(table.list_pair, np.maximum(table.unlinked, 0) * rows, len(table.linked_by_field))

    is_equal = table.grades[:, f] == EQUAL
    is_filled = table.grades[:, g] != BLANK
    agrees = table.grades[:, g] >= ALIKE
    equal = pairs(is_equal & is_filled)
    by_chance = pairs(agrees) / np.maximum(pairs(is_filled), 1)
    strength = (pairs(is_equal & agrees) / np.maximum(equal, 1) - by_chance) / np.maximum(1 - by_chance, 1e-9)
    return np.where((equal >= _ENOUGH) & (by_chance < _MOST_BY_CHANCE), strength, np.nan)
