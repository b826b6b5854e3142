"""Set two columns side by side in the people who match surely on the other columns."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.cleaning.sure_matches import LEAST_PAIRS, PairFinder
from linkcount.pipeline.records.inference.candidate import Candidate, Group, as_keys
from linkcount.pipeline.records.inference.measures import Paired

CLEAR = 0.3  # with a lower precision, the pairs are too often strangers to judge by
_FEW_BITS = 2.5
_MOST_CHANCE = 0.9


class SureMatches:
    """For each two lists, and within each, the rows that agree exactly on some telling columns."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = [dict(group) for group in groups]
        self._finder = cache(self._new_finder)
        self._best_agreement = cache(self._find_best_agreement)

    def pairs(self, left: str, right: str, without: Iterable[Candidate] = ()) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of the two lists' samples, found without the columns that the given candidates are made from."""
        if left > right:
            return self.pairs(right, left, without)[::-1]
        found = self._finder(left, right)[1].pairs(self._barred(left, right, without))
        return found.left, found.right

    def counted_pairs(self, left: str, right: str) -> float:
        """How many true pairs two lists are known to have."""
        found = self._finder(*sorted((left, right)))[1].pairs()
        return len(found.left) * found.precision

    def paired(self, one: Candidate, other: Candidate) -> Paired | None:
        """None if there are too few pairs to judge by."""
        paired = Paired(one, other, *self.pairs(one.sample.name, other.sample.name, (one, other)))
        return paired if paired.count >= LEAST_PAIRS and paired.same.chance <= _MOST_CHANCE else None

    def agreement(self, one: Candidate, other: Candidate) -> float | None:
        """How often one person has the same value in two columns, beyond chance, up to 1. None if we cannot tell."""
        paired = self.paired(one, other)
        return paired.same.kappa if paired else None

    def standard(self, one: Candidate, other: Candidate) -> float:
        """The agreement to expect in their pairs, if two columns hold the same fact; 0 if the pairs are not sure."""
        left, right = sorted((one.sample.name, other.sample.name))
        _, finder = self._finder(left, right)
        barred = self._barred(left, right, (one, other))
        best = finder.pairs(barred).precision or self._best_agreement(left, right, barred)
        return best if best > CLEAR else 0.0

    def _barred(self, left: str, right: str, without: Iterable[Candidate]) -> frozenset[int]:
        barred = {source for column in without for source in column.sources}
        keys, _ = self._finder(left, right)
        return frozenset(f for f, group in enumerate(keys) if barred & (group[left].sources | group[right].sources))

    def _shared(self, left: str, right: str) -> list[Group]:
        return [group for group in self.groups if left in group and right in group]

    def _new_finder(self, left: str, right: str) -> tuple[list[Group], PairFinder]:
        keys = sorted(self._shared(left, right), key=lambda group: _key_order(group[left]))
        if left == right:  # nothing can show which other columns are about the person
            keys = [group for group in keys if not _key_order(group[left])[0]] or keys
        hashed = [as_keys(group[left], group[right]) for group in keys]
        mine = [one for one, _ in hashed]
        theirs = mine if left == right else [other for _, other in hashed]
        is_fair = not any(group[name].sample.is_enlarged for group in keys for name in (left, right))
        return keys, PairFinder(mine, theirs, can_count=is_fair)

    def _find_best_agreement(self, left: str, right: str, barred: frozenset[int]) -> float:
        """Vouch for pairs by a column that their key does not imply, as a name does a sex or a town its province."""
        keys, finder = self._finder(left, right)
        key = [keys[f][left] for f in finder.key(barred)]
        found = finder.pairs(barred)
        implied = max([_FEW_BITS, *(one.hashed.bits for one in key if one.kind not in (*NAME_KINDS, "date"))])
        others = [group for group in self._shared(left, right) if group[left] not in key]
        paired = [
            Paired(one[left], one[right], found.left, found.right) for one in others if one[left].hashed.bits > implied
        ]
        return max((one.same.kappa for one in paired if one.count >= LEAST_PAIRS), default=0.0)


def _key_order(column: Candidate) -> tuple[bool, bool, float]:
    """A person's own names, then the birth date, then the rest; among each the most telling first."""
    is_name = column.kind in NAME_KINDS and column.concept != "middle_name" and not column.qualifiers
    is_birth = column.concept in ("date", "year") and column.qualifiers == {"birth"}
    return not (is_name or is_birth), not is_name, -column.hashed.bits
