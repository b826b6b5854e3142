"""Read one cell of names by itself. A prepared name is "main|further", and its main value may end in a generation."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import NamePart
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.several import BAR, each_value
from linkcount.pipeline.records.names import lexicon
from linkcount.pipeline.records.names.asides import without_asides
from linkcount.pipeline.records.names.tidy import KUNYA, SYLLABLE, tidy
from linkcount.pipeline.records.names.words import Words, empty_like, rewritten, spaced

PARTS = get_args(NamePart)
_COMMA = "[,，،]"
_FAMILY_FIRST = (
    (rf"^({SYLLABLE}{{2}})({SYLLABLE}{{2,}})$", r"\1 \2"),
    (rf"^({SYLLABLE})({SYLLABLE}+|[\p{{Hiragana}}\p{{Katakana}}]+)$", r"\1 \2"),
)


def _with_further(main: pa.Array, generation: pa.Array | None, *further: pa.Array) -> pa.Array:
    if generation is not None and text.lengths(generation).any():
        main = text.blanked(spaced(main, generation), text.lengths(main) == 0)
    if not any(text.lengths(one).any() for one in further):
        return main
    return each_value(pc.binary_join_element_wise(main, *further, BAR), lambda values: values, has_main=True)


def _without_kunya(names: pa.Array) -> tuple[pa.Array, pa.Array]:
    """ "Abu Salem" is what people call Salem's father, who has a given name too. Returns the rest, and the kunya."""
    has_one = text.matches(names, rf"^{KUNYA} \S\S")
    kunya = text.changed(text.blanked(names, ~has_one), has_one, _kunya)
    return text.changed(names, has_one, lambda some: text.substitute(some, (r"^\S+ \S+ ?", ""))), kunya


def _kunya(names: pa.Array) -> pa.Array:
    return text.substitute(names, ("^abou ", "abu "), ("^(?:um|oum|om) ", "umm "), (r"^(\S+) (\S+).*", r"\1\2"))


def _joined_kunya(aliases: pa.Array) -> pa.Array:
    rest, kunya = _without_kunya(aliases)
    return pc.if_else(text.lengths(kunya) > 0, kunya, rest)


def read_part(written: pa.Array, words: pa.Array, kind: str) -> pa.Array:
    """A column of given names, or of family names. `words` are the cells as `text.words` folds them."""
    _, words, alias, former = without_asides(written, words)
    main, generation = tidy(words, kind)
    if kind == "family_name":
        return _with_further(main, generation, former, alias)
    main, kunya = _without_kunya(main)
    return _with_further(main, generation, kunya, _joined_kunya(alias))


def family_first(names: pa.Array) -> pa.Array:
    """Put a space after the family name of a Chinese, Korean or Japanese name, by the usual lengths."""
    return rewritten(names, *_FAMILY_FIRST)


def first_and_rest(given: pa.Array) -> tuple[pa.Array, pa.Array]:
    words = Words.of(given)
    return words.joined(words.place == 0), words.joined(words.place > 0)


