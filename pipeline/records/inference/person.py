"""The column, if there is one, whose repeats say that some rows of a list are one person."""

import numpy as np

from linkcount.pipeline.core.study import columns_of
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.persons import person_hashes
from linkcount.pipeline.records.cleaning.sure_matches import content_of, repeats
from linkcount.pipeline.records.inference.candidate import Candidate, Group, mean
from linkcount.pipeline.records.inference.kinds import id_column
from linkcount.pipeline.records.inference.measures import Paired
from linkcount.pipeline.records.inference.sample import Sample

_IDS = ("id", "record_id")
_LEAST_PAIRS = 10  # if the heading does not say that it is an id
_SAME_SEX = 0.9  # kappa
_RECOGNISED = 0.6  # the share of pairs with the same given name, whole name or birth date
_RECOGNISED_WITHOUT_SEX = 0.75


def person_column(sample: Sample, groups: list[Group]) -> str | None:
    """A household's or an event's number repeats too, but in rows that differ in given name, birth date and sex."""
    fields = [group[sample.name] for group in groups if sample.name in group]
    compared = {heading for column in fields for heading in columns_of(column.recipe)}
    found = []
    for heading in sorted(sample.columns.keys() - {id_column(sample)}):
        concept = meaning(heading).concept
        written = sample.columns[heading]
        is_id = concept in _IDS
        if not (is_id or (concept in (None, "national_id") and heading not in compared)):
            continue
        filled = written.count(written.filled)
        if not 0.1 * filled < np.count_nonzero(written.counts * written.filled) < filled:
            continue
        if mean(written, text.matches(written.distinct, r"^\s*\S*\d\S*\s*$")) < 0.9:
            continue
        rows = repeats(person_hashes(written, sample.name, []), content_of(one.hashed for one in fields), every=True)
        if len(rows[0]) >= (1 if is_id else _LEAST_PAIRS) and _are_one_person(fields, *rows):
            found.append((len(rows[0]), heading))
    return max(found)[1] if found else None


def _are_one_person(fields: list[Candidate], left: np.ndarray, right: np.ndarray) -> bool:
    is_known = np.zeros(len(left), bool)
    is_recognised = np.zeros(len(left), bool)
    for column in filter(_tells_relatives_apart, fields):
        mine, theirs = column.hashed.hashes[left], column.hashed.hashes[right]
        is_known |= (mine != 0) & (theirs != 0)
        is_recognised |= (mine != 0) & (mine == theirs)
    needed = _RECOGNISED_WITHOUT_SEX
    for sex in (Paired(column, column, left, right) for column in fields if column.concept == "sex"):
        if sex.count >= _LEAST_PAIRS and sex.same.chance < 0.8:
            needed = _RECOGNISED if sex.same.kappa >= _SAME_SEX else np.inf
    return bool(is_known.any() and is_recognised[is_known].mean() >= needed)


def _tells_relatives_apart(column: Candidate) -> bool:
    is_own_name = column.concept in ("given_name", "full_name") and not column.qualifiers
    return is_own_name or (column.kind == "date" and column.qualifiers == {"birth"})
