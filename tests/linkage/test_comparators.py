"""The level that the fused kernel gives to two values."""

import random
from functools import partial
from itertools import combinations, permutations

import jellyfish
import numba
import numpy as np
import pytest

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.levels import as_winkler, by_frequency
from linkcount.pipeline.comparison.text_kernel import jaro_winkler
from linkcount.pipeline.simulation.draw import name_table
from tests.linkage import obvious
from tests.linkage.rig import levels_of

ALPHABETS = {
    "few letters": "abc",
    "ascii": "abcdefghijklmnopqrstuvwxyz",
    "cyrillic": "абвгдежзиклмнопрстуя",
    "cjk": "王李张刘陈杨黄赵吴周𠮷",
    "one low byte": "aš乡你佡ѡ",
}
DIGITS = "0123456789"


def spoil(chance, text, alphabet, edits):
    for _ in range(edits):
        at, letter = chance.randrange(len(text)), chance.choice(alphabet)
        head, old, tail = text[:at], text[at], text[at + 1 :]
        choices = [head + letter + tail, head + letter + old + tail, head + tail[:1] + old + tail[1:], head + tail]
        text = chance.choice(choices)[:63] or letter
    return text


def near_pairs(alphabet, count=4000):
    """Most lie near a bound between two levels, where a wrong shortcut would show."""
    chance = random.Random(1)
    lengths = [*range(1, 13), *range(4, 10), 20, 33, 62, 63]
    texts = ["".join(chance.choices(alphabet, k=chance.choice(lengths))) for _ in range(count)]
    return [(text, spoil(chance, text, alphabet, chance.randint(1, 2 + len(text) // 2))) for text in texts]


def outcomes_of(kind, pairs):
    return [level.outcomes[0] for [level] in levels_of([kind], [([a], [b]) for a, b in pairs])]


def assert_obvious(kind, pairs, plainly):
    pairs = [(a, b) for a, b in pairs if a != b]
    found, expected = outcomes_of(kind, pairs), [plainly(a, b) for a, b in pairs]
    assert len(set(expected)) >= 3
    assert [(*pair, got, right) for pair, got, right in zip(pairs, found, expected, strict=True) if got != right] == []


@numba.njit
def similarity(text, first, positions):
    return jaro_winkler(text, 0, first, first, len(text) - first, positions)


@pytest.mark.parametrize("script", ALPHABETS)
def test_jaro_winkler_is_that_of_jellyfish(script):
    positions = np.zeros(256, np.uint64)
    for a, b in near_pairs(ALPHABETS[script], 2000):
        found = similarity(np.array([*map(ord, a + b)], np.uint32), len(a), positions)
        assert found == pytest.approx(jellyfish.jaro_winkler_similarity(a, b), abs=1e-12), (a, b)
    assert not positions.any()


@pytest.mark.parametrize("script", ALPHABETS)
@pytest.mark.parametrize(("kind", "plainly"), [("text", obvious.text), ("family_name", obvious.one_word_name)])
def test_no_bound_drops_a_near_pair(kind, plainly, script):
    assert_obvious(kind, near_pairs(ALPHABETS[script]), plainly)


@pytest.mark.parametrize("alphabet", [DIGITS, DIGITS + ALPHABETS["ascii"]])
def test_codes_against_the_obvious(alphabet):
    pairs = [(a, b) for a, b in near_pairs(alphabet) if not obvious.is_loosely_like(a, b)]
    assert_obvious("code", pairs, obvious.code)


def test_real_given_names_against_the_obvious():
    names = [name.lower() for name in name_table("male")[0][:200]]
    pairs = [(a, b) for a in names for b in names if a < b]
    assert_obvious("given_name", pairs, partial(obvious.one_word_name, nicknames=True))


def test_whole_dates_against_the_obvious():
    chance = random.Random(2)
    years, months, days = [1961, 1962, 1963, 1965, 1971], [1, 2, 3, 11, 12], [1, 2, 3, 11, 12, 28]
    dates = [f"{year}{month:02d}{day:02d}" for year in years for month in months for day in days]
    assert_obvious("date", [chance.sample(dates, 2) for _ in range(5000)], obvious.whole_date)


def test_winklers_levels_are_his_ranges_of_similarity():
    pairs = near_pairs(ALPHABETS["ascii"])
    found = levels_of(["family_name"], [([a], [b]) for a, b in pairs], partial(as_winkler, chance=0.01))
    names = {o.VERY_CLOSE: "(0.94, 1]", o.CLOSE: "(0.88, 0.94]", o.SIMILAR: "(0.66, 0.88]", o.DIFFERENT: "different"}
    assert [level.name for [level] in found] == [names[obvious.text(a, b, (0.94, 0.88, 0.66))] for a, b in pairs]


@pytest.mark.parametrize("script", ["ascii", "cyrillic"])
def test_a_shared_word_is_found_wherever_it_stands(script):
    chance, pairs = random.Random(3), []
    for _ in range(2000):
        words = ["".join(chance.choices(ALPHABETS[script], k=chance.randint(5, 9))) for _ in range(4)]
        some = chance.sample(words, chance.randint(1, 4))
        some[0] = spoil(chance, some[0], ALPHABETS[script], len(words[0]) % 2 * (len(some[0]) > 5))
        pairs.append((" ".join(words), " ".join(some)))
    expected = {1: [o.ONE_WORD_WITHIN], 2: [o.WORDS_WITHIN], 3: [o.WORDS_WITHIN]}
    expected[4] = [o.VERY_CLOSE, o.REARRANGED, o.SAME]
    found = zip(pairs, outcomes_of("name", pairs), strict=True)
    assert [(a, b, outcome) for (a, b), outcome in found if outcome not in expected[len(b.split())]] == []


EXAMPLES = {
    "given_name": [
        ("martha", "martha", o.SAME),
        ("martha", None, o.MISSING),
        (None, None, o.MISSING),
        ("martha", "marhta", o.VERY_CLOSE),
        ("stefan", "stefon", o.CLOSE),
        ("dixon", "dicksonx", o.SIMILAR),
        ("ana", "ina", o.SIMILAR),
        ("m", "martha", o.INITIAL),
        ("m", "m", o.INITIAL),
        ("m", "p", o.DIFFERENT),
        ("william", "bill", o.NICKNAME),
        ("phoebe", "febe", o.SOUNDS_ALIKE),
        ("martha", "milo", o.SAME_LETTER),
        ("martha", "oswin", o.DIFFERENT),
        ("伟", "伟", o.SAME),
        ("伟", "芳", o.DIFFERENT),
        ("ян", "oswin", o.DIFFERENT),
    ],
    "name": [
        ("ilka maria dovrin", "dovrin ilka maria", o.REARRANGED),
        ("ilka maria dovrin", "dovrim ilka maria", o.VERY_CLOSE),
        ("ilka maria dovrin", "ilkamaria dovrin", o.REARRANGED),
        ("ilka maria dovrin", "dovrinilkamaria", o.REARRANGED),
        ("ilka maria de la dovrin", "ilka deladovrin", o.WORDS_WITHIN),
        ("ilka maria dovrin", "ilka dovrin", o.WORDS_WITHIN),
        ("ilka maria dovrin", "ilka m dovrin", o.WORDS_WITHIN),
        ("ilka maria dovrin", "dovrim ilka", o.WORDS_WITHIN),
        ("ilka maria dovrin", "dovrin", o.ONE_WORD_WITHIN),
        ("ilka dovrin sarrow", "pem dovrin sarrow", o.OTHER_FIRST_WORD),
        ("ilka pem dovrin", "ilka tavi dovrin", o.OTHER_LATER_WORD),
        ("pem ilka dovrin", "ilka dovrin sarrow", o.WORDS_OVERLAP),
        ("ilka dovrin", "pem dovrin", o.ONE_WORD_SHARED),
        ("ilka dovrin", "pem sarrow", o.DIFFERENT),
    ],
    "code": [
        ("40417", "40417", o.SAME),
        ("40417", "40471", o.ONE_EDIT),
        ("40417", "4047", o.ONE_EDIT),
        ("40417", "90417", o.ONE_EDIT),
        ("5550123987", "5550193981", o.LIKE_CODE),
        ("40417", "40482", o.SAME_START),
        ("40417", "77120", o.DIFFERENT),
        ("4", "7", o.DIFFERENT),
    ],
    "date": [
        ("19710903", "19710903", o.SAME),
        ("19710903", "19710309", o.DAY_MONTH_SWAPPED),
        ("19710903", "19710831", o.DAYS_APART),
        ("19711231", "19720102", o.DAYS_APART),
        ("19710903", "19710923", o.OTHER_DAY),
        ("19710903", "19710403", o.OTHER_MONTH),
        ("19710903", "19810903", o.NEAR_YEAR),
        ("19710903", "19170903", o.OTHER_YEAR),
        ("19710903", "19710101", o.FIRST_OF_YEAR),
        ("19710903", "19710900", o.FITS_TWO_PARTS),
        ("19710903", "00000903", o.FITS_TWO_PARTS),
        ("19710900", "19710900", o.FITS_TWO_PARTS),
        ("19710903", "19710000", o.FITS_ONE_PART),
        ("19710000", "19710000", o.FITS_ONE_PART),
        ("19710000", "00000903", o.MISSING),
        ("19710903", "19710815", o.WEEKS_APART),
        ("19710903", "19711000", o.WEEKS_APART),
        ("19710903", "19710215", o.SAME_YEAR),
        ("19710903", "19730215", o.YEARS_APART),
        ("19710903", "19740215", o.DIFFERENT),
    ],
    "number": [
        ("0", "0", o.SAME),
        ("0", None, o.MISSING),
        ("0", "-1", o.WITHIN_1),
        ("1.2", "2.2", o.WITHIN_1),
        ("30", "32", o.WITHIN_2),
        ("30", "35", o.WITHIN_5),
        ("30", "40", o.WITHIN_10),
        ("30", "41", o.DIFFERENT),
    ],
    "location": [
        ("-1.3 36.7", "-1.3 36.7", o.SAME),
        ("-1.3 36.7", "-1.3002 36.7", o.NEAREST),  # 22 m
        ("-0.0002 -0.0002", "0.0002 0.0002", o.NEAREST + 1),  # 63 m
        ("60 10", "60 10.016", o.NEAREST + 3),  # 890 m
        ("0 10", "0 10.016", o.NEAREST + 4),  # 1.8 km
        ("-17 179.99", "-17 -179.99", o.NEAREST + 4),  # 2.1 km
        ("40 -74", "40.8 -74", o.NEAREST + 7),  # 89 km
        ("40 -74", "41 -74", o.DIFFERENT),
        ("0 0", None, o.MISSING),
    ],
    "category": [("f", "f", o.SAME), ("female", "females", o.DIFFERENT), ("f", None, o.MISSING)],
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_known_examples_in_either_order(kind):
    examples = [*EXAMPLES[kind], *((b, a, outcome) for a, b, outcome in EXAMPLES[kind])]
    found = outcomes_of(kind, [(a, b) for a, b, _ in examples])
    assert [(a, b, outcome) for (a, b, _), outcome in zip(examples, found, strict=True)] == examples


def test_swapped_names_are_compared_crosswise():
    ilka = ("ilka", "dovrin")
    others = [("dovrin", "ilka"), ("dovrin", "ilkka"), ("dovrin", None), ("dovrin", "sarrow")]
    pairs = [*((ilka, other) for other in others), *((other, ilka) for other in others)]
    found = [[level.outcomes[0] for level in pair] for pair in levels_of(["given_name", "family_name"], pairs)]
    assert found == [[rest, o.SWAPPED] for rest in (o.VERY_CLOSE, o.VERY_CLOSE, o.MISSING, o.DIFFERENT)] * 2
    [in_order] = levels_of(["given_name", "family_name"], [(("ilka", "dovrin"), ("ilkka", "ilka"))])
    assert [level.outcomes[0] for level in in_order] == [o.VERY_CLOSE, o.DIFFERENT]


@pytest.mark.parametrize("kind", ["given_name", "name", "text", "code"])
def test_the_order_of_two_values_does_not_matter(kind):
    pairs = [(" ".join(a.split()) or None, " ".join(b.split()) or None) for a, b in near_pairs("abcdeя  ")]
    assert outcomes_of(kind, pairs) == outcomes_of(kind, [(b, a) for a, b in pairs])


def test_long_values_are_compared_by_their_start_and_spill_into_no_other_field():
    long = "𠮷" * 500
    [found] = levels_of(["name", "code"], [((long + "a", "40417"), (long + "b", "40471"))])
    assert [level.outcomes[0] for level in found] == [o.SAME, o.ONE_EDIT]


def test_each_of_thirty_fields_gets_its_own_level():
    chance, kinds = random.Random(4), list(EXAMPLES) * 5
    rows = [[chance.choice(EXAMPLES[kind]) for kind in kinds] for _ in range(300)]
    found = levels_of(kinds, [([a for a, _, _ in row], [b for _, b, _ in row]) for row in rows])
    assert [[level.outcomes[0] for level in pair] for pair in found] == [[one[2] for one in row] for row in rows]


def test_a_level_says_exactly_which_end_words_agree():
    def describe(name, kind):
        return by_frequency(name, kind, np.ones(1), np.full(1, 0.01), words=3)

    words = ["ilka", "ilkka", "maria", "dovrin", "sarrow"]
    names = [" ".join(name) for size in (1, 2, 3) for name in permutations(words, size)]
    pairs = [((a,), (b,)) for a, b in combinations(names, 2)]
    split = 0
    for ((a,), (b,)), [level] in zip(pairs, levels_of(["name"], pairs, describe), strict=True):
        agreeing = {part for part, at in (("first_word", 0), ("last_word", -1)) if a.split()[at] == b.split()[at]}
        if level.outcomes[0] in o.BY_ENDS:
            split += bool(agreeing)
            assert set(level.keeps) - {"initial"} == agreeing, (a, b)
    assert split > 200
