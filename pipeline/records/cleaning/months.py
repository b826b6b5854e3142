"""The names of the months, in the languages of Babel's tables."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.values import Values

# Where two languages use one word for different months, the earlier wins.
LANGUAGES = (
    "en es fr pt de it nl pl ru uk tr sv da nb fi cs sk ro hu sq sr_Latn sr bs bg el ca id ms sw fil ar ar_SY fa he hi"
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")


def months_as_numbers(values: pa.Array) -> pa.Array:
    """Put its number in the place of each value that names a month."""

    def numbered(some: pa.Array) -> pa.Array:
        months = month_numbers(some)
        return pc.if_else(months > 0, pa.array(months).cast(pa.string()), some)

    return text.changed(values, text.matches(values, r"^\s*\pL\D*$"), numbered)


def month_numbers(values: pa.Array) -> np.ndarray:
    """Return the month that each value names, or 0."""
    lists = pc.ascii_split_whitespace(text.words(pc.replace_substring_regex(values, r"\d+", " ")))
    words = Values.of(lists.flatten())
    spelt = words.distinct.to_pylist()
    names = _month_names("en")
    if any(len(word) > 2 and word not in names for word in spelt):
        names = _month_names(LANGUAGES)
    months = np.array([names.get(word, 0) for word in spelt])[words.index]
    found = np.zeros(len(values), int)
    found[pc.list_parent_indices(lists).to_numpy()[months > 0]] = months[months > 0]  # the last: a weekday comes first
    return found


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
