"""A field's values, made from one column or several."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Derived, Kind, Recipe
from linkcount.pipeline.records.cleaning import dates, text
from linkcount.pipeline.records.cleaning.months import months_as_numbers
from linkcount.pipeline.records.cleaning.normalise import Normaliser
from linkcount.pipeline.records.cleaning.numbers import whole_numbers
from linkcount.pipeline.records.cleaning.values import Values

OLDEST = 125
# A whole name is "Given Family" or "Family, Given".
_WORD_PARTS = {
    "initial": ((r"^\PL*(\pL\pM*).*", r"\1"),),
    "first_word": ((r"[\s,].*", ""),),
    "last_word": ((r".*[\s,]", ""),),
    "given_name": ((r"^[^,]*,(.*)|^([^,]*)\s\S+$", r"\1\2"),),
    "family_name": ((r"^([^,]*),.*|^[^,]*\s(\S+)$|^\S*$", r"\1\2"),),
}


def make_field(recipe: Recipe, kind: Kind, columns: dict[str, Values], clean: Normaliser) -> Values:
    """`columns` holds every column that the recipe names, and it names at least one."""
    if isinstance(recipe, str):
        return clean(columns[recipe], kind, recipe)
    if isinstance(recipe, list):
        return _joined(recipe, kind, columns, clean)
    if recipe.column and recipe.part not in dates.PARTS:
        whole, _ = clean.known(columns[recipe.column], kind, recipe.column)
        part = whole.replaced(text.substitute(whole.distinct, *_WORD_PARTS[str(recipe.part)]))
        return clean(part, kind, f"{recipe.column} ({recipe.part})")
    numbers = _from_dates(recipe, columns, clean)
    if kind == "date" and (recipe.age or recipe.part):
        numbers = numbers * dates.PARTS[recipe.part or "year"][0]
    distinct, index = np.unique(numbers, return_inverse=True)
    spelt = (
        dates.as_text(distinct) if kind == "date" else text.blanked(pa.array(distinct).cast(pa.string()), distinct <= 0)
    )
    return Values(spelt, index.astype(np.int32))


def _joined(names: list[str], kind: Kind, columns: dict[str, Values], clean: Normaliser) -> Values:
    if len(names) == 1:
        return clean(columns[names[0]], kind, names[0])
    parsed_whole = kind in ("date", "number")
    parts = [
        clean.known(columns[name], kind, name)[0] if parsed_whole else clean(columns[name], kind, name)
        for name in names
    ]
    joined = Values.of(pc.binary_join_element_wise(*(part.plain() for part in parts), " "))
    if parsed_whole:
        return clean(joined, kind, " + ".join(names))
    return joined.mapped({"identifier": text.code, "code": text.code, "category": text.label}.get(kind, text.words))


def _from_dates(recipe: Derived, columns: dict[str, Values], clean: Normaliser) -> np.ndarray:
    """Return a number for each row, 0 where missing: a date, a part of one, or a birth year."""

    def numbers(column: str, kind: Kind) -> np.ndarray:
        values = clean(columns[column], kind, column)
        return whole_numbers(values.distinct)[values.index]

    if recipe.column:
        divisor, modulus = dates.PARTS[str(recipe.part)]
        return numbers(recipe.column, "date") // divisor % modulus
    if recipe.date and recipe.age:
        year = numbers(recipe.date, "date") // 10_000
        ages = clean(columns[recipe.age], "number", recipe.age)
        age = whole_numbers(text.substitute(ages.distinct, (r"\..*", "")))[ages.index]
        possible = (age >= 0) & (age <= OLDEST)
        clean.lost["impossible"] += int((~possible).sum())
        return np.where(possible & (year > 0) & ages.filled[ages.index], year - age, 0)

    if recipe.month:
        columns = columns | {recipe.month: columns[recipe.month].mapped(months_as_numbers)}
    nothing = np.zeros(len(next(iter(columns.values())).index), int)
    parts = [numbers(column, "number") if column else nothing for column in (recipe.year, recipe.month, recipe.day)]
    whole, impossible = dates.from_parts(*parts)
    clean.lost["impossible"] += int(impossible.sum())
    return whole
