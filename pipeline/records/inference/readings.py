"""The other ways in which a column could be read. Its own values say which are worth a test."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Calendar, DateOrder, Derived, Recipe, StudyKind, columns_of
from linkcount.pipeline.records.cleaning import calendars, text
from linkcount.pipeline.records.cleaning.numbers import bounds, whole_numbers
from linkcount.pipeline.records.cleaning.phones import country_codes
from linkcount.pipeline.records.inference.candidate import Candidate, mean

FIRST_LIKELY_YEAR = 1700
_SEPARATORS = {"email": ";|, ", "phone": ";|,/", "other": ";|"}
_LEAST_SPAN = 30  # days, from the earliest tenth of a count's dates to the latest
_PHONE_DIGITS = 7


def readings(column: Candidate, model: Candidate) -> list[Candidate]:
    """Return the readings in which the column could hold the same fact as `model`, beside its present one."""
    if model.kind == "date" or model.concept == "year":
        return column.remembered(_in_calendars, model.kind) + column.remembered(_as_dates, model.kind)
    found = column.remembered(_separated)
    if model.kind == "location" == column.kind and isinstance(recipe := column.recipe, Derived):
        found = [replace(column, recipe=Derived(latitude=recipe.longitude, longitude=recipe.latitude))]
    if model.kind == "number" != column.kind:
        found = column.remembered(as_number)
    if all(one.remembered(_may_be_phone) for one in (column, model)) and _differ_in_length(column, model):
        for one in [column, *found]:
            codes = {*column.remembered(_calling_codes), *model.remembered(_calling_codes)}
            found = found + [read_with(one, "phone", country_code=code) for code in sorted(codes)]
    return found


def first_reading(column: Candidate) -> Candidate:
    """Return the reading that a column's own values suggest, which stands unless sure matches speak for another."""
    if column.concept in ("email", "phone"):
        return next(iter(_separated(column)), column)
    if column.kind != "date" or _is_likely(column):
        return column
    # Medieval dates are unlikely too, but have days that the Hijri months lack. So have solar dates beside lunar ones.
    others = [one for one in likely_dates(column) if one.filled >= column.filled and not is_count(one)]
    return max(others, key=lambda one: (one.filled, calendar_of(one) == "umm-al-qura"), default=column)


def calendar_of(column: Candidate) -> Calendar | None:
    return column.recipe.calendar if isinstance(column.recipe, Derived) else None


def is_count(column: Candidate) -> bool:
    return calendar_of(column) in calendars.COUNTS


def read_with(column: Candidate, kind: StudyKind, **settings: Any) -> Candidate:
    """Return the column as another kind, and with further settings in its recipe."""
    return replace(column, kind=kind, recipe=_with(column.recipe, settings))


def _with(recipe: Recipe, settings: dict[str, Any]) -> Recipe:
    if isinstance(recipe, Derived) and recipe.any:
        return Derived(any=[_with(member, settings) for member in recipe.any])
    if isinstance(recipe, Derived):
        return recipe.model_copy(update=settings)
    return Derived(column=recipe, **settings) if isinstance(recipe, str) and any(settings.values()) else recipe


def as_number(column: Candidate) -> list[Candidate]:
    """Return the column as a number, if it can be one."""
    if column.kind == "number":
        return [column]
    if (
        column.kind not in ("code", "category")
        or mean(column.values, text.matches(column.values.distinct, r"\d")) < 0.9
    ):
        return []
    number = replace(column, kind="number")
    return [number] if number.filled >= 0.9 * column.filled else []


def likely_dates(column: Candidate) -> list[Candidate]:
    """Return the column as dates, in each other calendar that gives it likely years."""
    return column.remembered(_in_calendars, "date")


def _is_likely(dates: Candidate) -> bool:
    """Whether nearly all of a column's dates, or years, are of the last centuries and not of the future."""
    years = whole_numbers(dates.values.distinct) // (10_000 if dates.kind == "date" else 1)
    is_past = (years >= FIRST_LIKELY_YEAR) & (years <= datetime.date.today().year + 1)
    return mean(dates.values, is_past) > max(0.95 * mean(dates.values, years != 0), 0.5)


def _as_dates(column: Candidate, kind: StudyKind) -> list[Candidate]:
    """Return ambiguous dates in each order, or years as dates that lack their month and day."""
    if column.has_ambiguous_dates:
        return [replace(column, dates=order) for order in get_args(DateOrder)]
    if (column.kind, kind) != ("number", "date") or not isinstance(column.recipe, str) or not _is_likely(column):
        return []
    return [replace(column, kind="date")]


