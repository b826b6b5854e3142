"""The study: which lists to link, on which fields, and how to count."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from linkcount.pipeline.core.errors import InputError, made_safe
from linkcount.pipeline.core.settings import Blocking, Counting, Linkage, Population, Report, Section
from linkcount.pipeline.core.stores import file_system
from linkcount.pipeline.core.system import full_path

Kind = Literal[
    "given_name", "family_name", "name", "date", "number", "category", "identifier", "code", "text", "location"
]
StudyKind = Literal[Kind, "phone"]  # once it is cleaned, a phone is compared as a code
CODE_KINDS: tuple[Kind, ...] = ("identifier", "code")
Role = Literal["own", "relative", "household", "event"]  # whose fact a field is
DateOrder = Literal["day-first", "month-first", "year-first"]
DayCount = Literal["excel", "stata", "sas", "r", "spss", "sas-seconds", "unix", "stata-clock", "unix-milliseconds"]
Calendar = Literal["solar-hijri", "lunar-hijri", "umm-al-qura", "buddhist", "ethiopian", DayCount]
DecimalMark = Literal[".", ","]
NamePart = Literal["given_name", "first_name", "middle_name", "family_name"]
ValuePart = Literal["year", "month", "day", "initial", "first_word", "last_word", NamePart]

MAX_LISTS = 20
MAX_FIELDS = 100
MAX_COLUMNS = 2_000
MAX_LABELS = 10_000  # of one stratum column
MAX_FIELD_LENGTH = 2_000  # characters in a compared value or an id


def compared_as(kind: StudyKind) -> Kind:
    return "code" if kind == "phone" else kind


def usual_role(kind: Kind) -> Role:
    """Return the role of a field that nothing but its kind is known of."""
    return "household" if kind in ("code", "text", "location") else "own"


class Derived(Section):
    """A field made from other columns, or from one that is read in a stated way."""

    year: str | None = None
    month: str | None = None
    day: str | None = None
    date: str | None = None
    age: str | None = None
    column: str | None = None
    any: "list[Recipe] | None" = Field(default=None, min_length=1)  # each makes a further value
    latitude: str | None = None
    longitude: str | None = None
    low: str | None = None
    high: str | None = None
    # How the columns are read.
    part: ValuePart | None = None
    calendar: Calendar | None = None
    separator: str | None = Field(default=None, min_length=1)  # each of these characters parts the values of a cell
    country_code: int | None = None

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        keys = set(self.model_dump(exclude_none=True))
        if not any(needed <= keys <= needed | allowed for needed, allowed in _FORMS):
            raise ValueError(
                "give year, month and day; or date and age; or latitude and longitude; or low and high; or any; or "
                "column and its part, calendar, separator or country_code"
            )
        if [] in (self.any or ()):
            raise ValueError("each entry of any names at least one column")
        if self.year and self.calendar in get_args(DayCount):
            raise ValueError(f"the calendar {self.calendar!r} is a count in one column, and has no year column")
        return self

    def suits(self, kind: StudyKind) -> bool:
        if not all(member.suits(kind) for member in self.any or () if isinstance(member, Derived)):
            return False
        if self.latitude or kind == "location":
            return kind == "location" and bool(self.latitude)
        if self.low:
            return kind == "number"
        if self.country_code:
            return kind == "phone"
        if self.any or self.separator:
            return kind not in ("date", "number")
        return not self.calendar or kind == "date" or self.part in ("year", "month", "day") or not self.column


# The keys that each form of `Derived` needs, and those that it allows.
_FORMS = (
    *(({part}, {"year", "month", "day"}) for part in ("month", "day")),
    ({"year"}, {"month", "day", "calendar"}),
    ({"date", "age"}, {"calendar"}),
    ({"column"}, {"part", "calendar"}),
    ({"column"}, {"separator", "country_code"}),
    ({"any"}, set()),
    ({"latitude", "longitude"}, set()),
    ({"low", "high"}, set()),
)

Recipe = str | list[str] | Derived
Derived.model_rebuild()


def columns_of(recipe: Recipe) -> list[str]:
    if isinstance(recipe, Derived) and recipe.any:
        return list(dict.fromkeys(column for member in recipe.any for column in columns_of(member)))
    if isinstance(recipe, Derived):
        named = recipe.model_dump(exclude_none=True, exclude={"part", "calendar", "separator", "country_code"})
        return list(named.values())
    return [recipe] if isinstance(recipe, str) else recipe


class _File(Section):
    path: str
    id: str | None = None
    person: str | None = None  # the column of a number that is the same in all of one person's rows
    duplicates: bool = True
    columns: dict[str, Recipe] = Field(default={})  # an empty list: this list lacks the field
    recode: dict[str, dict[str, str]] = Field(default={})  # by field: this list's label = the label to compare
    missing: list[str] = Field(default=[])  # further words for "unknown"
    table: str | None = None  # of a database
    query: str | None = None  # in place of a table
    # How the file was saved. Each is worked out from the file when it is not given.
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = Field(default=None, min_length=1, max_length=1, pattern=r"[\x01-\x7f]")
    header_row: int | None = Field(default=None, ge=0)  # counted from 1; 0 says that there is no header
    widths: list[PositiveInt] | None = Field(default=None, min_length=1)  # of the columns of a fixed-width file
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.table and self.query:
            raise ValueError("give `table` or `query`, but not both")
        return self


class Source(Counting, _File):
    """One list."""


class Study(Section):
    lists: dict[str, Source] = Field(min_length=1)
    fields: dict[str, StudyKind] = Field(min_length=1)
    roles: dict[str, Role] = Field(default={})  # by field; those left out are worked out
    blocking: Blocking = Field(default_factory=Blocking.model_construct)
    linkage: Linkage = Field(default_factory=Linkage.model_construct)
    population: Population = Field(default_factory=Population.model_construct)
    report: Report = Field(default_factory=Report.model_construct)
    notes: list[str] = Field(
        default=[], exclude=True
    )  # what was decided, where the study was worked out from bare files

    @property
    def common_columns(self) -> list[str]:
        """The columns that counting reads from every list."""
        reach = [column for _, source in sorted(self.lists.items()) for column in source.reach or ()]
        return list(dict.fromkeys([*self.population.by, *(self.population.where or ()), *reach]))

    @property
    def carried(self) -> list[str]:
        """The columns whose labels each record carries to the count."""
        own = [column for _, source in sorted(self.lists.items()) for column in source.own_columns]
        return list(dict.fromkeys([*self.common_columns, *own]))

    @model_validator(mode="after")
    def _can_be_counted(self) -> Self:
        named = {"population.rank": self.population.rank} | {
            f"lists.{name}.copies": one.copies for name, one in self.lists.items()
        }
        for setting, names in named.items():
            for name in set(names or ()) - set(self.lists):
                raise ValueError(f"{setting}: {name!r} is not a list.{suggestion(name, self.lists)}")
        for name in set(self.population.bands or ()) - set(self.carried):
            raise ValueError(f"population.bands: {name!r} is not in `by`. Add it there.")
        for name, source in self.lists.items():
            if name in (source.copies or ()):
                raise ValueError(f"lists.{name}.copies: a list cannot copy itself")
            for column in source.reach or ():
                if self.fields.get(column) == "date" and column not in (self.population.bands or ()):
                    raise ValueError(f"lists.{name}.reach: use '{column}:year', or give {column!r} bands")
        outsiders = [source.outsiders for source in self.lists.values()]
        if all(outsiders) or (len(outsiders) < 3 and len(set(outsiders)) > 1):
            raise ValueError("outsiders can be told from the population only with three lists, one free of them")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for what, count, limit in (("lists", len(self.lists), MAX_LISTS), ("fields", len(self.fields), MAX_FIELDS)):
            if count > limit:
                raise ValueError(f"there are {count} {what}, and the limit is {limit}")
        for name in self.fields:
            if ":" in name or not name:
                raise ValueError(f"fields: {name!r} is empty or holds a colon; rename it, and map it with `columns`")
        for name in self.roles:
            if name not in self.fields:
                raise ValueError(f"roles: {name!r} is not a field.{suggestion(name, self.fields)}")
        for name, needed in self.linkage.rule_columns.items():
            if needed == "date" and self.fields.get(name, "date") != "date":
                raise ValueError(f"linkage.never: {name!r} is not a field of the kind `date`")
        known = [*self.fields, *self.carried, *self.linkage.rule_columns]
        for name, source in self.lists.items():
            if not name or name in ("count", *self.population.by):
                raise ValueError(f"a list cannot be called {name!r}, as table.csv needs that heading; rename the list")
            if source.person and not source.duplicates:
                raise ValueError(f"lists.{name}: `person` joins rows of this list, so `duplicates` cannot be false")
            for key in ("columns", "recode"):
                for field in getattr(source, key):
                    if field not in known:
                        raise ValueError(f"lists.{name}.{key}: {field!r} is not a field.{suggestion(field, known)}")
            for field, recipe in source.columns.items():
                kind = self.fields.get(field, "category")
                if isinstance(recipe, Derived) and not recipe.suits(kind):
                    keys = " and ".join(recipe.model_dump(exclude_none=True))
                    raise ValueError(f"lists.{name}.columns.{field}: {keys} cannot make a field of the kind {kind!r}")
        return self


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that offers the nearest known word or else lists them."""
    by_lower_case = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f" Did you mean {by_lower_case[nearest[0]]!r}?"
    return f" Choose from: {', '.join(by_lower_case.values())}."


