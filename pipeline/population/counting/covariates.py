"""The dates and places over which some list has gaps. They enter the model whether or not they are strata."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.entities.strata import strata_of
from linkcount.pipeline.population.counting.groups import Groups
from linkcount.pipeline.population.reach import gap_levels
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.codes import codes_of
from linkcount.pipeline.records.prepared import Prepared

FEWEST_RECORDS = 20  # of a level, in the sample; rarer values are mostly mistakes, and count as blank
MOST_LEVELS = 300
COVERED = 0.8  # of a field's values: its levels must hold this many
MATERIAL = 0.02  # of the people: smaller gaps are left to the doubt about heterogeneity
MOST_COVARIATES = 3
SHORT_PERIOD = 3  # years; a shorter one is split by month
_PLACES = ("category", "text", "code")


@dataclass(frozen=True)
class Covariate:
    name: str
    field: str
    divisor: int  # cuts a date down to its year or month
    codes: np.ndarray  # of its levels, ascending
    labels: Sequence[str]

    def level(self, groups: Groups) -> np.ndarray:
        """By record, from 1; 0 for a blank."""
        code = groups.code(self.field) // self.divisor
        place = np.searchsorted(self.codes, code).clip(max=len(self.codes) - 1)
        return np.where(self.codes[place] == code, place + 1, 0)

    def add_to(self, groups: Groups) -> Groups:
        level = self.level(groups)
        return groups.with_labels(self.name, ["", *self.labels], level, level == 0)


def find_covariates(
    sample: Groups, is_counted: np.ndarray, prepared: Prepared, known: list[str], lists: Iterable[int]
) -> list[Covariate]:
    """Those with gaps, in one of these lists, that the `known` columns do not explain."""
    candidates = [one for field, kind in prepared.fields.items() if (one := _candidate(sample, field, kind))]
    candidates = sorted((one for one in candidates if one.name not in known), key=lambda one: len(one.codes))
    history = sample.history(is_counted)
    people = np.flatnonzero(history)
    levels = {}
    for column in known:
        labels, level = strata_of(sample.table, sample.entity, [column])
        levels[column] = ((level + 1) * np.array([label != (None,) for label in labels])[level])[people]
    levels |= {one.name: sample.of_entities(one.level(sample))[people] for one in candidates}
    in_gaps = dict.fromkeys(levels, 0.0)
    for bit in lists if len(people) else ():
        for column, missing in gap_levels(levels, history[people], np.ones(len(people)), bit).items():
            in_gaps[column] += float(np.isin(levels[column], missing).mean())
    chosen = [one for one in candidates if in_gaps[one.name] >= MATERIAL]
    return sorted(chosen, key=lambda one: -in_gaps[one.name])[:MOST_COVARIATES]


def _candidate(sample: Groups, field: str, kind: str) -> Covariate | None:
    code = sample.code(field)
    code = code[code >= 10**7] if kind == "date" else code[code > 0]
    if not len(code) or kind not in ("date", *_PLACES):
        return None
    name, divisor = field, 1
    if kind == "date":
        first, last = np.quantile(code // 10_000, [0.02, 0.98])
        name, divisor = (f"{field}:year", 10_000) if last - first >= SHORT_PERIOD else (f"{field}:year-month", 100)
        code = code[(divisor == 10_000) | (code % 10_000 >= 100)]
    codes, records = np.unique(code // divisor, return_counts=True)
    is_common = records >= FEWEST_RECORDS
    if 1 < is_common.sum() <= MOST_LEVELS and records[is_common].sum() >= COVERED * len(code):
        return Covariate(name, field, divisor, codes[is_common], list(map(str, codes[is_common])))
    return None


def labelled(covariate: Covariate, prepared: Prepared, folder: Folder, mapper: Mapper) -> Covariate:
    """Find the words that its codes stand for."""
    if covariate.divisor == 100:
        return replace(covariate, labels=[f"{month[:4]}-{month[4:]}" for month in covariate.labels])
    if covariate.divisor > 1:
        return covariate
    words: dict[int, str] = {}
    for some in mapper(_words, [(covariate, folder, part.file) for part in prepared.parts], "name levels"):
        words |= some
    return replace(covariate, labels=[words[code] for code in covariate.codes.tolist()])


def _words(job: tuple[Covariate, Folder, str]) -> dict[int, str]:
    covariate, folder, file = job
    column = f"field:{covariate.field}"
    values = Values.of(folder.read_table(file, [column])[column]).distinct
    codes = codes_of(values, "text")
    wanted = np.flatnonzero(np.isin(codes, covariate.codes))
    return dict(zip(codes[wanted].tolist(), values.take(wanted).to_pylist(), strict=True))
