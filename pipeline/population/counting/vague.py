"""Records too vague to link. Each would pass for a person seen once, so they are not counted.

Leaving a record out only makes its list thinner. That is safe while the choice rests on what the record lacks, and not
on its values, which the person's other records share.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.population.counting.groups import Groups

_IDENTIFYING = ("given_name", "family_name", "name", "identifier")
_BITS_OF_MONTH = math.log2(12)
_BITS_OF_DAY = math.log2(30)
LINKED_ENOUGH = 0.95  # of the rate at which their lists' other records link
LEAST_FULL = (0.1, 0.7)  # of a list, for each kind: with fewer full records, vague is simply how the list is written


@dataclass(frozen=True)
class Vagueness:
    fields: dict[str, tuple[str, float]]  # each field's kind, and the bits that agreement on it gives
    needed: float  # the bits that single one record out
    applies: np.ndarray  # bool[2, lists]: to nameless records, and to those with too few bits

    @staticmethod
    def learn(sample: Groups, scheme: Scheme) -> "Vagueness":
        """A kind of record is vague only if it is in fact linked less often than the rest."""
        fields = {one.field: (str(one.kind), -math.log2(max(one.chance, 1e-12))) for one in scheme.comparisons}
        lists = len(scheme.lists)
        rule = Vagueness(fields, math.log2(sum(scheme.records)), np.ones((2, lists), bool))
        kinds = rule._kinds(sample)
        is_full = ~(kinds[0] | kinds[1])
        is_linked = np.bitwise_count(sample.history(np.ones(len(is_full), bool)))[sample.entity] > 1

        def by_list(chosen: np.ndarray) -> np.ndarray:
            return np.bincount(sample.source, chosen, lists)

        usual_rate = by_list(is_linked & is_full) / np.maximum(by_list(is_full), 1)
        links_poorly = np.array(
            [(is_linked & kind).sum() < LINKED_ENOUGH * usual_rate @ by_list(kind) for kind in kinds]
        )
        is_exception = by_list(is_full) >= np.outer(LEAST_FULL, np.bincount(sample.source, minlength=lists))
        return replace(rule, applies=links_poorly[:, None] & is_exception)

    def of(self, groups: Groups) -> np.ndarray:
        """bool[2, records]"""
        return self._kinds(groups) & self.applies[:, groups.source]

    def _kinds(self, groups: Groups) -> np.ndarray:
        bits = np.zeros(len(groups.source), np.float32)
        is_nameless = np.full(len(bits), any(kind in _IDENTIFYING for kind, _ in self.fields.values()))
        for field, (kind, worth) in self.fields.items():
            code = groups.code(field)
            own: np.ndarray | float = worth
            if kind == "date":
                own = np.maximum(worth - _BITS_OF_DAY * (code % 100 == 0) - _BITS_OF_MONTH * (code % 10_000 == 0), 0)
            elif kind == "name":
                own = np.where(code & 1, worth, worth / 2)
            bits += own * (code != 0)
            if kind in _IDENTIFYING:
                is_nameless &= code == 0
        return np.array([is_nameless, ~is_nameless & (bits < self.needed)])
