"""Whether a row is a header. It is taken for a record unless it shows otherwise, since its cells may be personal."""

import re
from collections import Counter
from itertools import pairwise

from linkcount.pipeline.records.cleaning.headings import heading_key, heading_words, meaning
from linkcount.pipeline.records.cleaning.vocabulary import UNKNOWN, UNKNOWN_UNLESS_NAME

FIGURES = re.compile(r"[\W_]*\d[\d\W_]*")
_WORD = re.compile(r"[^\W\d_]{4}")
SURE = 1.0  # the evidence that a header needs in all
_NAMES = ("given_name", "middle_name", "family_name", "full_name", "name")
_WITH_DIGITS = ("day", "month", "year", "age", "date", "phone", "postcode", "national_id", "house_number")
_ALSO_PEOPLE = {"first", "last", "given", "middle", "nome", "nama", "nimi", "jina", "emri", "nume", "שם", "성"}
_MISSING = {heading_key(word) for word in f"{UNKNOWN}, {UNKNOWN_UNLESS_NAME}".split(",")}


def is_header(row: list[str], below: list[list[str]], wanted: set[str]) -> bool:
    """Weigh each cell against the cells below it. `wanted` holds the keys of the headings that were asked for."""
    cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
    numbered = _numbered(list(cells.values()))
    if len(numbered) == len(cells):
        return True
    others = [other for other in below if other != row]
    for_header = 0.0
    for_record = 0
    for at, cell in cells.items():
        if len(cell) < 100 and heading_key(cell) in wanted:
            for_header += 2 * SURE
            continue
        column = [other[at].strip() for other in others if len(other) > at and other[at].strip()]
        if cell not in numbered and _is_like(cell, column):
            for_record += 1
        elif len(cell) < 100 and heading_key(cell) not in _MISSING:
            weight = _as_word(cell, column)
            for_header += weight if weight >= SURE else weight + _as_contrast(cell, column)
    return for_header >= SURE and for_header > for_record


def _numbered(cells: list[str]) -> list[str]:
    """Return the cells that count upwards, as V1, V2, V3 do, or 2019, 2020, or A, B, C."""
    series: dict[str, list[tuple[int, str]]] = {}
    for cell in cells:
        if found := re.fullmatch(r"(\D*)(\d{1,4})", cell):
            series.setdefault(found[1], []).append((int(found[2]), cell))
        elif len(cell) == 1:
            series.setdefault("letters", []).append((ord(cell), cell))
    longest = max(series.values(), key=len, default=[])
    counts_up = len(longest) > 1 and all(second[0] == first[0] + 1 for first, second in pairwise(longest))
    return [cell for _, cell in longest] if counts_up else []


def _is_like(cell: str, column: list[str]) -> bool:
    """Whether a cell is among the values below it, or has digits where they do."""
    return cell in column or (_has_digit(cell) and _shape(cell) in map(_shape, column))


def _as_word(cell: str, column: list[str]) -> float:
    """A known heading says little if people are called so too: Day, Street, Nam."""
    sense = meaning(cell)
    if "_" in cell and not any("_" in value for value in column):
        return SURE if sense.concept else SURE / 2
    if not sense.exact:
        return 0
    key = heading_key(cell)
    if sense.concept in _WITH_DIGITS and not any(map(_has_digit, column)) and len(key) < 7:
        return SURE / 4
    if key.isascii() and len(key) <= 3:
        return SURE / 2 if key in ("id", "sex") else SURE / 4
    if sense.concept in _NAMES and key not in _ALSO_PEOPLE:
        return SURE
    return SURE if len(heading_words(cell)) > 1 and not _has_digit(cell) and len(key) > 9 else SURE / 2


def _as_contrast(cell: str, column: list[str]) -> float:
    """How unlike the values below it a cell is."""
    if not column:
        return 0
    # The first two may be a second row of headings and a row of units.
    known = [value for value in column[2:] or column if heading_key(value[:100]) not in _MISSING]
    coded = [value for value in known if _has_digit(value) and not _WORD.search(value)]
    if len(coded) > 0.7 * len(known) and cell[0].isalpha():
        is_label = not _has_digit(cell) or (cell.isalnum() and FIGURES.fullmatch(coded[0]))
        return SURE if is_label and len(coded) >= 0.95 * len(known) else SURE / 2
    counts = Counter(column)
    if len(column) >= 20 and 1 < len(counts) <= 5 and max(map(len, counts)) < 3 <= len(cell):
        return SURE  # a word above one-letter codes
    capitalised = sum(value[0].isupper() for value in column) / len(column)
    return SURE / 2 if cell.islower() and capitalised > 0.9 and meaning(cell).concept else 0


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell[:100]))
