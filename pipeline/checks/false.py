"""Different people joined: links between two lists whose look-alikes within one list are just as common.

Matches lie mostly between the lists, while relatives and namesakes lie within them too. So the pairs within a list,
less its duplicates, say how many pairs of each pattern between the lists are different people. A list's duplicates
are taken to differ as often as matches do, and are counted among the pairs that differ on no field.
"""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.checks.keys import Between
from linkcount.pipeline.checks.missed import NEGLIGIBLE
from linkcount.pipeline.comparison.outcomes import ALIKE, UNLIKE

_MARGIN = 2.0  # standard errors, taken off in each pattern
TOLERATED = 0.03  # by which the evidence may pass the model's own false-match rate


@dataclass(frozen=True)
class Joined:
    between: Between
    pairs: float  # at least so many links are false
    differing: list[str]  # the fields on which most of those differ

    @property
    def rate(self) -> float:
        return self.pairs / max(self.between.counts.links, 1)


def find_joined(between: Between) -> Joined:
    table = between.counts.table
    coarse = np.minimum(table.grades, ALIKE)
    shape = (ALIKE + 1,) * len(table.fields)
    pattern = np.ravel_multi_index(coarse.T, shape)

    def by_pattern(list_pair: int, values: np.ndarray) -> np.ndarray:
        rows = (table.list_pair == list_pair) & table.is_counted
        return np.bincount(pattern[rows], values[rows], np.prod(shape))

    differs = np.indices(shape).reshape(len(shape), -1) == UNLIKE
    is_sure = ~differs.any(axis=0)
    linked = by_pattern(between.counts.list_pair, table.linked)
    unlinked = np.maximum(by_pattern(between.counts.list_pair, table.unlinked), 0)
    sure = linked[is_sure].sum()
    floors = []
    for own, others in zip(between.within, reversed(between.records), strict=True):
        within = by_pattern(own.list_pair, table.pairs - table.large).clip(0)
        joined_within = by_pattern(own.list_pair, table.linked)
        duplicates = linked * within[is_sure].sum() / (sure + 1)
        non_matches = np.maximum(within - duplicates, 0)
        scale = between.counts.all_pairs / own.all_pairs
        expected = np.minimum(scale * non_matches, linked + unlinked)

        # Non-matches within the list show how often the linker joins a pattern by mistake.
        mistaken = joined_within - duplicates - _MARGIN * np.sqrt(joined_within + duplicates)
        by_decoys = expected * mistaken / np.maximum(non_matches, 1)

        # It may have learnt that the list has no duplicates. Then too few unlinked pairs between the lists show it,
        # even if the list records families whole, and so holds more relatives by the inverse of its coverage.
        scale *= min(sure / others, 1)
        by_deficit = scale * non_matches - unlinked - _MARGIN * np.sqrt(scale**2 * (within + duplicates) + unlinked)
        floors.append(np.maximum(by_decoys, by_deficit))
    false = np.clip(np.minimum(*floors), 0, linked) * ~is_sure
    shares = differs @ false / max(false.sum(), 1)
    differing = [field.field for field, share in zip(table.fields, shares, strict=True) if share >= shares.max() / 2]
    return Joined(between, float(false.sum()), differing)


def check_joined(found: list[Joined], stated: np.ndarray) -> Check:
    """`stated` is the model's false-match rate, by list pair."""
    faults = []
    for joined in sorted(found, key=lambda joined: -joined.pairs):
        own = stated[joined.between.counts.list_pair]
        if joined.rate > own + TOLERATED and joined.pairs > NEGLIGIBLE * min(joined.between.records):
            faults.append(
                f"At least {joined.rate:.0%} of the links between {quoted(joined.between.names)} join different "
                f"people, where the model expects {own:.1%}: they differ on {quoted(joined.differing)}, and such "
                "pairs are as common within one list."
            )
    return Check.of(
        "false_matches",
        faults,
        "Pairs that look like the links are no commoner within one list than duplicates and the stated rate explain.",
        "Relatives may be passing for one person. Under [roles] in the study, say which fields are a relative's, a "
        "household's or an event's.",
    )
