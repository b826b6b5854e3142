"""What is learnt from the values: the levels of several values, ranges and words, and variants and unknowns."""

import random

import numpy as np
import pyarrow as pa
import pytest

from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Placeholders, pack_rows, without_placeholders
from linkcount.pipeline.comparison.frequencies import learn_levels, with_generations
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.comparison.unknown_names import with_unknown_names
from linkcount.pipeline.comparison.values import hash_texts
from linkcount.pipeline.comparison.variants import find_variants
from linkcount.pipeline.model.initial import first_model

PARTS = ["given_name", "family_name"]


def columns_of(kinds, rows):
    table = pa.table({f"field:{f}": pa.array([row[f] for row in rows], pa.string()) for f in range(len(kinds))})
    return [Column.of(table, str(f), kind) for f, kind in enumerate(kinds)]


def learnt_levels(kinds, pairs, others=()):
    """[pair][field]. The other rows count towards the frequencies. The order within a pair must not matter."""
    both_ways = [*pairs, *(pair[::-1] for pair in pairs)]
    rows = [*(row for pair in both_ways for row in pair), *others]
    columns = columns_of(kinds, rows)
    nothing = Placeholders(*np.zeros((2, 0), np.uint64))
    learnt = [learn_levels(str(f), column.kind, column, nothing, True, False) for f, column in enumerate(columns)]
    comparisons = with_generations([comparison for comparison, _ in learnt], columns)
    scheme = Scheme(lists=["a"], records=[len(rows)], duplicates=[True], comparisons=comparisons)
    packed = pack_rows(columns, np.zeros(len(rows), int), scheme, [known for _, known in learnt])
    keys = (1 + np.arange(len(rows)) // 2) * (np.arange(len(rows)) < 2 * len(both_ways))
    found = scan_blocks(packed, [keys.astype(np.uint64)], scheme, first_model(scheme), -np.inf)
    patterns = found.kept_patterns[np.argsort(found.kept[:, 0])].tolist()
    assert patterns[: len(pairs)] == patterns[len(pairs) :]
    return [[c.levels[pattern[1 + f]] for f, c in enumerate(comparisons)] for pattern in patterns[: len(pairs)]]


EXAMPLES = {
    "code": [
        ("40417|77120", "40417", o.SAME),
        ("40417|77120", "77120", o.FURTHER_SAME),
        ("40417|77120", "40418|55555|77120", o.FURTHER_SAME),
        ("40417|77120", "77121", o.FURTHER_ALIKE),
        ("40417|77120", "40418|77121", o.ONE_EDIT),
        ("40417|77120", "93853|26964", o.DIFFERENT),
        ("40417|77120", None, o.MISSING),
    ],
    "category": [("red|blue", "blue", o.FURTHER_SAME), ("red|blue", "green|blues", o.DIFFERENT)],
    "text": [("mill lane|quarry road", "quary road", o.FURTHER_ALIKE), ("mill lane", "mill lane|x", o.SAME)],
    "given_name": [
        ("tavi|abusalem", "|abusalem", o.FURTHER_SAME),
        ("tavi", "|abusalem", o.MISSING),
        ("tavi|orlen", "o", o.DIFFERENT),
        ("william henry", "bill", o.ONE_WORD_WITHIN),
        ("mary ann", "maryann", o.REARRANGED),
    ],
    "name": [
        ("william dovrin", "bill dovrin", o.NICKNAME),
        ("william henry dovrin", "dovrin bill", o.WORDS_WITHIN),
        ("ilka dovrin|ilka sarrow", "ilka m sarrow", o.FURTHER_ALIKE),
        ("tavi dovrin jr", "tavi dovrin", o.SAME),
        ("tavi dovrin jr", "tavi dovrin sr", o.ONE_WORD_SHARED),
    ],
    "number": [
        ("20..30", "25", o.FITS_RANGE),
        ("20..30", "30", o.FITS_RANGE),
        ("20..30", "20..30", o.FITS_RANGE),
        ("20..30", "28..45", o.FITS_RANGE),
        ("20..30", "32", o.NEAR_RANGE),
        ("20..30", "33..40", o.DIFFERENT),
        ("25", "25", o.SAME),
        ("25", "26", o.WITHIN_1),
    ],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_known_examples(kind):
    found = learnt_levels([kind], [((a,), (b,)) for a, b, _ in EXAMPLES[kind]])
    outcomes = [(a, b, level.outcomes[0]) for (a, b, _), [level] in zip(EXAMPLES[kind], found, strict=True)]
    assert outcomes == EXAMPLES[kind]


def test_a_generation_in_either_field_parts_the_given_names():
    son = ("tavi", "dovrin jr")
    others = [("tavi sr", "dovrin"), ("tavi", "dovrin iii"), ("tavi jr", "dovrin"), ("tavi", "dovrin")]
    found = [[level.outcomes[0] for level in pair] for pair in learnt_levels(PARTS, [(son, one) for one in others])]
    assert found == [[o.DIFFERENT, o.SAME]] * 2 + [[o.SAME, o.SAME]] * 2


def test_a_name_that_is_cut_in_the_wrong_place_still_agrees():
    right = ("ilka", "dovrin sarrow")
    wrong = [("ilka dovrin", "sarrow"), ("dovrin sarrow", "ilka"), ("sarrow ilka", "dovrin"), ("ilka dovrin", None)]
    found = learnt_levels(PARTS, [(right, other) for other in [*wrong, ("pem dovrin", "sarrow")]])
    assert [min(level.grade for level in pair) >= o.ALIKE for pair in found] == [True] * 4 + [False]


def test_a_shared_word_counts_by_its_own_rarity():
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfgklmnp", k=7)) for _ in range(500)]
    crowd = [(" ".join(chance.choices(words, [1 / rank for rank in range(1, 501)], k=3)),) for _ in range(3000)]
    pairs = [((f"{shared} ressa tuvi",), (f"{shared} owyx zahu",)) for shared in (words[0], words[-1])]
    [common], [rare] = learnt_levels(["name"], pairs, crowd)
    assert common.outcomes == rare.outcomes == [o.ONE_WORD_SHARED]
    assert rare.m / rare.u > 20 * common.m / common.u


@pytest.mark.parametrize(
    ("kind", "part", "together", "apart"),
    [
        ("name", "letters", ["ilka de dovrin", "dedovrin ilka"], "ilka dovrin"),
        ("name", "longest_word", ["ilka de dovrin", "dovrin i"], "ilka de sarrow"),
        ("location", "1km", ["-1.3041 36.7012", "-1.3089 36.7098"], "-1.3141 36.7012"),
    ],
)
def test_blocking_keys(kind, part, together, apart):
    [column] = columns_of([kind], [(value,) for value in [*together, apart, None]])
    one, other, third, missing = column.key(part).tolist()
    assert one == other != third != missing == 0


def invented(chance, count):
    return ["".join(chance.choices("bcdfgklmnprst", k=7)) for _ in range(count)]


def test_variants_come_from_the_library_and_from_sure_matches_but_not_from_twins():
    chance = random.Random(2)
    given = ["francisco", "paco", "orlen", *invented(chance, 30)]
    rows = []
    for family in invented(chance, 2000):
        name = chance.choice(given)
        other = "tuvi" if name == "orlen" and chance.random() < 0.3 else name
        twin = chance.choice(given) if chance.random() < 0.2 else other
        code = str(chance.randrange(10**6))
        rows += [(name, family, code), (twin, family, code)]
    found = find_variants(columns_of([*PARTS, "code"], rows), 0)
    expected = hash_texts(pa.array(["francisco", "paco", "orlen", "tuvi"])).reshape(2, 2).tolist()
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))


@pytest.mark.parametrize("kinds", [["name"], PARTS])
def test_a_phrase_for_an_unknown_person_is_found_in_any_language(kinds):
    chance = random.Random(3)
    given, family = invented(chance, 10), invented(chance, 20)
    rows = [(chance.choice(given), chance.choice(family), str(chance.randrange(500))) for _ in range(3000)]
    rows += [("kimligi", "belirsiz", str(chance.randrange(500))) for _ in range(12)]
    rows += [("tavi", "dovrin", "77")] * 12  # one person
    if kinds == ["name"]:
        rows = [(f"{first} {last}", code) for first, last, code in rows]
    columns = columns_of([*kinds, "code"], rows)
    found = with_unknown_names(columns, [Placeholders(*np.zeros((2, 0), np.uint64))] * len(columns))
    for column in without_placeholders(columns, found)[:-1]:
        assert np.flatnonzero(column.key("") == 0).tolist() == list(range(3000, 3012))
