"""The kind of each field, where the way that one person's records differ shows it."""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.core.study import StudyKind
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.sure_matches import LEAST_PAIRS
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group, by_fill, differ_in_script, mean
from linkcount.pipeline.records.inference.kinds import FEW
from linkcount.pipeline.records.inference.measures import Paired
from linkcount.pipeline.records.inference.readings import as_number

_RECODED = 0.2  # more agreement by coding than by value
_NEARER = 0.65  # the chance that one person's two numbers are nearer than two strangers', which is 0.5 for a code
_LEAST_COUNTS = 8  # values of a quantity that starts at 0


def settle_kinds(groups: list[Group], sure: SureMatches) -> list[Group]:
    settled = []
    for group in groups:
        first, *others = by_fill(group)
        kind = _kind(first, others or [first], sure)
        settled.append(
            {name: replace(one, kind=kind) if kind and kind != one.kind else one for name, one in group.items()}
        )
    return settled


def _kind(first: Candidate, others: list[Candidate], sure: SureMatches) -> StudyKind | None:
    columns = [first, *others]
    if any(column.kind not in ("category", "code", "number", "text") for column in columns):
        return None
    if any(_is_recoded(first, other, sure) for other in others if other is not first):
        return "category"
    if any(column.concept for column in columns):
        return None
    numbers = [number for column in columns for number in column.remembered(as_number)]
    if len(numbers) < len(columns) or any(map(_is_padded, columns)):
        return None
    # Neighbouring codes of a category are often confused, so a column of few values must look like a count.
    is_count = first.distinct >= _LEAST_COUNTS and text.among(numbers[0].values.distinct, ["0"]).any()
    paired = sure.paired(numbers[0], numbers[1]) if first.distinct > FEW or is_count else None
    return "number" if paired and _is_quantity(paired) else None


def _is_recoded(one: Candidate, other: Candidate, sure: SureMatches) -> bool:
    """Whether the two have labels of their own for the same things. Words in two scripts are respelt instead."""
    if differ_in_script(one, other):
        return False
    paired = sure.paired(one, other) if {one.kind, other.kind} not in ({"number"}, {"category"}) else None
    return bool(paired and paired.coded > max(paired.same.kappa, 0.3) + _RECODED)


def _is_padded(column: Candidate) -> bool:
    return column.kind == "code" and mean(column.values, text.matches(column.values.distinct, r"^0\d\d\d")) > 0.01


def _is_quantity(paired: Paired) -> bool:
    """A quantity drifts, so that unequal values are near. A code is mistyped in a digit or two, or replaced."""
    mine, theirs = paired.middles
    differs = mine != theirs
    if differs.sum() < max(LEAST_PAIRS, 0.05 * len(mine)):
        return False
    apart = np.abs(mine - np.roll(theirs, 1))[differs]
    apart = apart[apart > 0]
    gaps = np.sort(np.abs(mine - theirs)[differs])
    nearer = (np.searchsorted(gaps, apart) + np.searchsorted(gaps, apart, "right")) / 2 / len(gaps)
    unequal = [(one, other) for one, other in zip(*paired.texts, strict=True) if one != other]
    mistyped = np.mean([_is_slip(one, other) for one, other in unequal])
    return bool(len(apart) and nearer.mean() > _NEARER and mistyped < 0.5)


def _is_slip(one: str, other: str) -> bool:
    """Whether two long numbers differ in one digit, or in the order of their digits."""
    if len(one) != len(other) or len(one) < 4:
        return False
    return sorted(one) == sorted(other) or sum(a != b for a, b in zip(one, other, strict=True)) == 1
