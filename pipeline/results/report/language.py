"""The report's language. Messages are in gettext catalogues, one for each language, in `locales/`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from gettext import NullTranslations
from io import BytesIO
from pathlib import Path
from typing import Any

LOCALES = Path(__file__).parent / "locales"
STAGE_MESSAGES = "stage"  # the context of those that earlier stages write, and that reach the report finished
_NUMBER = re.compile(r"[-+]?[\d.,]+%?")
_PLACEHOLDER = re.compile(r"\\\{(\w+)\\\}")


@dataclass(frozen=True)
class Language:
    code: str = "en"
    direction: str = "ltr"
    marks: dict[int, str] = field(default_factory=dict)  # what replaces the comma and the point in a number
    messages: NullTranslations = field(default_factory=NullTranslations)
    patterns: tuple[tuple[re.Pattern[str], str], ...] = ()  # the stages' messages, and their translations


_ENGLISH = Language()
_current = ContextVar("language", default=_ENGLISH)
current = _current.get


@contextmanager
def speaking(code: str | None) -> Iterator[Language]:
    token = _current.set(_load(code) if code and code != "en" else _ENGLISH)
    try:
        yield current()
    finally:
        _current.reset(token)


@cache
def _load(code: str) -> Language:
    from babel import Locale, numbers
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po
    from babel.support import Translations

    with (LOCALES / f"{code}.po").open("rb") as file:
        catalogue = read_po(file)
    compiled = BytesIO()
    write_mo(compiled, catalogue)
    compiled.seek(0)
    of_stages = {str(one.id): str(one.string) for one in catalogue if one.context == STAGE_MESSAGES}
    patterns = tuple(
        (re.compile(_PLACEHOLDER.sub(r"(?P<\1>.+?)", re.escape(text))), of_stages[text])
        for text in sorted(of_stages, key=len, reverse=True)
    )
    marks = {ord(","): numbers.get_group_symbol(code), ord("."): numbers.get_decimal_symbol(code)}
    return Language(code, Locale(code).text_direction, marks, Translations(compiled), patterns)


def _(message: str, **values: Any) -> str:
    return current().messages.gettext(message).format(**values)


def number(written: str) -> str:
    """From a number as English writes it."""
    return written.translate(current().marks)


def finished(text: str) -> list[tuple[str, bool]]:
    """The sentences of a message that a stage wrote in English, each with whether it could be translated."""
    if not current().patterns:
        return [(text, True)]
    sentences = re.split(r"(?<=\.) (?=[A-Z\d'`])", text)
    return [(translated or sentence, bool(translated)) for sentence in sentences for translated in [_matched(sentence)]]


def _matched(text: str) -> str | None:
    """A placeholder whose name starts with `clause` holds a further message. The others hold numbers or names."""
    for pattern, translation in current().patterns:
        if found := pattern.fullmatch(text):
            values = {
                name: _matched(value)
                if name.startswith("clause")
                else number(value)
                if _NUMBER.fullmatch(value)
                else value
                for name, value in found.groupdict().items()
            }
            if None not in values.values():
                return translation.format(**values)
    return None
