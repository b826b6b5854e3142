"""The forms of one name in a field: those that a library lists, and those that the sure matches show."""

from collections import Counter

import numpy as np
import pyarrow as pa
from jellyfish import jaro_winkler_similarity

from linkcount.pipeline.comparison.column import Column, is_initial
from linkcount.pipeline.comparison.outcomes import NAME_BOUNDS
from linkcount.pipeline.comparison.values import hash_texts
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.records.names import lexicon

_CLOSE = NAME_BOUNDS[1]
_STRANGERS = 0.05  # that share a record's key, at most
_MOST_PAIRS = 50_000
_LEAST_PEOPLE = 3
_LEAST_SHARE = 0.25  # of the pairs that hold the rarer form
_MOST_CHANCE = 1e-4


def find_variants(columns: list[Column], f: int) -> list[tuple[int, int]]:
    """Hashes of words, the fuller or commoner form first."""
    column = columns[f]
    if not column.is_name:
        return []
    listed = _listed(column) if column.kind != "family_name" else set()
    found = sorted(listed | _learnt(column, *_sure_pairs(columns[:f] + columns[f + 1 :])))
    # A misspelling is rare among strangers, so it says more at its own level than among the nicknames.
    used = np.flatnonzero(np.isin(column.words[0], np.array(found, np.uint64)))
    spelt = dict(zip(column.words[0][used].tolist(), column.word_texts.flatten().take(used).to_pylist(), strict=True))
    return [(one, other) for one, other in found if jaro_winkler_similarity(spelt[one], spelt[other]) <= _CLOSE]


def _listed(column: Column) -> set[tuple[int, int]]:
    pairs = np.column_stack([hash_texts(pa.array(side)) for side in zip(*lexicon.variants(), strict=True)])
    is_used = np.isin(pairs, column.words[0]).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    return {(name, form) for name, form in pairs[is_used].tolist()}


def _sure_pairs(columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Return [pair, 2]: records that agree on enough telling fields to be one person, or twins. And each pair's key."""
    counted = [(column.counts(), column) for column in columns]
    usable = [(held @ held / held.sum() ** 2, column) for held, column in counted if 2 * held.sum() > len(column.index)]
    keys = np.ones(1, np.uint64)
    strangers = np.inf if not usable else float(len(columns[0].index))
    for chance, column in sorted(usable, key=lambda item: item[0]):
        if strangers > _STRANGERS:
            own = column.key("")
            keys = (mix(keys, own) | np.uint64(1)) * ((keys != 0) & (own != 0))
            strangers *= chance
    if strangers > _STRANGERS:
        return np.zeros((0, 2), int), keys[:0]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    at = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] != 0))[:_MOST_PAIRS]
    return np.column_stack([order[at], order[at + 1]]), keys[at]


def _learnt(column: Column, pairs: np.ndarray, keys: np.ndarray) -> set[tuple[int, int]]:
    """Two words that often take each other's place. Twins' names do too, but each with many others."""
    values = column.index[pairs]
    hashes, value_of = column.words
    held = np.bincount(values.ravel(), minlength=len(column.values))[value_of]
    words, at = np.unique(hashes, return_inverse=True)
    uses = dict(zip(words.tolist(), np.bincount(at, held).tolist(), strict=True))
    spelt = (hashes * ~is_initial(column.word_texts.flatten())).tolist()
    starts = column.word_texts.offsets.to_pylist()

    seen = set()  # one person shows a variant only once, however many records they have
    differs = values[:, 0] != values[:, 1]
    for (a, b), key in zip(values[differs].tolist(), keys[differs].tolist(), strict=True):
        one = set(spelt[starts[a] : starts[a + 1]])
        other = set(spelt[starts[b] : starts[b + 1]])
        if len(one - other) == len(other - one) == 1 and 0 not in one ^ other:
            seen.add((*sorted(one ^ other, key=lambda word: (-uses[word], word)), key))
    found = set()
    for (common, rare), people in Counter(item[:2] for item in seen).items():
        if people >= max(_LEAST_PEOPLE, _LEAST_SHARE * uses[rare]):
            expected = uses[rare] * uses[common] / values.size
            if (np.e * expected / people) ** min(people, 50) < _MOST_CHANCE:  # Chernoff's bound
                found.add((common, rare))
    return found
