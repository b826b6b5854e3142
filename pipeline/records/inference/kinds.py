"""What kind of value each column of one list holds, from its heading and its values."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Derived, StudyKind
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.codings import sex_coding
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.cleaning.months import months_as_numbers
from linkcount.pipeline.records.cleaning.split_dates import ROLES, date_groups, event_of
from linkcount.pipeline.records.inference.candidate import Candidate, mean
from linkcount.pipeline.records.inference.coordinates import join_coordinates
from linkcount.pipeline.records.inference.left_out import LeftOut
from linkcount.pipeline.records.inference.names import settle_names
from linkcount.pipeline.records.inference.readings import first_reading, is_count, likely_dates
from linkcount.pipeline.records.inference.sample import Sample

CODES = ("national_id", "phone", "email", "postcode", "house_number")
PLACES = ("street", "address", "city", "district", "place")
NAMES = ("given_name", "middle_name", "family_name", "full_name", "name")
_CATEGORIES = ("sex", "suffix", "region", "country", "occupation")
_NEVER_COMPARED = {
    "label": "the label of an earlier linkage",
    "record_id": "an id",
    "remark": "remarks",
    "stamp": "a time stamp",
    "phonetic": "a phonetic code of another column",
}
_SHAPES = {"email": r"\w@\w[\w.-]*\.\w", "phone": r"^\s*\+([ ().-]*\d){9}"}
MOST_COLUMNS = 150
FEW = 30  # labels in a category that has no telling heading
PROSE = 200  # characters
PROSE_SHARE = 0.05  # a column with fewer values of that length is a field with some faulty cells


def id_column(sample: Sample) -> str | None:
    by_key = {heading_key(heading): heading for heading in sample.columns}
    if given := by_key.get("recid") or by_key.get("id"):
        return given
    for key in ("recordid", "uniqueid", "uuid", "guid"):
        if key in by_key and sample.complete and Candidate(sample, key, by_key[key], "code").distinct == sample.rows:
            return by_key[key]
    return None


def candidates(sample: Sample, left_out: LeftOut) -> list[Candidate]:
    """Return what might be compared. The other columns are added to `left_out`, under the reason."""
    found = []
    own_id = id_column(sample)
    headings = sorted(sample.columns.keys() - {own_id}, key=lambda heading: (heading_key(heading), heading))
    promising = sorted(headings, key=lambda one: (not meaning(one).exact, -len(sample.columns[one].distinct)))
    for heading in promising[MOST_COLUMNS:]:
        left_out.setdefault(f"beyond the {MOST_COLUMNS} most promising columns", []).append(f"{sample.name}.{heading}")
    for heading in (heading for heading in headings if heading in promising[:MOST_COLUMNS]):
        sense = meaning(heading)
        column = Candidate(sample, heading, heading, "text", sense.concept, sense.qualifiers - {"1"})
        if reason := _useless(column):
            left_out.setdefault(reason, []).append(str(column))
        else:
            found.append(column)
    found, places = join_coordinates(found)
    found, dated = _date_parts(sample, found)
    found = [first_reading(_with_kind(column)) for column in found]
    for column in [column for column in found if _is_serial(column)]:
        left_out.setdefault("a serial number", []).append(str(column))
        found.remove(column)
    return [*settle_names(_with_owners(found)), *map(first_reading, dated), *places]


def is_personal(column: Candidate) -> bool:
    """Whether we know what a column holds, and that it is a fact about the person."""
    known = column.concept in (*NAMES, *CODES, *PLACES, *_CATEGORIES, "location", "age")
    return (known and "other" not in column.qualifiers) or "birth" in column.qualifiers


def _useless(column: Candidate) -> str | None:
    if not column.filled and not (column.concept in NAMES and column.read_as("name").filled.any()):
        return "empty"
    if heading_key(column.heading) == "id":
        return "an id"
    sure = column.concept in ("phonetic", "stamp") or meaning(column.heading).exact
    if (
        column.concept in _NEVER_COMPARED
        and sure
        and (column.concept != "record_id" or column.distinct > 0.9 * column.filled)
    ):
        return _NEVER_COMPARED[str(column.concept)]
    lengths = pc.utf8_length(column.sample.columns[column.heading].distinct).to_numpy()
    long_rows = column.values.count(column.values.filled & (lengths > PROSE))
    return "long text" if long_rows > max(PROSE_SHARE * column.filled, 2) else None


def _with_owners(columns: list[Candidate]) -> list[Candidate]:
    """Of `inventor_surname` and `agent_surname`, one is another person's: the longer heading, or the emptier column."""
    rivals: dict[object, list[Candidate]] = {}
    for column in columns:
        if column.concept in ("given_name", "family_name"):
            rivals.setdefault((column.concept, column.qualifiers), []).append(column)
    own = set()
    others = set()
    for some in rivals.values():
        first = min(some, key=lambda one: (bool(meaning(one.heading).rest), -one.filled, one.mean_words))
        own.add(meaning(first.heading).rest)
        others |= {meaning(one.heading).rest for one in some}
    return [
        replace(column, qualifiers=column.qualifiers | {"other"})
        if meaning(column.heading).rest in others - own - {()}
        else column
        for column in columns
    ]