def _in_calendars(column: Candidate, kind: StudyKind) -> list[Candidate]:
    recipe = column.recipe
    if isinstance(recipe, list) or column.kind not in ("date", "number", "code", "category", "text"):
        return []
    heading = columns_of(recipe)[0]
    is_whole = isinstance(recipe, str) or bool(recipe.column)
    if kind != "date":
        if column.kind == "date":
            return []
        if isinstance(recipe, str):
            column = replace(column, recipe=Derived(column=recipe, part="year"))
    names = [*_written_calendars(column, heading), *(_counts(column, heading) if is_whole else ())]
    concept = "date" if kind == "date" else "year"
    options = [read_with(replace(column, concept=concept), kind, calendar=name) for name in names]
    written = column.sample.columns[heading]
    least = 0.55 * written.count(written.filled)
    return [option for option in options if option.filled >= least and _is_likely(option)]


def _written_calendars(column: Candidate, heading: str) -> Iterator[Calendar]:
    written = column.sample.columns[heading]
    some = text.plain_letters(_some_values(column, heading))
    first, last = (
        whole_numbers(pc.struct_field(pc.extract_regex(some, pattern), "year").fill_null(""))
        for pattern in (r"(?:^|\D)(?P<year>\d{4})(?:\d{4})?(?:\D|$)", r"^\d{3,4}(?P<year>\d{4})$")
    )
    has_short_years = column.kind == "date" and not first.any() and written.filled.any()
    for name in calendars.CALENDARS:
        if has_short_years or np.mean(calendars.is_of(name, first) | calendars.is_of(name, last)) > 0.03:
            yield name


def _counts(column: Candidate, heading: str) -> Iterator[Calendar]:
    some = _some_values(column, heading)
    is_count = text.matches(some, r"^-?\d+(\.\d*)?([eE]\+?\d\d?)?$")
    if is_count.mean() > 0.5:
        ends = np.quantile(bounds(some.filter(is_count))[0], [0.1, 0.9])
        for name, (_, units) in calendars.COUNTS.items():
            is_new = name != "sas"  # which counts as Stata does
            if is_new and np.ptp(ends) >= _LEAST_SPAN * units and calendars.from_counts(ends, name).min() > 0:
                yield name


def _some_values(column: Candidate, heading: str) -> pa.Array:
    """Return up to 500 of a column's values as written, chosen by their content."""
    written = column.sample.columns[heading]
    values = text.trim(written.distinct.filter(written.filled & (written.counts > 0)))
    return values.take(np.argsort(text.hashes(values, ""))[:500])


def _separated(column: Candidate) -> list[Candidate]:
    if not isinstance(column.recipe, str) or column.kind not in ("code", "phone", "identifier", "text", "category"):
        return []
    written = column.sample.columns[column.recipe]
    content = text.buffers(written.distinct)[1].tobytes()
    tried = _SEPARATORS.get(column.concept or "", _SEPARATORS["other"])
    found = [mark for mark in tried if mark.encode() in content and _parts_values(column, mark)]
    if not found and column.concept is None:
        found = [mark for mark in ",/" if mark.encode() in content and _parts_values(column, mark)]
    return [read_with(column, column.kind, separator="".join(found))] if found else []


def _parts_values(column: Candidate, mark: str) -> bool:
    """Whether some cells have a value on either side of the mark: for emails and phones, a whole one."""
    written = column.sample.columns[str(column.recipe)]
    whole = {"email": r"@.*", "phone": rf"(\d[ .()-]*){{{_PHONE_DIGITS}}}.*"}.get(column.concept or "", r"[\pL\d].*")
    return mean(written, text.matches(written.distinct, f"{whole}[{mark}].*{whole}")) > 0.002


def _may_be_phone(column: Candidate) -> bool:
    if column.kind == "phone":
        return True
    is_open = column.kind == "code" and column.concept is None
    return is_open and mean(column.values, text.matches(column.values.distinct, rf"^\d{{{_PHONE_DIGITS},}}$")) > 0.8


def _differ_in_length(*columns: Candidate) -> bool:
    """Numbers of one length have no prefix to lose."""
    lengths = np.concatenate([text.lengths(column.rows) for column in columns])
    counts = np.bincount(lengths[lengths > 0], minlength=1)
    return counts.max() < 0.98 * counts.sum()


def _calling_codes(column: Candidate) -> list[int]:
    """Return the country codes that many of the numbers start with, with or without a plus."""
    numbers = text.code(_some_values(column, columns_of(column.recipe)[0]))
    numbers = pc.ascii_ltrim(numbers.filter(text.lengths(numbers) > 9), "0")
    starts = [pc.utf8_slice_codeunits(numbers, 0, size).value_counts().to_pylist() for size in (1, 2, 3)]
    common = [one["values"] for some in starts for one in some if one["counts"] > 0.1 * len(numbers)]
    return [code for code in country_codes() if str(code) in common] if common else []
