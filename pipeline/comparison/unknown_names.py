"""Find what a list writes, in whatever language, for a person whose name is not known.

The words of real names combine freely. Such a phrase is held by people who are strangers on the other fields, and it
has a word that hardly any other name has.
"""

import numpy as np

from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Placeholders

_LEAST_HOLDERS = 8
_MOST_ELSEWHERE = 0.25  # other records that have the word, for each holder
_MOST_SINGLE = 0.2  # where more names are a single word, such a name is nothing odd
_TELLING = 0.1  # how often, at most, strangers agree on a field
_DIVERSE = 0.3  # and the holders; the unknown dead of one event share its date and place
_MOST_TRIED = 50


def with_unknown_names(columns: list[Column], placeholders: list[Placeholders]) -> list[Placeholders]:
    kinds = [column.kind for column in columns]
    names = [[f] for f, kind in enumerate(kinds) if kind == "name"]
    if "given_name" in kinds and "family_name" in kinds:
        names.append([kinds.index("given_name"), kinds.index("family_name")])
    found = list(placeholders)
    for fields in names:
        others = [column for f, column in enumerate(columns) if f not in fields]
        for holders, is_odd in _odd_names([columns[f] for f in fields]):
            if not _are_strangers(others, holders):
                continue
            for f, is_marker in zip(fields, is_odd, strict=True):
                value = np.setdiff1d(columns[f].hashes[columns[f].index[holders[:1]]], [0]).astype(np.uint64)
                always, in_company = found[f]
                found[f] = Placeholders(
                    np.union1d(always, value) if is_marker else always,
                    in_company if is_marker else np.union1d(in_company, value),
                )
    return found


def _odd_names(parts: list[Column]) -> list[tuple[np.ndarray, list[bool]]]:
    """The records that hold each repeated name, and which of its parts have a word that is seldom found elsewhere."""
    names = np.ravel_multi_index([part.index for part in parts], [len(part.values) for part in parts])
    _, name_of, holders = np.unique(names, return_inverse=True, return_counts=True)
    words = sum(np.bincount(part.words[1], part.words[0] != 0)[part.index] for part in parts)
    is_repeated = (holders[name_of] >= _LEAST_HOLDERS) & (words > (np.mean(words == 1) > _MOST_SINGLE))
    rows = np.flatnonzero(is_repeated)
    if not len(rows):
        return []
    most = (1 + _MOST_ELSEWHERE) * holders[name_of[rows]]
    is_odd = np.array([_uses(part, np.ones(len(names), bool))[part.index[rows]] <= most for part in parts])
    # One phrase may hide another that has the same words.
    is_left = np.ones(len(names), bool)
    is_left[rows[is_odd.any(axis=0)]] = False
    is_odd |= np.array([_uses(part, is_left)[part.index[rows]] <= most for part in parts]) & is_left[rows]
    rows, is_odd = rows[is_odd.any(axis=0)], is_odd[:, is_odd.any(axis=0)]
    odd, first = np.unique(name_of[rows], return_index=True)
    tried = np.argsort(-holders[odd], kind="stable")[:_MOST_TRIED]
    return [(rows[name_of[rows] == odd[k]], is_odd[:, first[k]].tolist()) for k in tried]


def _uses(part: Column, records: np.ndarray) -> np.ndarray:
    """For each value: how many of these records have its rarest word."""
    hashes, value_of = part.words
    _, word = np.unique(hashes, return_inverse=True)
    uses = np.bincount(word, np.append(part.counts(records), np.inf)[value_of])
    return np.minimum.reduceat(uses[word], part.word_texts.offsets.to_numpy()[:-1])


def _are_strangers(columns: list[Column], holders: np.ndarray) -> bool:
    shares = []
    for column in columns:
        everyone = column.counts()
        held = column.counts(holders)
        if everyone @ everyone < _TELLING * everyone.sum() ** 2 and held.sum() > _LEAST_HOLDERS / 2:
            shares.append(held @ (held - 1) / (held.sum() * (held.sum() - 1)))
    return max(shares, default=1) < _DIVERSE
