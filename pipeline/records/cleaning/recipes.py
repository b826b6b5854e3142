"""A field's values, made from one column or several."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Derived, Recipe, StudyKind, columns_of
from linkcount.pipeline.records.cleaning import dates, locations, text
from linkcount.pipeline.records.cleaning.months import months_as_numbers
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS, Normaliser
from linkcount.pipeline.records.cleaning.numbers import OLDEST, as_ranges, bounds, open_end, whole_numbers
from linkcount.pipeline.records.cleaning.several import BAR, each_value
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.names.reading import PARTS, read_names

_WORD_PARTS = {
    "initial": ((r"^\PL*(\pL\pM*).*", r"\1"),),
    "first_word": ((r"[\s,].*", ""),),
    "last_word": ((r".*[\s,]", ""),),
}


def make_field(recipe: Recipe, kind: StudyKind, columns: dict[str, Values], clean: Normaliser) -> Values:
    """`columns` holds every column that the recipe names, and it names at least one."""
    if isinstance(recipe, str):
        return clean(columns[recipe], kind, recipe)
    if isinstance(recipe, list):
        return _joined(recipe, kind, columns, clean)
    if recipe.any:
        return _any_of(recipe.any, kind, columns, clean)
    if recipe.separator:
        return _separated(recipe, kind, columns, clean)
    if recipe.latitude:
        return _location(recipe, columns, clean)
    if recipe.low:
        return _range(recipe, columns, clean)
    if recipe.date:
        return _birth_year(recipe, kind, columns, clean)
    if recipe.column and not recipe.part:
        return clean(columns[recipe.column], kind, recipe.column, recipe)
    if recipe.column and recipe.part in PARTS:
        return columns[recipe.column].replaced(
            clean.whole_names(columns[recipe.column], recipe.column).part(str(recipe.part))
        )
    if recipe.column and recipe.part not in dates.PARTS:
        whole, _ = clean.known(columns[recipe.column], kind, recipe.column)
        part = whole.replaced(text.substitute(whole.distinct, *_WORD_PARTS[str(recipe.part)]))
        return clean(part, kind, f"{recipe.column} ({recipe.part})")
    if recipe.column:
        divisor, modulus = dates.PARTS[str(recipe.part)]
        parts = _dates(recipe.column, recipe, columns, clean) // divisor % modulus
        return _spelt(parts * divisor if kind == "date" else parts, kind)
    return _spelt(_date_from_parts(recipe, columns, clean), kind)


def _joined(names: list[str], kind: StudyKind, columns: dict[str, Values], clean: Normaliser) -> Values:
    if len(names) == 1:
        return clean(columns[names[0]], kind, names[0])
    parsed_whole = kind in ("date", "number", "phone", "location", *NAME_KINDS)
    parts = [
        clean.known(columns[name], kind, name)[0] if parsed_whole else clean(columns[name], kind, name)
        for name in names
    ]
    joined = Values.of(pc.binary_join_element_wise(*(part.plain() for part in parts), " "))
    if kind in NAME_KINDS:
        return joined.replaced(read_names(joined.distinct, text.words(joined.distinct), kind))
    if parsed_whole:
        return clean(joined, kind, " + ".join(names))
    return joined.mapped({"identifier": text.code, "code": text.code, "category": text.label}.get(kind, text.words))


def _any_of(members: list[Recipe], kind: StudyKind, columns: dict[str, Values], clean: Normaliser) -> Values:
    made = [make_field(member, kind, columns, clean).plain() for member in members]
    joined = Values.of(pc.binary_join_element_wise(*made, BAR))
    return joined.replaced(each_value(joined.distinct, lambda values: values, has_main=kind in NAME_KINDS))


def _separated(recipe: Derived, kind: StudyKind, columns: dict[str, Values], clean: Normaliser) -> Values:
    name = str(recipe.column)

    def cleaned(values: pa.Array) -> pa.Array:
        return clean(Values(values, np.arange(len(values), dtype=np.int32)), kind, name, recipe).distinct

    cells, _ = clean.known(columns[name], kind, name)  # before N/A is cut at its slash
    return cells.replaced(each_value(cells.distinct, cleaned, str(recipe.separator)))


def _location(recipe: Derived, columns: dict[str, Values], clean: Normaliser) -> Values:
    latitude, longitude = (clean.known(columns[name], "location", name)[0] for name in columns_of(recipe))
    spelt = locations.as_text(*(locations.degrees(angle.distinct)[angle.index] for angle in (latitude, longitude)))
    is_given = latitude.filled[latitude.index] & longitude.filled[longitude.index]
    clean.lost["impossible"] += int(np.sum(is_given & (text.lengths(spelt) == 0)))
    return Values.of(spelt)


def _range(recipe: Derived, columns: dict[str, Values], clean: Normaliser) -> Values:
    """A blank end leaves the range open."""
    low, high = (_whole_bounds(name, columns, clean)[0] for name in columns_of(recipe))
    is_known = (low >= 0) | (high >= 0)
    spelt = as_ranges(np.maximum(low, 0), np.where(high >= 0, high, open_end(low)))
    clean.lost["impossible"] += int(np.sum(is_known & (text.lengths(spelt) == 0)))
    return Values.of(text.blanked(spelt, ~is_known))


def _birth_year(recipe: Derived, kind: StudyKind, columns: dict[str, Values], clean: Normaliser) -> Values:
    """A range of ages gives a range of years, which a field of dates cannot hold."""
    year = _dates(str(recipe.date), recipe, columns, clean) // 10_000
    youngest, oldest = _whole_bounds(str(recipe.age), columns, clean)
    clean.lost["impossible"] += int(np.sum(oldest > OLDEST))
    is_known = (youngest >= 0) & (oldest <= OLDEST) & (year > 0)
    if kind != "number":
        years = (year - youngest) * (is_known & (youngest == oldest))
        return _spelt(years * 10_000 if kind == "date" else years, kind)
    return Values.of(text.blanked(as_ranges(year - oldest, year - youngest), ~is_known))


def _date_from_parts(recipe: Derived, columns: dict[str, Values], clean: Normaliser) -> np.ndarray:
    def numbers(column: str | None) -> np.ndarray:
        if not column:
            return np.zeros(len(columns[columns_of(recipe)[0]].index), int)
        raw = columns[column]
        if column == recipe.month:
            raw = raw.replaced(months_as_numbers(raw.distinct, recipe.calendar))
        values = clean(raw, "number", column)
        return whole_numbers(values.distinct)[values.index]

    whole, impossible = dates.from_parts(
        numbers(recipe.year), numbers(recipe.month), numbers(recipe.day), recipe.calendar
    )
    clean.lost["impossible"] += int(impossible.sum())
    return whole


def _dates(column: str, recipe: Derived, columns: dict[str, Values], clean: Normaliser) -> np.ndarray:
    """Return each row's YYYYMMDD, or 0."""
    values = clean(columns[column], "date", column, recipe)
    return whole_numbers(values.distinct)[values.index]


def _whole_bounds(column: str, columns: dict[str, Values], clean: Normaliser) -> list[np.ndarray]:
    """Return the ends of each row's number or range, rounded down. They are negative where it is missing."""
    values = clean(columns[column], "number", column)
    return [
        np.floor(np.nan_to_num(end, nan=-1).clip(-1, 1e15)).astype(int)[values.index] for end in bounds(values.distinct)
    ]


def _spelt(numbers: np.ndarray, kind: StudyKind) -> Values:
    """Write each row's date or number, where 0 is missing."""
    distinct, index = np.unique(numbers, return_inverse=True)
    if kind == "date":
        return Values(dates.as_text(distinct), index.astype(np.int32))
    return Values(text.blanked(pa.array(distinct).cast(pa.string()), distinct <= 0), index.astype(np.int32))
