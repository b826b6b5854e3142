"""The comparison scheme: which levels each field has, and how a pattern is laid out.

A pattern is a row of bytes. Byte 0 is the pair of lists, byte 1 + f is the level of field f, and the rest is padding
up to whole 64-bit words. Level 0 is always "missing".
"""

from functools import cached_property

import numpy as np
from pydantic import BaseModel, Field

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.plan import Plan, make_plan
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
    values: int = 1  # the most that a record has
    rarity_cuts: list[int] = []  # between the bands of one shared word, and then of several; see `word_notes`
    variants: list[tuple[int, int]] = []  # hashes of words that are forms of one name, beyond the English nicknames
    generation_fields: list[int] = []  # those whose Jr or Sr tells this name's bearers apart

    @property
    def notes_nicknames(self) -> bool:
        """Whether a value's notes say which names it may be a form of. Two whole names meet by their other words."""
        return self.comparator == o.NAME and self.kind != "name" and self.has(o.NICKNAME)

    def has(self, outcome: int) -> bool:
        return any(outcome in level.outcomes for level in self.levels)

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

        Each further field makes more patterns distinct, and each word or value meets each of the other record's.
        """
        by_words = sum(max(comparison.words**2 - 16, 0) / 20 for comparison in self.comparisons)
        by_values = sum(comparison.values**2 - 1 for comparison in self.comparisons) / 16
        return min(2 ** (max(len(self.comparisons) - 8, 0) / 4) + by_words + by_values, 32.0)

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

    @property
    def given_and_family(self) -> tuple[int, int] | None:
        """The two fields whose words may stand in each other's place."""
        given = self.first_of("given_name")
        family = self.first_of("family_name")
        if given is None or family is None or self.comparisons[given].comparator != o.NAME:
            return None
        return given, family

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self)
