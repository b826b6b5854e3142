"""The ways in which two values can resemble each other, for each kind of field."""

from dataclasses import dataclass

# The comparators that the kernel knows.
NAME, TEXT, CODE, DATE, NUMBER, CATEGORY, LOCATION = range(7)

# The kernel's outcomes. The first three are common to all comparators; the others reuse their numbers.
MISSING, DIFFERENT, SAME = range(3)
VERY_CLOSE, CLOSE, SIMILAR, INITIAL, NICKNAME, SOUNDS_ALIKE, SWAPPED = range(3, 10)
WORDS_WITHIN, ONE_WORD_WITHIN, WORDS_OVERLAP = range(10, 13)
OTHER_FIRST_WORD, OTHER_LATER_WORD, ONE_WORD_SHARED, SAME_LETTER, REARRANGED = range(13, 18)
PARTLY_SHARED = (WORDS_OVERLAP, OTHER_FIRST_WORD, OTHER_LATER_WORD, ONE_WORD_SHARED)
ONE_EDIT, LIKE_CODE, SAME_START = range(3, 6)
WITHIN_1, WITHIN_2, WITHIN_5, WITHIN_10, FITS_RANGE, NEAR_RANGE = range(3, 9)
NEAREST = 3  # the first of the distances between locations
DAY_MONTH_SWAPPED, DAYS_APART, OTHER_DAY, OTHER_MONTH, NEAR_YEAR, OTHER_YEAR = range(3, 9)
FIRST_OF_YEAR, FITS_TWO_PARTS, FITS_ONE_PART, WEEKS_APART, SAME_YEAR, YEARS_APART = range(9, 15)
FURTHER_SAME, FURTHER_ALIKE = range(18, 20)  # in a field of any kind, where a record has several values
OUTCOMES = 20

# The outcomes that make two further values alike. An initial or a loose likeness is too common among so many.
ALIKE_FURTHER = {
    NAME: [VERY_CLOSE, CLOSE, NICKNAME, WORDS_WITHIN, ONE_WORD_WITHIN, REARRANGED],
    TEXT: [VERY_CLOSE, CLOSE],
    CODE: [ONE_EDIT],
}
MOST_VALUES = 4  # of one field of a record
METRES = (30.0, 100.0, 300.0, 1_000.0, 3_000.0, 10_000.0, 30_000.0, 100_000.0)

# Names of several words also have the same first word (1), last word (2), both or neither. Rules can block on those.
ENDS = {0: "", 1: ", same first word", 2: ", same last word", 3: ", same ends"}
BY_ENDS = {VERY_CLOSE: [0, 1, 2, 3], WORDS_WITHIN: [0, 1, 2, 3], ONE_WORD_WITHIN: [0, 1, 2]}
# The outcomes that take the band of one shared word (0) or of several (1).
BY_WORDS = {ONE_WORD_WITHIN: 0, ONE_WORD_SHARED: 0} | dict.fromkeys([WORDS_WITHIN, *PARTLY_SHARED[:3]], 1)

# Values fall in frequency bands, rarest first. Those that say only part of the truth have bands of their own.
FREQUENCY_BANDS = 10
ONE_PART = 10  # an initial, a bare year or a range
TWO_PARTS = 11  # a date with one part unknown
WORD_BANDS = 4  # where names share some of their words, those words have a band in place of the values
BANDS = 12
FIRST_SYLLABLE = 0x2E80  # from this code point on, one character is a whole name and not an initial

# How much an outcome says, coarsely. Dependence between fields is judged on these grades.
BLANK, UNLIKE, ALIKE, EQUAL = range(4)
GRADES = 4
STEPS = 5  # see `Comparison.steps`


@dataclass(frozen=True)
class Outcome:
    code: int
    name: str
    grade: int
    m: float  # first guess of its share among matches
    u: float  # first guess of its share among random pairs
    keeps: tuple[str, ...] = ()  # the parts of a value that then agree for certain
    often_keeps: tuple[str, ...] = ()  # and those that agree about half the time
    is_banded: bool = True  # whether it says more of rare names and numbers than of common ones


