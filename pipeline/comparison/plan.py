"""The scheme as the kernels take it.

A packed row has a slot for each field, in their order. After those come the slots that only some fields need: their
further values, the notes on a name's words, and the generation (Jr or Sr) that goes with a name.
"""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linkcount.pipeline.comparison import outcomes as o

if TYPE_CHECKING:
    from linkcount.pipeline.comparison.scheme import Comparison, Scheme

_SOME_WORDS = 1.02  # in a part of a name, on average; with fewer, it is seldom cut in the wrong place
STEP, RARITY_CUTS = 3, 4  # columns of `Plan.bounds`
JOINS, RECUTS, WORD_NOTES, GENERATION, OTHER_GENERATION = range(5)  # columns of `Plan.settings`


class Plan(NamedTuple):
    """The first five arrays have a row for each slot."""

    comparator: np.ndarray
    note_bytes: np.ndarray  # how many bytes of notes precede a value in a packed row
    bounds: np.ndarray  # three Jaro-Winkler bounds, the step, and `Comparison.rarity_cuts`
    settings: np.ndarray  # whether words may be joined, or in another field; two slots or 0; Jr against Sr
    level_of: np.ndarray  # [slot, outcome + OUTCOMES * ends, band]
    rank: np.ndarray  # [field, level]: 0 unless alike. Further values give a field their level if it ranks higher
    turns: np.ndarray  # [turn, 3]: a field, and a slot of each record. The later slot's row says how they compare
    swap: np.ndarray  # the given and the family name, or -1
    list_pair: np.ndarray  # [list, list]
    nicknames: np.ndarray  # see `aliases.nickname_pairs`


class Slot(NamedTuple):
    field: int
    holds: str  # "value", "words" or "generation"
    place: int = 0  # among the field's values


def slots_of(scheme: "Scheme") -> list[Slot]:
    slots = [Slot(f, "value") for f in range(len(scheme.comparisons))]
    for f, comparison in enumerate(scheme.comparisons):
        slots += [Slot(f, "value", place) for place in range(1, comparison.values)]
        slots += [Slot(f, "words")] if comparison.rarity_cuts else []
        slots += [Slot(f, "generation")] if comparison.generation_fields else []
    return slots


def _levels(comparison: "Comparison") -> np.ndarray:
    level_of = np.ones((o.OUTCOMES * len(o.ENDS), o.BANDS), np.uint8)
    for index, level in enumerate(comparison.levels):
        outcomes = [outcome + o.OUTCOMES * ends for outcome in level.outcomes for ends in level.ends]
        level_of[np.ix_(outcomes, level.bands)] = index
    if comparison.comparator == o.NAME:
        level_of[o.SAME, o.ONE_PART] = level_of[o.INITIAL, o.ONE_PART]
    elif comparison.comparator == o.DATE:
        level_of[o.SAME, [o.ONE_PART, o.TWO_PARTS]] = level_of[[o.FITS_ONE_PART, o.FITS_TWO_PARTS], 0]
    elif comparison.comparator == o.NUMBER:
        level_of[o.SAME, o.ONE_PART] = level_of[o.FITS_RANGE, 0]
    return level_of


def _further_levels(comparison: "Comparison") -> np.ndarray:
    """Further values can only speak for a pair. They have levels of their own, as no blocking rule sees them."""
    own = _levels(comparison)
    level_of = np.zeros_like(own)
    level_of[o.SAME, : o.FREQUENCY_BANDS] = own[o.FURTHER_SAME, : o.FREQUENCY_BANDS]
    for outcome in o.ALIKE_FURTHER.get(comparison.comparator, []):
        level_of[outcome :: o.OUTCOMES] = own[o.FURTHER_ALIKE]
    return level_of


def _ranks(comparison: "Comparison") -> list[int]:
    special = {o.FURTHER_ALIKE: 1, o.FURTHER_SAME: 3, o.SAME: 4}
    ranks = [special.get(level.outcomes[0], 2 * (level.grade >= o.ALIKE)) for level in comparison.levels]
    return ranks + [0] * (256 - len(ranks))


def _note_bytes(comparison: "Comparison") -> int:
    if comparison.comparator != o.NAME:
        return 1
    return 7 if comparison.notes_nicknames else 3


def _settings(comparison: "Comparison", slot: Slot, slots: list[Slot], recuts: bool) -> list[int]:
    def slot_that(holds: str) -> int:
        wanted = Slot(slot.field, holds, slot.place)
        return slots.index(wanted) if wanted in slots else 0

    # A father and his son count as relatives do: a whole name shares the family's part, and a given name nothing.
    level = _levels(comparison)[o.ONE_WORD_SHARED if comparison.kind == "name" else o.DIFFERENT, 0]
    joins = comparison.has(o.REARRANGED)
    return [joins, joins and recuts, slot_that("words"), slot_that("generation"), level]


def make_plan(scheme: "Scheme") -> Plan:
    from linkcount.pipeline.comparison.aliases import nickname_pairs

    slots = slots_of(scheme)
    rows = [(slot, scheme.comparisons[slot.field]) for slot in slots]
    values = [
        [number for number, slot in enumerate(slots) if slot[:2] == (f, "value")] for f in range(len(scheme.fields))
    ]
    list_pair = np.zeros((len(scheme.lists),) * 2, np.uint8)
    list_pair[scheme.list_pairs] = np.arange(len(scheme.list_pairs[0]))
    recuts = any(scheme.comparisons[f].words > _SOME_WORDS for f in scheme.given_and_family or ())
    no_cuts = [0] * 2 * (o.WORD_BANDS - 1)
    return Plan(
        comparator=np.array([c.comparator if slot.holds == "value" else o.CATEGORY for slot, c in rows]),
        note_bytes=np.array([_note_bytes(c) if slot.holds == "value" else 1 for slot, c in rows]),
        bounds=np.array([[*c.bounds, c.step, *(c.rarity_cuts or no_cuts)] for _, c in rows]),
        settings=np.array([_settings(c, slot, slots, recuts) for slot, c in rows], np.int64),
        level_of=np.array([_further_levels(c) if slot.place else _levels(c) for slot, c in rows]),
        rank=np.array([_ranks(c) for c in scheme.comparisons], np.uint8),
        turns=np.array([(f, *pair) for f, own in enumerate(values) for pair in product(own, own)]),
        swap=np.array(scheme.given_and_family or (-1, -1)),
        list_pair=np.maximum(list_pair, list_pair.T),
        nicknames=nickname_pairs(tuple(pair for c in scheme.comparisons for pair in c.variants)),
    )
