"""Words that stand in or beside names, folded as `text.words` folds them. Most come from the `nameparser` package."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import pyarrow as pa

from linkcount.pipeline.records.cleaning import text, vocabulary
from linkcount.pipeline.records.names.alphabets import romanised, script_of


def folded(words: Iterable[str]) -> list[str]:
    return text.words(pa.array(list(words), pa.string())).to_pylist()


# No one is called so, wherever the word stands.
NEVER_NAMES = (
    "mr mrs ms miss mx dr dra prof mme mlle sra srta smt phd esq dds cpa "
    "الشهيد الشهيده المرحوم المرحومه الطفل الطفله الدكتور الدكتوره"
)
# Titles only before a name, beyond the library's.
_LEADING = (
    "sr fr sir dame lord lady judge hon late martyr shaheed shahid don dona shri sri mst haji hajj haj hajja sheikh "
    "شهيد الحاج الحاجه السيده الشاب"
)
_TITLE_KINDS = ("salutation", "style", "academic", "religious", "military")
PREPARED_GENERATIONS = ("sr", "jr", "iii", "iv")  # as a prepared name ends in them
GENERATIONS = {"sr": "sr", "snr": "sr", "jr": "jr", "jnr": "jr", "ii": "jr", "2nd": "jr"}
GENERATIONS |= {"iii": "iii", "3rd": "iii", "iv": "iv", "4th": "iv"}
# These are names too, so they count only after a name.
SPELT_GENERATIONS = {
    "sr": "senior pere padre старшии старшая starszy starsi",
    "jr": "junior fils hijo filho младшии младшая молодшии mlodszy mladsi",
}
# Matched in the text as it is written, in any case.
ALIAS_MARKERS = (
    r"alias|a\.?k\.?a\.?|"
    r"a/k/a|also known as|known as|called|apodad[oa]|conocid[oa] como|vulgo|dite?|genannt|detto|"
    r"urf|@|по прозвищу|الملقب(?: ب)?|المعروف(?: ب)?|معروف به"
)
FORMER_MARKERS = (
    r"n[eé]e|né|formerly|f\.?k\.?a\.?|geb\.?|geborene?|født|född|z domu|roz\.|rozená|урожд\.?|урожд[её]нная"
)
KUNYAS = "abu abou umm um oum om ابو ام"
# What a description of an unknown person holds, beside a word for "unknown".
_DESCRIPTIONS = (
    "person persona personne pessoa body cadaver cuerpo corpo corps adult adulto child nino nina menor baby victim "
    "victima sex sexo de un una el la name nombre nome nom identity identidad شخص جثه طفل الهويه الاسم человек труп"
)
_UNKNOWN_PEOPLE = (
    "sin identificar, sin identificacion, por identificar, por establecer, por determinar, sin establecer, "
    "nao identificado, nao identificada, non identifie, non identifiee, not identified, ignoto, ignota, unbekannte, "
    "unbekannter, неизвестный, неизвестная, неопознанный, невідомий, невідома, مجهولة, ناشناس, 无名氏, 성명불상"
)


@cache
def unknown_phrases() -> list[str]:
    """Those that are no part of any name."""
    phrases = folded(f"{vocabulary.UNKNOWN}, {_UNKNOWN_PEOPLE}".split(", "))
    return sorted(set(phrases) - {*vocabulary.INITIALS.split(", "), "n n"}, key=lambda one: (-len(one), one))


@cache
def descriptions() -> list[str]:
    return folded(f"{_DESCRIPTIONS} {vocabulary.MALE} {vocabulary.FEMALE}".split())


@cache
def _library() -> Any:
    from nameparser import Lexicon

    return Lexicon.default()


@cache
def titles() -> list[str]:
    listed = {word for kind in _TITLE_KINDS for word in _library().words(kind=kind)}
    listed -= set(_library().words(kind="name"))
    return [word for word in folded(sorted(listed)) if len(word) > 2 and " " not in word] + _LEADING.split()


@cache
def particles() -> list[str]:
    """The small words that start a family name, as in "van der Berg"."""
    listed = {word for kind in ("preposition", "article") for word in _library().words(kind=kind) if word.isalpha()}
    return [*folded(sorted(listed)), "mc", "mac", "st"]


@cache
def variants() -> list[tuple[str, str]]:
    """A name and its familiar form, or two of its spellings, in some thirty languages."""
    found = [
        (name, word)
        for kind in ("familiar", "spelling")
        for word in _library().words(kind=kind)
        for reading in _library().readings_of(word)
        if reading.kind == kind
        for key, names in reading.properties
        if key in ("short_for", "spelling_of")
        for name in names
    ]
    pairs = list(zip(*map(folded, zip(*found, strict=True)), strict=True))
    return pairs + [(romanised(name), romanised(form)) for name, form in pairs if script_of(name[0]) == "CYRILLIC"]