_SPELLING = ("initial", "phonetic")
_JARO_WINKLER = [
    Outcome(VERY_CLOSE, "very close", ALIKE, 0.04, 1e-4, often_keeps=_SPELLING),
    Outcome(CLOSE, "close", ALIKE, 0.025, 5e-4, often_keeps=_SPELLING),
    Outcome(SIMILAR, "similar", ALIKE, 0.012, 3e-3, often_keeps=("initial",)),
]
_WORDS = ("first_word", "last_word", "longest_word", "initial")
_NAME = [
    *_JARO_WINKLER,
    Outcome(INITIAL, "same initial", ALIKE, 0.01, 1e-3, keeps=("initial",), is_banded=False),
    Outcome(SAME_LETTER, "same first letter", UNLIKE, 0.005, 0.05, keeps=("initial",), is_banded=False),
    Outcome(SOUNDS_ALIKE, "sounds alike", ALIKE, 0.004, 5e-4, ("phonetic",), ("initial",)),
    Outcome(WORDS_WITHIN, "words dropped, several left", ALIKE, 0.01, 5e-5, often_keeps=_WORDS),
    Outcome(ONE_WORD_WITHIN, "words dropped, one left", ALIKE, 0.02, 5e-4, often_keeps=_WORDS),
    Outcome(WORDS_OVERLAP, "words dropped from both", UNLIKE, 0.002, 5e-5, often_keeps=_WORDS),
    Outcome(OTHER_FIRST_WORD, "several words shared, not the first", UNLIKE, 0.001, 1e-4, often_keeps=("last_word",)),
    Outcome(OTHER_LATER_WORD, "several words shared", UNLIKE, 0.001, 1e-4, often_keeps=_WORDS),
    Outcome(ONE_WORD_SHARED, "one word shared", UNLIKE, 0.003, 2e-3, often_keeps=_WORDS),
    Outcome(REARRANGED, "words reordered, joined or parted", ALIKE, 0.002, 1e-5, ("letters",), ("longest_word",)),
]
_NICKNAME = Outcome(NICKNAME, "nickname", ALIKE, 0.012, 3e-4, often_keeps=("initial",))
_GIVEN_NAME = [*_NAME, _NICKNAME]
_FAMILY_NAME = [*_NAME, Outcome(SWAPPED, "swapped with given name", ALIKE, 0.005, 5e-5)]
_CODE = [
    Outcome(ONE_EDIT, "one edit apart", ALIKE, 0.04, 3e-3),
    Outcome(LIKE_CODE, "similar", ALIKE, 0.01, 1e-3),
    Outcome(SAME_START, "same first half", UNLIKE, 0.005, 5e-3),
]
_DATE = [
    Outcome(DAY_MONTH_SWAPPED, "day and month swapped", ALIKE, 0.004, 2e-5, ("year",)),
    Outcome(DAYS_APART, "within 3 days", ALIKE, 0.012, 3e-4, ("year",), ("month",)),
    Outcome(OTHER_DAY, "other day", ALIKE, 0.015, 1e-3, ("year", "month")),
    Outcome(OTHER_MONTH, "other month", ALIKE, 0.012, 5e-4, ("year", "day")),
    Outcome(NEAR_YEAR, "year off by 1, 2 or 10", ALIKE, 0.012, 2e-4, ("month", "day")),
    Outcome(OTHER_YEAR, "other year", ALIKE, 0.006, 2e-3, ("month", "day")),
    Outcome(FIRST_OF_YEAR, "same year, 1 January", ALIKE, 0.006, 2e-4, ("year",)),
    Outcome(FITS_TWO_PARTS, "partial, two parts agree", ALIKE, 0.01, 1e-4, ("year", "month")),
    Outcome(FITS_ONE_PART, "partial, one part agrees", ALIKE, 0.006, 3e-4, ("year",)),
    Outcome(WEEKS_APART, "within a month", UNLIKE, 0.003, 2e-3, often_keeps=("year",)),
    Outcome(SAME_YEAR, "same year", UNLIKE, 0.004, 0.015, ("year",)),
    Outcome(YEARS_APART, "within 2 years", UNLIKE, 0.003, 0.06),
]
_NUMBER = [
    Outcome(WITHIN_1, "within 1 step", ALIKE, 0.1, 0.03),
    Outcome(WITHIN_2, "within 2 steps", ALIKE, 0.03, 0.03),
    Outcome(WITHIN_5, "within 5 steps", UNLIKE, 0.02, 0.09),
    Outcome(WITHIN_10, "within 10 steps", UNLIKE, 0.01, 0.13),
]
_RANGES = (
    Outcome(FITS_RANGE, "fits the range", ALIKE, 0.005, 0.02, is_banded=False),
    Outcome(NEAR_RANGE, "within 2 steps of the range", UNLIKE, 0.001, 0.005, is_banded=False),
)
_CELLS = ("1km", "10km", "100km")
_LOCATION = [
    Outcome(NEAREST, "within 30 m", ALIKE, 0.25, 1e-5, often_keeps=_CELLS),
    Outcome(NEAREST + 1, "within 100 m", ALIKE, 0.15, 3e-5, often_keeps=_CELLS),
    Outcome(NEAREST + 2, "within 300 m", ALIKE, 0.1, 1e-4, often_keeps=_CELLS),
    Outcome(NEAREST + 3, "within 1 km", ALIKE, 0.1, 5e-4, often_keeps=_CELLS),
    Outcome(NEAREST + 4, "within 3 km", ALIKE, 0.05, 3e-3, often_keeps=_CELLS[1:]),
    Outcome(NEAREST + 5, "within 10 km", UNLIKE, 0.03, 0.015, often_keeps=_CELLS[2:]),
    Outcome(NEAREST + 6, "within 30 km", UNLIKE, 0.02, 0.06, often_keeps=_CELLS[2:]),
    Outcome(NEAREST + 7, "within 100 km", UNLIKE, 0.02, 0.2),
]
_FURTHER = (
    Outcome(FURTHER_SAME, "a further value the same", ALIKE, 0.002, 1e-5),
    Outcome(FURTHER_ALIKE, "a further value alike", ALIKE, 0.001, 1e-4, is_banded=False),
)


