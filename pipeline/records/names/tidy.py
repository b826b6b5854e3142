"""Take out of a folded name what is no part of it, and write its compounds in one way."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.names import lexicon
from linkcount.pipeline.records.names.words import Words, empty_like, rewritten

# One character of Chinese or Japanese, or the letters of one Korean syllable.
SYLLABLE = r"(?:\p{Han}|[\x{1100}-\x{115f}][\x{1160}-\x{11ff}]+)"
KUNYA = f"(?:{lexicon.KUNYAS.replace(' ', '|')})"
_ABD = r"(?:^|\b)abd(?:[aeou]+[lrsz]| [aeu]l)?"
_ARABIC = (
    (r"\babd[aeu]? ?[aeu]llah?\b", "abdullah"),
    (r"(^| )عبد ", r"\1عبد"),
    (r" (الدين|الله)( |$)", r"\1\2"),
    (r"( )(?:بن|بنت|ابن|ال) ", r"\1"),
    (r"(^| )ال(\S{3})", r"\1\2"),
    (r" ابو ", " ابو"),
)
_LINKS = (
    (r" (?:[aeu][ld] ?d|[aeu]dd)(?:in|een|ine)\b", "aldin"),
    (r" (?:bin|bint|binti|ibn) ", " "),
    (r" [ae]l (\S\S)", r" \1"),
    (r" abo?u ", " abu"),
)
# "Abdul Khan" is a whole name, but "Abdul Rahman" is one name of a longer one.
_IN_WHOLE = ((rf"{_ABD} (\S{{3,}} )", r"abdul\1"), (rf" {_ABD} (\S{{3}})", r" abdul\1"))
_IN_PART = ((rf"{_ABD} (\S{{3}})", r"abdul\1"),)
_IN_FAMILY = (*_IN_PART, (r"^(?:[ae]l|ال) (\S\S)", r"\1"), (r"^abo?u ", "abu"), ("^ابو ", "ابو"))
_COMPOUNDS = {"name": _IN_WHOLE, "given_name": _IN_PART, "family_name": _IN_FAMILY}
_LEAST_WORDS = {"name": 2, "given_name": 1, "family_name": 1}  # that a name of each kind is expected to have


def tidy(names: pa.Array, kind: str, may_be_suffix: bool = False) -> tuple[pa.Array, pa.Array]:
    """Return the names, and the generation of each: sr, jr, iii, iv or nothing.

    With `may_be_suffix`, as after a comma, a text may be a generation alone.
    """
    names = _without_unknowns(names)
    names, generations = _without_titles(names, kind, may_be_suffix)
    names = rewritten(names, *_ARABIC, *_COMPOUNDS[kind], *_LINKS)
    if kind != "name":
        names = rewritten(names, (f"({SYLLABLE}) ({SYLLABLE})", r"\1\2"))
    return names, generations


def _without_unknowns(names: pa.Array) -> pa.Array:
    """ "NN masculino" and "3 campesinos" are no names. "Unknown Dovrin" keeps what is known."""
    unknown = rf"(?:^| )(?:{'|'.join(lexicon.unknown_phrases())})(?: |$)|^n n(?: |$)|^\d+ [^\d ]+$"

    def rest(some: pa.Array) -> pa.Array:
        words = Words.of(text.words(text.substitute(some, (unknown, " "), (unknown, " "))))
        return words.joined(~text.among(words.texts, lexicon.descriptions()) & ~text.matches(words.texts, r"^\d*$"))

    return text.changed(names, text.matches(names, unknown), rest)


def _without_titles(names: pa.Array, kind: str, may_be_suffix: bool) -> tuple[pa.Array, pa.Array]:
    words = Words.of(names)
    is_alone = np.diff(words.starts)[words.name] == 1
    dropped = text.among(words.texts, lexicon.NEVER_NAMES.split()) & ~(is_alone & (kind == "family_name"))
    if is_alone.all() and not (dropped.any() or may_be_suffix):
        return names, empty_like(names)
    dropped |= (words.place >= _LEAST_WORDS[kind]) & text.among(words.texts, ["md", "rev", "hon"]) & _is_last(words)
    if kind != "family_name":
        is_title = words.leading(dropped | text.among(words.texts, lexicon.titles()))
        dropped |= is_title & (words.count(~is_title) >= _LEAST_WORDS[kind])
    spelt = {word: short for short, some in lexicon.SPELT_GENERATIONS.items() for word in some.split()}
    listed = lexicon.GENERATIONS | spelt
    at = pc.index_in(words.texts, pa.array(list(listed))).fill_null(-1).to_numpy()
    is_short = (at < len(lexicon.GENERATIONS)) & ((words.place > 0) | (may_be_suffix & is_alone))
    is_generation = (at >= 0) & (is_short | (words.place >= _LEAST_WORDS[kind]))
    if not (dropped.any() or is_generation.any()):
        return names, empty_like(names)
    generation = np.full(len(names), len(listed))
    generation[words.name[is_generation]] = at[is_generation]
    return words.joined(~dropped & ~is_generation), pa.array([*listed.values(), ""]).take(generation)


def _is_last(words: Words) -> np.ndarray:
    return np.arange(len(words.name)) == words.starts[words.name + 1] - 1