def absolute(path: str | os.PathLike[str], base: str = "") -> str:
    """Return a URL as it is, and any other path joined to the folder or URL `base`."""
    path = os.path.expanduser(re.sub(r"^(sqlite|duckdb):///", "", os.fspath(path)))
    if "://" in path:
        return _without_password(re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", path))
    if "://" in base and not os.path.isabs(path):
        return f"{base}/{path}"
    return full_path(os.path.join(base, path))


def _without_password(url: str) -> str:
    """Paths are written to the run's folder, its log and Prefect's history."""
    if url.startswith("postgresql://") and re.search(r"^postgresql://[^@/?#]*:[^@]*@|[?&]\w*password=", url):
        raise InputError("A database's URL must not hold a password. Leave it out, and set PGPASSWORD.")
    return url


def load_study(path: str | os.PathLike[str]) -> Study:
    url = absolute(path)
    try:
        store, inner = file_system(url)
        with store.open(inner, "rb") as file:
            content = tomllib.loads(file.read().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the study {url}: {error.strerror or made_safe(error)}") from None
    except UnicodeDecodeError:
        raise InputError(f"the study {url} is not UTF-8 text, as TOML requires; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the study {url} is not valid TOML: {error}") from None
    return make_study(content, os.path.dirname(url), url)


def make_study(content: Mapping[str, Any], base: str = "", origin: str = "the study") -> Study:
    """Check a study given as plain dictionaries, and make its paths absolute."""
    try:
        study = Study.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(error)}") from None
    for source in study.lists.values():
        source.path = absolute(source.path, base)
    if study.linkage.decisions:
        study.linkage.decisions = absolute(study.linkage.decisions, base)
    return study


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows as a missing one, and a union fails once for each member: take the most telling.
    fault = max(error.errors(), key=lambda one: (one["type"] == "extra_forbidden", one["type"] != "string_type"))
    faults = [one for one in error.errors() if "Derived" in str(one["loc"]) and one["type"] != "model_type"]
    fault = faults[0] if faults else fault
    steps = [str(step) for step in fault["loc"] if not str(step).startswith(("function-", "list[", "Derived"))]
    where = ".".join(steps)
    if fault["type"] == "extra_forbidden":
        return f"unknown key {where}.{suggestion(steps[-1], _keys_at(Study, steps[:-1]))}"
    if fault["type"] == "missing":
        return f"{where} is required"
    if fault["type"] == "literal_error":
        choices = [word.strip("'") for word in fault["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        return f"{where} cannot be {fault['input']!r}.{suggestion(str(fault['input']), choices)}"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def _keys_at(annotation: Any, steps: list[str]) -> list[str]:
    """Return the keys that the section at the end of `steps` allows."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, steps)]
    for position, step in enumerate(steps):
        if step in annotation.model_fields:
            return _keys_at(annotation.model_fields[step].annotation, steps[position + 1 :])
    return list(annotation.model_fields)