@dataclass(frozen=True)
class Comparator:
    code: int
    near: list[Outcome]  # the outcomes between the same and different
    same_u: float  # first guess of how often strangers have the same value
    different_m: float  # first guess of how often one person's values are wholly different
    parts: tuple[str, ...] = ()  # what a blocking rule can take from a value
    optional: tuple[Outcome, ...] = _FURTHER  # outcomes that have a level only where the values call for them


_TEXT_PARTS = ("initial", "phonetic", "first_word", "last_word")
_NAME_PARTS = (*_TEXT_PARTS, "longest_word", "letters")
COMPARATORS = {
    "given_name": Comparator(NAME, _GIVEN_NAME, 0.005, 0.01, _NAME_PARTS),
    "family_name": Comparator(NAME, _FAMILY_NAME, 0.002, 0.02, _NAME_PARTS, (_NICKNAME, *_FURTHER)),
    "name": Comparator(NAME, _NAME, 1e-4, 0.005, _NAME_PARTS, (_NICKNAME, *_FURTHER)),
    "text": Comparator(TEXT, _JARO_WINKLER[:2], 0.01, 0.06, _TEXT_PARTS),
    "identifier": Comparator(CODE, _CODE, 1e-6, 0.03),
    "code": Comparator(CODE, _CODE, 0.005, 0.06, ("initial",)),
    "date": Comparator(DATE, _DATE, 1e-4, 0.004, ("year", "month", "day"), ()),
    "number": Comparator(NUMBER, _NUMBER, 0.02, 0.015, (), _RANGES),
    "category": Comparator(CATEGORY, [], 0.3, 0.03, (), _FURTHER[:1]),
    "location": Comparator(LOCATION, _LOCATION, 1e-4, 0.03, _CELLS, ()),
}

# A pair gets the first Jaro-Winkler level whose bound its similarity exceeds.
NAME_BOUNDS = (0.94, 0.88, 0.80)
TEXT_BOUNDS = (0.94, 0.88, 0.88)
WINKLER_BOUNDS = (0.94, 0.88, 0.66)
