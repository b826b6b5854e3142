"""The names of the months, in the languages of Babel's tables."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Calendar
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.values import Values

# Where two languages use one word for different months, the earlier wins.
LANGUAGES = (
    "en es fr pt de it nl pl ru uk tr sv da nb fi cs sk ro hu sq sr_Latn sr bs bg el ca id ms sw fil ar ar_SY fa he hi "
    "th"
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")


def months_as_numbers(values: pa.Array, calendar: Calendar | None = None) -> pa.Array:
    """Put its number in the place of each value that names a month."""

    def numbered(some: pa.Array) -> pa.Array:
        months = month_numbers(some, calendar)
        return pc.if_else(months > 0, pa.array(months).cast(pa.string()), some)

    return text.changed(values, text.matches(values, r"^\s*\pL\D*$"), numbered)


def month_numbers(values: pa.Array, calendar: Calendar | None = None) -> np.ndarray:
    """Return the month that each value names, or 0."""
    letters = text.words(pc.replace_substring_regex(values, r"\d+", " "))
    lists = pc.ascii_split_whitespace(letters)
    words = Values.of(lists.flatten())
    spelt = words.distinct.to_pylist()
    names = _month_names("en")
    if any(len(word) > 2 and word not in names for word in spelt):
        names = _month_names(LANGUAGES)
    months = np.array([names.get(word, 0) for word in spelt])[words.index]
    found = np.zeros(len(values), int)
    found[pc.list_parent_indices(lists).to_numpy()[months > 0]] = months[months > 0]  # the last: a weekday comes first
    for name, month in _hijri_months(calendar).items():  # some have two words
        found[text.matches(letters, f"(^| ){name}( |$)")] = month
    return found


@cache
def _hijri_months(calendar: Calendar | None) -> dict[str, int]:
    if calendar == "solar-hijri":
        import jdatetime

        names = [*jdatetime.date.j_months_en, *jdatetime.date.j_months_fa]
    elif calendar in ("lunar-hijri", "umm-al-qura"):
        from hijridate import Hijri

        names = [Hijri(1400, month, 1).month_name(language) for language in ("en", "ar") for month in range(1, 13)]  # type: ignore[arg-type]
    else:
        return {}
    return {name: at % 12 + 1 for at, name in enumerate(text.words(pa.array(names)).to_pylist())}


@cache
def _month_names(languages: str) -> dict[str, int]:
    from babel.dates import get_month_names

    pairs = [("sept", 9), ("setiembre", 9), *zip(_ROMAN, range(1, 13), strict=True)]
    for language in languages.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                pairs += [(name, month) for month, name in get_month_names(width, context, language).items()]  # type: ignore[arg-type]
    folded = text.words(pa.array([name for name, _ in pairs])).to_pylist()
    return {
        name: month
        for name, (_, month) in reversed(list(zip(folded, pairs, strict=True)))
        if name.isalpha() or not name.isascii()
    }
