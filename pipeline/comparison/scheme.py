"""The comparison scheme: which levels each field has, and how a pattern is laid out.

A pattern is a row of bytes. Byte 0 is the pair of lists, byte 1 + f is the level of field f, and the rest is padding
up to whole 64-bit words. Level 0 is always "missing".
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Kind, Role, usual_role


class Level(BaseModel):
    name: str
    outcomes: list[int]
    bands: list[int]  # the frequency bands of the commoner value that it takes in
    ends: list[int] = list(o.ENDS)
    grade: int
    m: float  # first guesses
    u: float
    keeps: list[str] = []
    often_keeps: list[str] = []


class Comparison(BaseModel):
    field: str
    kind: Kind
    role: Role = Field(default_factory=lambda given: usual_role(given["kind"]))
    comparator: int
    levels: list[Level]
    bounds: tuple[float, float, float] = o.NAME_BOUNDS
    step: float = 1.0  # the unit in which numbers are near
    words: float = 1.0  # in a name, on average

    @cached_property
    def grades(self) -> np.ndarray:
        return np.array([level.grade for level in self.levels])

    @cached_property
    def steps(self) -> np.ndarray:
        """The grades, with a step between unlike and alike for values that are fairly near."""
        is_near = np.array([level.grade == o.UNLIKE and level.outcomes != [o.DIFFERENT] for level in self.levels])
        if self.comparator == o.NAME:  # the word that two whole names share is often the given name, and tells the sex
            is_near[1:] = self.shares_some_words & (self.kind == "name")
        return self.grades + ((self.grades > o.UNLIKE) | is_near)

    @cached_property
    def has_nothing_in_common(self) -> np.ndarray:
        """For each level of a name but "missing"."""
        return np.array([level.outcomes[0] in (o.DIFFERENT, o.SAME_LETTER) for level in self.levels[1:]])

    @cached_property
    def shares_some_words(self) -> np.ndarray:
        """Likewise."""
        return np.array([level.outcomes[0] in o.PARTLY_SHARED for level in self.levels[1:]])

    @property
    def chance(self) -> float:
        """How often strangers have the same value."""
        return sum(level.u for level in self.levels if level.grade == o.EQUAL)

    def guess_m(self, error_scale: float = 1.0) -> np.ndarray:
        """A first guess at the matches' share of each level but "missing"."""
        guess = np.array([level.m * (1 if level.grade == o.EQUAL else error_scale) for level in self.levels[1:]])
        return guess / guess.sum()

    def guess_u(self) -> np.ndarray:
        guess = np.array([level.u for level in self.levels[1:]])
        return guess / guess.sum()


class Plan(NamedTuple):
    """The scheme as the kernels take it; each array has a row for each field."""

    comparator: np.ndarray
    note_bytes: np.ndarray  # how many bytes of notes precede a value in a packed row
    bounds: np.ndarray  # three Jaro-Winkler bounds, then the step
    level_of: np.ndarray  # [field, outcome + OUTCOMES * ends, band]
    is_alike: np.ndarray  # [field, level]
    swap: np.ndarray  # the given and the family name, or -1
    list_pair: np.ndarray  # [list, list]
    nicknames: np.ndarray  # see `aliases.nickname_pairs`


class Scheme(BaseModel):
    lists: list[str]
    records: list[int]
    duplicates: list[bool]
    comparisons: list[Comparison]

    @classmethod
    def read(cls, folder: Folder) -> "Scheme":
        return cls.model_validate(folder.read_json("scheme.json"))

    @property
    def fields(self) -> list[str]:
        return [comparison.field for comparison in self.comparisons]

    @property
    def width(self) -> int:
        return (len(self.comparisons) + 8) // 8 * 8

    @property
    def pair_cost(self) -> float:
        """Roughly how much dearer a pair is than with eight short fields.

        Each further field makes more patterns distinct, and each word of a name meets each word of the other.
        """
        by_words = sum(max(comparison.words**2 - 16, 0) / 20 for comparison in self.comparisons)
        return min(2 ** (max(len(self.comparisons) - 8, 0) / 4) + by_words, 32.0)

    @property
    def list_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = np.triu_indices(len(self.lists))
        return first, second

    def pairs(self, records: list[int] | None = None) -> np.ndarray:
        """The number of record pairs in each pair of lists."""
        sizes = np.array(records or self.records, dtype=float)
        first, second = self.list_pairs
        return np.where(first == second, sizes[first] * (sizes[first] - 1) / 2, sizes[first] * sizes[second])

    @property
    def can_match(self) -> np.ndarray:
        first, second = self.list_pairs
        return (first != second) | np.array(self.duplicates)[first]

    def first_of(self, *kinds: str) -> int | None:
        return next((f for f, comparison in enumerate(self.comparisons) if comparison.kind in kinds), None)

    @cached_property
    def plan(self) -> Plan:
        from linkcount.pipeline.comparison.aliases import nickname_pairs

        level_of = np.ones((len(self.comparisons), o.OUTCOMES * len(o.ENDS), o.BANDS), np.uint8)
        is_alike = np.zeros((len(self.comparisons), 256), bool)
        for f, comparison in enumerate(self.comparisons):
            is_alike[f, : len(comparison.levels)] = comparison.grades >= o.ALIKE
            for index, level in enumerate(comparison.levels):
                outcomes = [outcome + o.OUTCOMES * ends for outcome in level.outcomes for ends in level.ends]
                level_of[f][np.ix_(outcomes, level.bands)] = index
            if comparison.comparator == o.NAME:
                level_of[f, o.SAME, o.ONE_PART] = level_of[f, o.INITIAL, o.ONE_PART]
            elif comparison.comparator == o.DATE:
                level_of[f, o.SAME, [o.ONE_PART, o.TWO_PARTS]] = level_of[f, [o.FITS_ONE_PART, o.FITS_TWO_PARTS], 0]
        list_pair = np.zeros((len(self.lists),) * 2, np.uint8)
        list_pair[self.list_pairs] = np.arange(len(self.list_pairs[0]))
        given = self.first_of("given_name")
        family = self.first_of("family_name")
        names = [c.comparator == o.NAME for c in self.comparisons]
        swap = (-1, -1) if given is None or family is None or not names[given] else (given, family)
        return Plan(
            comparator=np.array([c.comparator for c in self.comparisons]),
            note_bytes=np.array(
                [(7 if c.kind == "given_name" else 3) if c.comparator == o.NAME else 1 for c in self.comparisons]
            ),
            bounds=np.array([[*c.bounds, c.step] for c in self.comparisons]),
            level_of=level_of,
            is_alike=is_alike,
            swap=np.array(swap),
            list_pair=np.maximum(list_pair, list_pair.T),
            nicknames=nickname_pairs(),
        )