def _last_and_rest(names: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The last word with its particles, unless it is the only one, and what comes before."""
    words = Words.of(names)
    is_family = (words.place == np.diff(words.starts)[words.name] - 1) & (words.place > 0)
    if words.place.max(initial=0) > 1:
        is_particle = text.among(words.texts, lexicon.particles()) & (words.place > 0)
        for _ in range(3):
            is_family[:-1] |= is_particle[:-1] & is_family[1:]
    return words.joined(is_family), words.joined(~is_family)


@dataclass(frozen=True)
class WholeNames:
    """Each name is either cut by its own comma into `given` and `family`, or else `uncut`."""

    given: pa.Array
    family: pa.Array
    uncut: pa.Array
    generation: pa.Array
    alias: pa.Array
    former: pa.Array

    @staticmethod
    def read(written: pa.Array, words: pa.Array) -> "WholeNames":
        written, words, alias, former = without_asides(written, words)
        uncut, generation = tidy(words, "name")
        given = family = empty_like(words)
        if (has_comma := text.matches(written, _COMMA)).any():
            head, tail = (
                text.words(text.substitute(text.blanked(written, ~has_comma), (other, "")))
                for other in (f"(?s){_COMMA}.*", f"(?s)^.*?{_COMMA}")
            )
            given, after = tidy(tail, "given_name", may_be_suffix=True)
            family, before = tidy(head, "family_name")
            is_cut = (text.lengths(given) > 0) & (text.lengths(uncut) > 0)  # "Tavi Dovrin, Jr." is not
            generation = pc.if_else(is_cut, pc.if_else(text.lengths(after) > 0, after, before), generation)
            given, family, uncut = (
                text.blanked(given, ~is_cut),
                text.blanked(family, ~is_cut),
                text.blanked(uncut, is_cut),
            )
        return WholeNames(given, family, uncut, generation, _joined_kunya(alias), former)

    @cached_property
    def _without_kunya(self) -> tuple[pa.Array, pa.Array]:
        return _without_kunya(self.uncut)

    @cached_property
    def open(self) -> pa.Array:
        """The names whose parts only the other records can show."""
        rest, kunya = self._without_kunya
        return text.blanked(rest, (text.lengths(kunya) > 0) & ~text.matches(rest, " "))

    @cached_property
    def _likely_parts(self) -> tuple[pa.Array, pa.Array]:
        """The given and the family name, as far as the cell alone can tell."""
        parted = family_first(self.open)
        family, given = _last_and_rest(parted)
        if (is_reversed := text.matches(parted, rf"^{SYLLABLE}+ [^a-z]")).any():
            first, rest = first_and_rest(parted)
            family = pc.if_else(is_reversed, first, family)
            given = pc.if_else(is_reversed, pc.replace_substring(rest, " ", ""), given)
        after_kunya = text.blanked(self._without_kunya[0], text.lengths(self.open) > 0)
        return spaced(self.given, given), spaced(self.family, family, after_kunya)

    def whole(self) -> pa.Array:
        """A nickname stands with the family name, and a former name with the given name."""
        main = family_first(self.uncut)
        if text.lengths(self.given).any():
            main = spaced(self.given, self.family, main)
        if not (text.lengths(self.alias).any() or text.lengths(self.former).any()):
            return _with_further(main, self.generation)
        given, family = self._likely_parts
        alias_family, alias_given = self._alias_parts
        alias = spaced(alias_given, pc.if_else(text.lengths(alias_family) > 0, alias_family, family))
        alias = text.blanked(alias, text.lengths(self.alias) == 0)
        former = text.blanked(spaced(given, self.former), text.lengths(self.former) == 0)
        return _with_further(main, self.generation, alias, former)

    @cached_property
    def _alias_parts(self) -> tuple[pa.Array, pa.Array]:
        """An alias of several words is a whole name, unless it is a byname such as "El Flaco"."""
        is_byname = text.matches(self.alias, "^(?:the|el|la|le|o|a|il|der|de) ")
        family, given = _last_and_rest(self.alias)
        return text.blanked(family, is_byname), pc.if_else(is_byname, self.alias, given)

    def part(self, part: str) -> pa.Array:
        """One of `PARTS`. The first and the middle name make up the given name."""
        given, family = self._likely_parts
        alias_family, alias_given = self._alias_parts
        if part == "family_name":
            return _with_further(family, self.generation, self.former, alias_family)
        if part == "middle_name":
            return first_and_rest(given)[1]
        main = first_and_rest(given)[0] if part == "first_name" else given
        return _with_further(main, None, self._without_kunya[1], alias_given)


def read_names(written: pa.Array, words: pa.Array, kind: str) -> pa.Array:
    return WholeNames.read(written, words).whole() if kind == "name" else read_part(written, words, kind)
