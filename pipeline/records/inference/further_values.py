"""Columns that hold further values of one field, such as a second phone or an earlier address."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from linkcount.pipeline.core.study import Derived, Recipe
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group, by_fill
from linkcount.pipeline.records.inference.measures import RARE, Paired

_LISTABLE = ("code", "identifier", "phone", "text")
_LEAST_BITS = 5
_MOST_FIELDS = 20
_CROSSED = 0.05  # the agreement across two columns that shows it; twice as much if both are compared already


def with_further_values(groups: list[Group], sure: SureMatches) -> list[Group]:
    """Make one field of two where a value in one column of a person's record is often in the other of another's."""
    listable = [group for group in groups if all(_is_listable(column) for column in group.values())]
    listable.sort(key=lambda group: -sum(column.filled for column in group.values()))
    is_one_list = len({name for group in groups for name in group}) == 1
    for main, further in combinations(listable[:_MOST_FIELDS], 2):
        if not further or not further.keys() <= main.keys() or (len(main) == 1 and not is_one_list):
            continue
        column = by_fill(further)[0]
        model = next((one for one in by_fill(main) if one.sample is not column.sample), main[column.sample.name])
        rows = sure.pairs(column.sample.name, model.sample.name, [*main.values(), *further.values()])
        if _is_further(main[column.sample.name], column, model, rows, is_spare=len(further) < len(main)):
            main |= {name: _any_of(main[name], one) for name, one in further.items()}
            further.clear()
    return [group for group in groups if group]


def _is_listable(column: Candidate) -> bool:
    return column.kind in _LISTABLE and column.hashed.bits > _LEAST_BITS and not isinstance(column.recipe, list)


def _is_further(
    main: Candidate, column: Candidate, model: Candidate, rows: tuple[np.ndarray, np.ndarray], is_spare: bool
) -> bool:
    if (column.kind == "text") != (main.kind == "text"):
        return False
    whose = [{word for word in one.qualifiers if not word.isdigit()} for one in (main, column)]
    if is_spare and main.concept in ("phone", "email") and (column.concept, whose[1]) == (main.concept, whose[0]):
        return True
    crossed = Paired(replace(column, kind=main.kind), model, *rows)
    if not crossed.count or crossed.same.kappa < max(_CROSSED * (1 if is_spare else 2), 4 * crossed.same.error):
        return False
    in_one_row = (main.hashes == column.hashes)[column.hashes != 0].mean()  # then it is a copy, and adds nothing
    return crossed.same.chance < RARE and crossed.same.kappa > in_one_row + _CROSSED


def _any_of(main: Candidate, further: Candidate) -> Candidate:
    members: list[Recipe] = [main.recipe]
    if isinstance(main.recipe, Derived) and main.recipe.any:
        members = main.recipe.any
    return replace(main, recipe=Derived(any=[*members, further.recipe]))
