"""A record's values in the form that the merged rows show them."""

import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Derived, Recipe, Study, columns_of
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.plan import recipes
from linkcount.pipeline.records.readers.base import cells
from linkcount.pipeline.results.export.records import Block


def as_written(block: Block, study: Study, field: str) -> pa.Array:
    """The list's own spelling of a compared value; null where the value was derived or recoded."""
    source = study.lists[block.source]
    normal = cells(block.prepared, f"field:{field}")
    if field in source.recode:
        return pa.nulls(len(normal), pa.string())
    return _written(block, source.columns.get(field, field), normal)


def _written(block: Block, recipe: Recipe, normal: pa.Array) -> pa.Array:
    nothing = pa.nulls(len(normal), pa.string())
    if isinstance(recipe, Derived) and recipe.any:
        members = [_written(block, member, normal) for member in recipe.any]
        joined = pc.binary_join_element_wise(*(member.fill_null("") for member in members), "; ")
        joined = text.substitute(joined, (r"^(; )+|(; )+$", ""), (r"(; )+", "; "))
        is_cut = any(isinstance(member, Derived) and member.part for member in recipe.any)
        return nothing if is_cut else pc.if_else(pc.equal(joined, ""), nothing, joined)
    is_whole = not isinstance(recipe, Derived) or (recipe.column and not recipe.part and not recipe.calendar)
    if not (recipe and is_whole):
        return nothing
    words = [
        pc.coalesce(*(cells(block.given, heading) for heading in _headings(block, column)), nothing).fill_null("")
        for column in columns_of(recipe)
    ]
    written = text.trim(text.substitute(pc.binary_join_element_wise(*words, " "), (r"\s\s+", " ")))
    usable = pc.and_(pc.is_valid(normal), pc.not_equal(written, ""))
    if len(words) > 1:  # more words than were compared means that a column said "unknown"
        usable = pc.and_(usable, pc.less_equal(*(pc.count_substring(one, " ") for one in (written, normal))))
    return pc.if_else(usable, written, nothing)


def iso_dates(dates: pa.Array) -> pa.Array:
    """From YYYYMMDD. An unknown part is left out at the end, and is question marks before it."""
    steps = (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"), (r"(-00)+$", ""), ("^0000", "????"), ("-00", "-??")
    for pattern, replacement in steps:
        dates = pc.replace_substring_regex(dates, pattern, replacement)
    return dates


def other_columns(block: Block, study: Study) -> dict[str, pa.Array]:
    """The columns that no field or stratum shows, by heading. A blank cell is null."""
    source = study.lists[block.source]
    shown = [source.id] if source.id else []
    for recipe, _ in recipes(study, source).values():
        if not (isinstance(recipe, Derived) and (recipe.age or recipe.part)):
            shown += columns_of(recipe)
    used = {heading for column in shown for heading in _headings(block, column)}
    values = {
        name: pc.utf8_trim_whitespace(cells(block.given, name)) for name in block.given.column_names if name not in used
    }
    return {name: pc.if_else(pc.equal(one, ""), None, one) for name, one in values.items()}


def _headings(block: Block, column: str) -> list[str]:
    """The files of one list may spell a heading differently, and then no row has a value under both spellings."""
    alike = [name for name in block.given.column_names if heading_key(name) == heading_key(column)]
    is_one_column = sum(len(block.given) - block.given[name].null_count for name in alike) <= len(block.given)
    return [column] if column in alike and not is_one_column else alike
