"""Which words of names two columns share, in any script, among the people who match surely on the other columns."""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.core.study import Derived, Kind, NamePart
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.cleaning.sure_matches import LEAST_PAIRS
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group
from linkcount.pipeline.records.inference.measures import Excess
from linkcount.pipeline.records.names.skeleton import skeletons

_MOST_PAIRS = 500


def part_of(whole: Candidate, part: NamePart) -> Candidate:
    kind: Kind = "family_name" if part == "family_name" else "given_name"
    return replace(whole, heading=kind, recipe=Derived(column=str(whole.recipe), part=part), kind=kind, concept=kind)


class NameAgreement:
    def __init__(self, groups: list[Group]) -> None:
        self.sure = SureMatches([group for group in groups if not any(c.kind in NAME_KINDS for c in group.values())])

    def of(self, one: Candidate, other: Candidate) -> float:
        """How often a person's two values share a word, beyond chance; 0 if the lists cannot show it."""
        left, right = self.sure.pairs(one.sample.name, other.sample.name, (one, other))
        both = np.flatnonzero((one.hashes[left] != 0) & (other.hashes[right] != 0))[:_MOST_PAIRS]
        if len(both) < LEAST_PAIRS:
            return 0.0
        mine, theirs = _word_sets(one, left[both]), _word_sets(other, right[both])
        shared = Excess.of(np.vectorize(_share_a_word), mine, theirs)
        return shared.kappa if shared.kappa > 4 * shared.error else 0.0


def _share_a_word(mine: set[str], theirs: set[str]) -> bool:
    if len(mine) == 1 and not mine & theirs:  # it may be a whole name without spaces
        (whole,) = mine
        return any(len(word) > 1 and (whole.startswith(word) or whole.endswith(word)) for word in theirs)
    return bool(mine & theirs)


def _word_sets(column: Candidate, rows: np.ndarray) -> np.ndarray:
    spelt = skeletons(column.values.distinct.take(column.values.index[rows]))
    return np.array([set(value.split()) for value in spelt.to_pylist()])
