"""A rough key for a word that is the same in any script."""

from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.names.alphabets import romanised

_RULES = (
    (r"(^| )(?:[ae]l )", r"\1"),
    ("ph", "f"),
    ("x", "ks"),
    ("[aeiouyhwv]", ""),
    ("[gjqck]+", "k"),
    ("[bp]+", "b"),
    ("[dt]+", "t"),
    ("[sz]+", "s"),
    *((f"{letter}+", letter) for letter in "flmnr"),
)


def skeletons(values: pa.Array) -> pa.Array:
    """The consonants of folded words, with those that spellings confuse made one. Words stay a space apart."""
    is_foreign = ~pc.string_is_ascii(values).to_numpy(zero_copy_only=False)
    return text.words(text.substitute(text.changed(values, is_foreign, _romanised), *_RULES))


def _romanised(values: pa.Array) -> pa.Array:
    return pa.array([" ".join(map(_word, value.split())) for value in values.to_pylist()], pa.string())


@lru_cache(maxsize=100_000)
def _word(word: str) -> str:
    return romanised(word.removeprefix("ال") if len(word) > 4 else word)
