"""Choose among a column's readings by its agreement with the others of its field."""

from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group, by_fill, can_meet
from linkcount.pipeline.records.inference.measures import RARE
from linkcount.pipeline.records.inference.readings import calendar_of, readings

GAIN = 0.01  # in agreement, for which another reading is taken
_LEAST_AGREEMENT = 0.1
_PLAIN_ENOUGH = 0.5  # dates and numbers that agree so well as they are written need no other reading


def reread(groups: list[Group], sure: SureMatches) -> None:
    is_one_list = len({name for group in groups for name in group}) == 1
    for group in groups:
        first, *others = sorted(by_fill(group), key=lambda column: column.kind != "date")
        if is_one_list and first.kind not in (*NAME_KINDS, "date", "number", "location"):
            group[first.sample.name] = _better_reading(first, first, sure)
        for other in others:
            first, group[other.sample.name] = best_readings(first, other, sure)
            group[first.sample.name] = first


def best_readings(one: Candidate, other: Candidate, sure: SureMatches) -> tuple[Candidate, Candidate]:
    other = _better_reading(other, one, sure)
    return _better_reading(one, other, sure), other


def _better_reading(column: Candidate, model: Candidate, sure: SureMatches) -> Candidate:
    """Return the reading of the column that agrees best with `model`, or with itself if that is the column."""
    present = sure.paired(column, model) if can_meet(column, model) else None
    is_plain = column.kind in ("date", "number") and not calendar_of(column) and not column.has_ambiguous_dates
    if is_plain and present and present.same.kappa > _PLAIN_ENOUGH:
        return column
    best = column
    least = present.same.kappa + GAIN if present and not column.has_ambiguous_dates else _LEAST_AGREEMENT
    for reading in readings(column, model):
        paired = sure.paired(reading, reading if model is column else model)
        if not paired or paired.same.kappa <= max(least, 4 * paired.same.error):
            continue
        # A piece of an address, such as its town, agrees more often too, but so it does between strangers.
        if not (present and reading.has_several and paired.same.chance > 4 * present.same.chance + RARE):
            best = reading
            least = paired.same.kappa
    return best
