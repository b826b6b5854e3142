"""Find, in a sample, the people who have very many records, as in lists of visits or claims.

Many records with the same names and date of birth are one person, unless they differ on the other fields as strangers
do. Then the values are a common name or a placeholder.
"""

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Placeholders
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.core.hashing import mix

_LEAST_RECORDS = 10  # that are equal on the identifying fields
_LEAST_SAMPLED = 4
_OVER_CHANCE = 50  # times as many as would have those values by chance
_ALIKE = 0.5  # Cohen's kappa, among the records of one person
_INFORMATIVE = 0.9  # strangers agree on a field less often than this
_SPELLINGS = 5  # of a real name, among hundreds of records
_NAMES = ("given_name", "family_name", "name")


def identifying_fields(comparisons: list[Comparison]) -> list[int]:
    """The person's own names and dates, or their identifiers where there is no name."""
    own = [(f, comparison.kind) for f, comparison in enumerate(comparisons) if comparison.role == "own"]
    has_name = any(kind in _NAMES for _, kind in own)
    return [f for f, kind in own if kind in (*_NAMES, "date") or (kind == "identifier" and not has_name)]


def find_frequent(
    columns: list[Column],
    scheme: Scheme,
    personal: int,
    source: np.ndarray,
    scale: np.ndarray,
    placeholders: list[Placeholders],
) -> tuple[np.ndarray, np.ndarray]:
    """Return each such person's most typical record, and about how many records they have, the most first.

    `source` is the list of each record of the columns, and a record stands for `scale[list]` in all.
    """
    comparisons = scheme.comparisons
    identifying = identifying_fields(comparisons)
    if personal not in identifying:
        return np.zeros(0, int), np.zeros(0)
    identity = np.ones(len(source), np.uint64)
    for f in identifying:
        identity = mix(identity, columns[f].key(""))
    group = pa.array(identity).dictionary_encode().indices.to_numpy()
    is_counted = np.array(scheme.duplicates)[source] & (columns[personal].key("") != 0)
    size = np.bincount(group, is_counted)
    records = np.bincount(group, is_counted * scale[source])
    holders = np.flatnonzero(is_counted & ((size >= _LEAST_SAMPLED) & (records >= _LEAST_RECORDS))[group])
    if not len(holders):
        return np.zeros(0, int), np.zeros(0)

    groups, person = np.unique(group[holders], return_inverse=True)
    size = size[groups]
    records = records[groups]
    shared = np.array([_equal_values(column, holders, person) for column in columns])
    most_typical = np.lexsort((-shared.sum(axis=0), person))
    typical = holders[most_typical[np.diff(person[most_typical], prepend=-1) != 0]]

    first = np.unique(group, return_index=True)[1]
    kappa = np.array([_kappa(column, first, own, holders, person) for column, own in zip(columns, shared, strict=True)])
    kappa[identifying] = np.nan
    is_own_category = np.array([one.role == "own" and one.kind == "category" for one in comparisons])
    is_known = ~np.isnan(kappa)
    is_alike = kappa > _ALIKE
    is_dated = np.any([_pins_down(columns[f], typical) for f in identifying], axis=0)
    # Visits differ in their date, their place and much else, so with a date of birth one lasting field is enough.
    with_a_date = is_alike.any(axis=0) | ~is_known.any(axis=0)
    # Without one, the sex proves nothing, since it follows the name.
    without_a_date = (2 * is_alike.sum(axis=0) > is_known.sum(axis=0)) & is_alike[~is_own_category].any(axis=0)
    agrees = np.where(is_dated, with_a_date, without_a_date)
    is_person = agrees & (is_alike | ~is_known)[is_own_category].all(axis=0)
    is_person &= size > _OVER_CHANCE * _by_chance([columns[f] for f in identifying], typical, size)
    is_stock = np.any([columns[f].holds(placeholders[f].always)[typical] for f in identifying], axis=0)
    for doubtful in np.flatnonzero(is_person & is_stock & ~is_dated):
        is_person[doubtful] = _spellings(columns, personal, typical[doubtful]) >= _SPELLINGS
    found = np.flatnonzero(is_person)
    found = found[np.argsort(-records[found], kind="stable")]
    return typical[found], records[found]


def _equal_values(column: Column, holders: np.ndarray, person: np.ndarray) -> np.ndarray:
    """For each holder, how many of its person's records have its value; 0 for a blank."""
    values = column.index[holders]
    _, cell, counts = np.unique(person * len(column.values) + values, return_inverse=True, return_counts=True)
    return counts[cell] * (values < len(column.values) - 1)


def _kappa(
    column: Column, strangers: np.ndarray, shared: np.ndarray, holders: np.ndarray, person: np.ndarray
) -> np.ndarray:
    """For each person: how far their records agree on a field beyond chance, or NaN if it cannot tell."""
    held = column.counts(strangers)
    chance = np.square(held / max(held.sum(), 1)).sum()
    filled = np.bincount(person, shared > 0)
    agreement = np.bincount(person, np.maximum(shared - 1, 0)) / np.maximum(filled * (filled - 1), 1)
    can_tell = (2 * filled > np.bincount(person)) & (chance < _INFORMATIVE)
    return np.where(can_tell, (agreement - chance) / (1 - min(chance, _INFORMATIVE)), np.nan)


def _pins_down(column: Column, records: np.ndarray) -> np.ndarray:
    """Whether each record has a whole date, and not one that systems put for "unknown", such as 1 January."""
    if column.kind != "date":
        return np.zeros(len(records), bool)
    year, month, day = (part[column.index[records]] for part in column.dates)
    return (year > 1900) & (year < 2100) & (day > 0) & (month * day > 1)


def _by_chance(columns: list[Column], typical: np.ndarray, size: np.ndarray) -> np.ndarray:
    """How many records would have each person's values, if the other records combined theirs at random."""
    records = len(columns[0].index)
    expected = np.full(len(typical), float(records))
    for column in columns:
        expected *= (np.bincount(column.index)[column.index[typical]] - size) / records
    return expected


def _spellings(columns: list[Column], personal: int, record: int) -> int:
    """How many values of the personal field, all with its initial, go with the record's other values."""
    keys = [column.key("") for column in columns]
    keys[personal] = columns[personal].key("initial")
    is_alike = np.all([key == key[record] for key in keys], axis=0)
    return len(np.unique(columns[personal].index[is_alike]))
