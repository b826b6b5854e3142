"""What a column's heading says about its values."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from linkcount.pipeline.records.cleaning.vocabulary import CONCEPTS, FILLERS, QUALIFIERS


@dataclass(frozen=True)
class Meaning:
    concept: str | None  # a key of CONCEPTS
    qualifiers: frozenset[str] = frozenset()  # whose it is, or of what event: keys of QUALIFIERS, and numbers
    rest: tuple[str, ...] = ()  # the words that we do not know

    @property
    def exact(self) -> bool:
        return self.concept is not None and not self.rest


def heading_words(heading: str) -> list[str]:
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", heading)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", split.casefold())).replace("ı", "i")
    return "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in plain).split()


def heading_key(heading: str) -> str:
    """Return what stays of a heading when its letter case, accents, spaces and punctuation change."""
    return "".join(heading_words(heading)) or heading.strip()


def _index(table: dict[str, str]) -> dict[str, str]:
    return {heading_key(word): label for label, words in reversed(table.items()) for word in words.split()}


_CONCEPTS = _index(CONCEPTS)
_QUALIFIERS = _index(QUALIFIERS)
_FILLERS = set(map(heading_key, FILLERS.split()))
_KNOWN = {*_CONCEPTS, *_QUALIFIERS, *_FILLERS}
_RANK = {concept: rank for rank, concept in enumerate(CONCEPTS)}


@lru_cache(maxsize=10_000)
def meaning(heading: str) -> Meaning:
    """The heading is cut into known words afresh, so that `FirstName`, `first name` and `FIRSTNAME` agree."""
    words = heading_words(heading)[:20]
    pieces: list[str] = []
    while words:
        size = next((size for size in (4, 3, 2) if "".join(words[:size]) in _KNOWN), 1)
        word = "".join(words[:size])
        words = words[size:]
        pieces += _compound(word) or _with_known_end(word)
    concepts = sorted({_CONCEPTS[piece] for piece in pieces if piece in _CONCEPTS}, key=_RANK.__getitem__)
    qualifiers = {_QUALIFIERS[piece] for piece in pieces if piece in _QUALIFIERS}
    qualifiers |= {piece for piece in pieces if piece.isdigit()}
    rest = tuple(piece for piece in pieces if piece not in _KNOWN and not piece.isdigit())
    if pieces[:1] in (["last"], ["first"]) and any(len(word) > 3 for word in rest):  # as in `last_seen`
        concepts = [concept for concept in concepts if concept not in ("name", "family_name")]
    return Meaning(concepts[0] if concepts else None, frozenset(qualifiers), rest)


def _compound(word: str) -> list[str]:
    """Cut a word such as `dateofbirth` or `geburtsjahr` wholly into known ones, or return nothing."""
    if word in _KNOWN:
        return [word]
    for cut in range(min(len(word), 40) - 2, 1, -1):
        if len(word) < 40 and word[:cut] in _KNOWN and (tail := _compound(word[cut:])):
            return [word[:cut], *tail]
    return []


def _with_known_end(word: str) -> list[str]:
    """Find a long known word at either end of an unknown one, as in `enlistdate`."""
    for size in range(min(len(word), 40) - 2, 3, -1):
        if word[-size:] in _KNOWN:
            return [word[:-size], word[-size:]]
        if size > 4 and word[:size] in _KNOWN:
            return [word[:size], word[size:]]
    return [word]
