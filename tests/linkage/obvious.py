"""The comparators written slowly and plainly, on jellyfish, with no bound that could skip a pair."""

from collections import Counter
from datetime import date
from functools import cache

from jellyfish import damerau_levenshtein_distance, jaro_winkler_similarity, metaphone
from nicknames import NickNamer

from linkcount.pipeline.comparison import outcomes as o


def one_edit(a, b):
    return damerau_levenshtein_distance(a, b) == 1 and max(len(a), len(b)) > 1


def text(a, b, bounds=o.TEXT_BOUNDS):
    similarity = jaro_winkler_similarity(a, b)
    near = (
        outcome for outcome, bound in zip((o.VERY_CLOSE, o.CLOSE, o.SIMILAR), bounds, strict=True) if similarity > bound
    )
    return next(near, o.DIFFERENT)


def is_loosely_like(a, b):
    """Codes that are similar but have over three characters unshared, which the kernel may or may not call similar."""
    return jaro_winkler_similarity(a, b) > 0.85 and (Counter(a) & Counter(b)).total() < max(len(a), len(b)) - 3


def code(a, b):
    longer = max(len(a), len(b))
    if one_edit(a, b):
        return o.ONE_EDIT
    if longer >= 7 and jaro_winkler_similarity(a, b) > 0.85:
        return o.LIKE_CODE
    half = max(2, (longer + 1) // 2)
    return o.SAME_START if a[:half] == b[:half] else o.DIFFERENT


@cache
def _forms_of_one_name():
    families = ({name, *short} for name, short in NickNamer().nickname_lookup.items())
    return {(a, b) for family in families for a in family for b in family}


def one_word_name(a, b, nicknames=False):
    if any(len(name) == 1 and ord(name) < o.FIRST_SYLLABLE for name in (a, b)):
        return o.INITIAL if a[0] == b[0] else o.DIFFERENT
    spelling = text(a, b, o.NAME_BOUNDS)
    in_order = [
        (o.VERY_CLOSE, spelling == o.VERY_CLOSE),
        (o.NICKNAME, nicknames and (a, b) in _forms_of_one_name()),
        (o.CLOSE, spelling == o.CLOSE),
        (o.SOUNDS_ALIKE, (a + b).isascii() and metaphone(a) == metaphone(b) != ""),
        (o.SIMILAR, spelling == o.SIMILAR or one_edit(a, b)),
        (o.SAME_LETTER, a[0] == b[0]),
    ]
    return next((outcome for outcome, holds in in_order if holds), o.DIFFERENT)


def whole_date(a, b):
    """For dates outside leap years."""
    a, b = date.fromisoformat(a), date.fromisoformat(b)
    years, days = abs(a.year - b.year), abs((a - b).days)
    same_day = (a.month, a.day) == (b.month, b.day)
    in_order = [
        (o.NEAR_YEAR, same_day and years in (1, 2, 10)),
        (o.OTHER_YEAR, same_day),
        (o.FIRST_OF_YEAR, not years and (1, 1) in ((a.month, a.day), (b.month, b.day))),
        (o.DAYS_APART, days <= 3),
        (o.DAY_MONTH_SWAPPED, not years and (a.month, a.day) == (b.day, b.month)),
        (o.OTHER_DAY, not years and a.month == b.month),
        (o.OTHER_MONTH, not years and a.day == b.day),
        (o.WEEKS_APART, days <= 31),
        (o.SAME_YEAR, not years),
        (o.YEARS_APART, years <= 2),
    ]
    return next((outcome for outcome, holds in in_order if holds), o.DIFFERENT)