def _date_parts(sample: Sample, columns: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Set apart the years, months and days, and join those that make a whole date."""
    counts: dict[str, dict[str, int]] = {}
    for column in columns:
        raw = sample.columns[column.heading]
        if column.distinct <= 1_000 and (column.concept == "month" or _share(column, r"^\d{1,4}( 0)?$") > 0.8):
            named = replace(sample, columns={"": raw.mapped(months_as_numbers)})
            counts[column.heading] = Candidate(named, "", "", "number").values.tally(1_000) or {}
    dated = []
    used = set()
    for event, group in date_groups(counts).items():
        used |= set(group.values())
        qualifiers = frozenset([event] if event else [])
        if len(group) == 3:
            dated.append(
                Candidate(
                    sample, f"{event}_date".lstrip("_"), Derived.model_validate(group), "date", "date", qualifiers
                )
            )
            continue
        for role, heading in group.items():
            worded = role == "month" and not any(map(str.isdigit, sample.columns[heading].distinct.to_pylist()))
            dated.append(Candidate(sample, heading, heading, "category" if worded else "number", role, qualifiers))
    return [column for column in columns if column.heading not in used], dated


def _share(column: Candidate, pattern: str) -> float:
    return mean(column.values, text.matches(column.values.distinct, pattern))


def _written_share(column: Candidate, pattern: str) -> float:
    written = column.sample.columns[column.heading]
    return mean(written, text.matches(written.distinct, pattern))


def _with_kind(column: Candidate) -> Candidate:
    def as_kind(kind: StudyKind, concept: str | None = column.concept) -> Candidate:
        return replace(column, kind=kind, concept=concept)

    concept = column.concept
    digits = _share(column, r"\d")
    length = mean(column.values, pc.utf8_length(column.values.distinct).to_numpy())
    if concept not in CODES and digits > 0.5 and (date := _as_date(column)):
        return date
    if concept is None:
        concept = next((name for name, shape in _SHAPES.items() if _written_share(column, shape) > 0.5), None)
    if concept in CODES and (digits > 0.5 or concept == "email"):
        return as_kind("phone" if concept == "phone" else "code", concept)
    if concept in NAMES and digits < 0.3:
        return column
    if concept in _CATEGORIES and (meaning(column.heading).exact or column.distinct <= 10 * FEW):
        return as_kind("category")
    if concept in PLACES:
        coded = length <= 3 or _share(column, r"^[\d ]+$") > 0.8
        return as_kind("category" if coded else "text")
    if column.distinct <= FEW and sex_coding(column.read_as("category").tally(10 * FEW) or {}, False):
        return as_kind("category", "sex")

    concept = concept if concept in ("age", "id") else None
    numbers = column.read_as("number") if digits > 0.5 else None
    if numbers and numbers.count(numbers.filled) >= 0.9 * column.filled and concept != "id":
        measured = mean(numbers, text.matches(numbers.distinct, r"^\d{1,3}\.\d|^(1[5-9]|20)\d\d$")) > 0.8
        like_ages = column.distinct > FEW and mean(numbers, text.matches(numbers.distinct, r"^(10)?\d\d?$")) > 0.99
        if concept == "age" or measured or like_ages:
            return as_kind("number", concept)
    misspelt = length > 4 and 4 * np.sum(column.histogram[1] == 1) > max(column.distinct, 8)
    if (column.distinct <= min(FEW, column.filled / 3) and not misspelt) or length < 1.5 or concept == "age":
        return as_kind("category", concept)
    worded = (
        _share(column, r"[^\d ]{3}.* | .*[^\d ]{3}") > 0.5
        and _share(replace(column, kind="category"), r"\d[^\d ]|[^\d ]\d") < 0.5
    )
    return as_kind("code" if digits > 0.5 and not worded else "text", concept)


def _as_date(column: Candidate) -> Candidate | None:
    named = column.concept in ("date", *ROLES) or (
        column.concept is None and bool(column.qualifiers & {"birth", "death"})
    )
    shaped = _share(column, r"^\d{8}( 0)?$|^\d{1,4} \d\d? \d|[^\d ]{3}.*\d{4}$|^\d\d? ?[^\d ]{3,} ?\d\d$")
    if not named and shaped < 0.7:
        return None
    date = replace(column, kind="date", concept="date", qualifiers=frozenset(filter(None, [event_of(column.heading)])))
    if date.filled < (0.55 if named else 0.7) * column.filled or _written_share(column, r"^-\d+$") > 0.01:
        others = [one for one in likely_dates(date) if named or not is_count(one)]
        return max(others, key=lambda one: one.filled, default=None)
    if _share(date, r"0000$") > 0.98 and _share(column, r"^\d{4}( 0)?$") > 0.9:
        return replace(date, kind="number", concept="year", recipe=Derived(column=column.heading, part="year"))
    return date


def _is_serial(column: Candidate) -> bool:
    """Whether the values number the rows, or the people, of this one list, perhaps after a prefix."""
    if column.concept not in (None, "id") or column.kind not in ("code", "category") or column.distinct < 3:
        return False
    spelt = column.values.distinct.filter(column.values.filled)
    if not text.matches(spelt, r"^\D*\d{1,15}$").all() or len(pc.unique(text.substitute(spelt, (r"\d+", "")))) > 1:
        return False
    numbers = np.unique(text.substitute(spelt, (r"\D+", "")).cast("int64").to_numpy())
    steps = float(np.mean(np.diff(numbers) == 1))
    named = column.concept == "id" or bool(re.search("id$|key$", heading_key(column.heading)))
    return steps > 0.5 and column.distinct >= (0.1 if named else 0.98) * column.filled
