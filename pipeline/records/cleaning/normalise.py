"""One column's values, cleaned as their kind requires."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import CODE_KINDS, Derived, StudyKind
from linkcount.pipeline.records.cleaning import dates, text, vocabulary
from linkcount.pipeline.records.cleaning.conventions import Conventions
from linkcount.pipeline.records.cleaning.locations import read_locations
from linkcount.pipeline.records.cleaning.numbers import read_numbers, without_leading_zeros
from linkcount.pipeline.records.cleaning.phones import national_numbers
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.names.reading import WholeNames, read_names

NAME_KINDS = ("given_name", "family_name", "name")
_NAMES_TOO = vocabulary.UNKNOWN_UNLESS_NAME.split(", ")
_NO_NAME = dict.fromkeys(NAME_KINDS, vocabulary.NO_NAME.split(", "))
_NO_NAME["family_name"] = [word for word in _NO_NAME["name"] if word not in vocabulary.ALSO_FAMILY_NAMES.split(", ")]
_INITIALS = vocabulary.INITIALS.split(", ")
_UNKNOWN = text.words(pa.array(vocabulary.UNKNOWN.split(", "))).to_pylist()


class Normaliser:
    def __init__(self, conventions: Conventions, missing: list[str]) -> None:
        self.conventions = conventions
        self.missing = [word.strip().lower() for word in missing]
        self.lost: Counter[str] = Counter()  # rows whose value was "unknown" or "impossible", since it was last reset
        self._last_read: tuple[Values, WholeNames, int] | None = None

    def __call__(self, raw: Values, kind: StudyKind, column: str, reading: Derived | None = None) -> Values:
        """`reading` may name the column's calendar or country."""
        values, words = self.known(raw, kind, column)
        if kind == "date":
            numbers = dates.read_dates(values, self.conventions, column, reading.calendar if reading else None)
            self.lost["impossible"] += values.count(numbers < 0)
            return values.replaced(dates.as_text(numbers))
        if kind in ("number", "location"):
            is_number = kind == "number"
            read = read_numbers(values, self.conventions, column) if is_number else read_locations(values.distinct)
            clean = values.replaced(read)
            self.lost["impossible"] += values.count(values.filled & ~clean.filled)
            return clean
        if kind == "phone":
            country_code = reading.country_code if reading else None
            return values.replaced(national_numbers(_without_point_zero(values.distinct), country_code))
        if kind in CODE_KINDS:
            return values.replaced(text.code(_without_point_zero(values.distinct)))
        if kind in NAME_KINDS:
            names = values.replaced(read_names(values.distinct, words, kind))
            self.lost["unknown"] += values.count(values.filled & ~names.filled)
            return names
        return values.replaced(category_labels(values.distinct) if kind == "category" else words)

    def whole_names(self, raw: Values, column: str) -> WholeNames:
        """One for each of the distinct values. A column is read once, however many fields take a part of it."""
        if self._last_read is None or self._last_read[0] is not raw:
            self.lost.clear()
            values, words = self.known(raw, "name", column)
            self._last_read = raw, WholeNames.read(values.distinct, words), self.lost["unknown"]
        self.lost["unknown"] = self._last_read[2]
        return self._last_read[1]

    def known(self, raw: Values, kind: StudyKind, column: str) -> tuple[Values, pa.Array]:
        """Return the values as written but blank where they say "unknown", and the same as folded words."""
        values = raw.mapped(text.trim)
        words = text.words(values.distinct)
        unknown = text.among(values.distinct, vocabulary.ERROR_CELLS.split()) | (text.lengths(words) == 0)
        if self.missing:
            unknown |= text.among(pc.utf8_lower(values.distinct), self.missing)
        suspect = text.among(words, _UNKNOWN + _NAMES_TOO + _NO_NAME.get(kind, []))
        suspects = {
            int(at): (values.distinct[at].as_py(), words[at].as_py())
            for at in np.flatnonzero(suspect & ~unknown & (values.counts > 0))
        }
        if kind in NAME_KINDS:
            suspect[self._names_among(suspects, values, suspect, column)] = False
        else:
            for at, (_, word) in suspects.items():
                self.conventions.note("", {f"spelt {word}": int(values.counts[at]) * (word in _NAMES_TOO)})
        unknown = (unknown | suspect) & values.filled
        self.lost["unknown"] += values.count(unknown)
        return values.replaced(text.blanked(values.distinct, unknown)), text.blanked(words, unknown)

    def _names_among(
        self, suspects: dict[int, tuple[str, str]], values: Values, suspect: np.ndarray, column: str
    ) -> list[int]:
        upper, lower = (
            test(values.distinct).to_numpy(zero_copy_only=False) & ~suspect
            for test in (pc.ascii_is_upper, pc.ascii_is_lower)
        )
        filled = values.filled
        facts = {"upper": upper, "lower": lower, "others": filled & ~suspect, "filled": filled, "blank": ~filled}
        self.conventions.note(column, {fact: values.count(mask) for fact, mask in facts.items()})
        names = [at for at, (spelling, word) in suspects.items() if word in _INITIALS and "/" not in spelling]
        doubtful = {at: spelling for at, (spelling, word) in suspects.items() if word in _NAMES_TOO}
        for at, spelling in doubtful.items():
            self.conventions.note(column, {f"spelt {spelling}": int(values.counts[at])})
        return names + [
            at
            for at, spelling in doubtful.items()
            if spelling.istitle() or not self.conventions.ask(f"marker {spelling}", column)
        ]


def category_labels(values: pa.Array) -> pa.Array:
    labels = text.label(_without_point_zero(values))
    return text.changed(labels, pc.ascii_is_decimal(labels).to_numpy(zero_copy_only=False), without_leading_zeros)


def _without_point_zero(values: pa.Array) -> pa.Array:
    """Undo what a column of whole numbers suffers when it passes through floating point."""
    suspect = pc.ends_with(values, ".0").to_numpy(zero_copy_only=False)
    return text.changed(values, suspect, lambda some: text.substitute(some, (r"^(\d+)\.0$", r"\1")))
