"""The rules by which a run's records are counted: what the study states, and what a sample of the entities shows."""

from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.settings import Condition
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.entities.strata import MOST_STRATA, strata_of
from linkcount.pipeline.population.counting.copies import Copying, find_copying, is_copy
from linkcount.pipeline.population.counting.covariates import Covariate, find_covariates
from linkcount.pipeline.population.counting.groups import Groups
from linkcount.pipeline.population.counting.hints import Hints
from linkcount.pipeline.population.counting.vague import Vagueness
from linkcount.pipeline.records.conditions import meets, refuse_unknown
from linkcount.pipeline.records.prepared import Prepared

# Why a record is not counted. The first that applies is given.
REASONS = ("filtered", "several_people", "nameless", "too_few_values", "copy")
COUNTED = -1
INSIDE = "inside"


@dataclass(frozen=True)
class Rules:
    study: Study
    lists: list[str]
    fields: list[str]
    vagueness: Vagueness
    numbered_names: np.ndarray  # bool[lists]: most names start with a number, which is then no number of people
    copying: tuple[Copying, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    hints: tuple[Hints, ...] = ()

    @staticmethod
    def learn(sample: Groups, step: int, study: Study, scheme: Scheme, prepared: Prepared) -> "Rules":
        """The covariates still have their codes for labels."""
        for setting, column, condition in _conditions(study):
            refuse_unknown(sample.labels(column)[0], condition, setting)
        lists = scheme.lists
        several = np.bincount(sample.source, sample.table["people"].to_numpy() > 1, len(lists))
        numbered = 2 * several > np.bincount(sample.source, minlength=len(lists))
        rules = Rules(study, lists, scheme.fields, Vagueness.learn(sample, scheme), numbered)

        named = {bit: study.lists[name].copies for bit, name in enumerate(lists)}
        # Without names, the linkage itself picks out the pairs that agree exactly, so they are no sign of copying.
        unstated_copies: list[int] | None = [] if scheme.first_of("given_name", "family_name", "name") is None else None
        stated = {
            bit: unstated_copies if names is None else list(map(lists.index, names)) for bit, names in named.items()
        }
        copying = find_copying(sample, rules.reasons(sample) == COUNTED, scheme.fields, stated)
        rules = replace(rules, copying=tuple(copying))

        is_counted = rules.reasons(sample) == COUNTED
        sample = rules.labelled(sample, is_counted)
        unstated = [bit for bit, name in enumerate(lists) if study.lists[name].reach is None]
        covariates = find_covariates(sample, is_counted, prepared, rules.modelled, unstated)
        hints = [
            Hints.learn(sample, step, column, prepared.fields) for column in [*study.population.by, *rules.filters]
        ]
        return replace(rules, covariates=tuple(covariates), hints=tuple(filter(None, hints))).within_limit(sample, step)

    @property
    def modelled(self) -> list[str]:
        """The columns of the table that is estimated: the strata, then the covariates."""
        stated = [column for name in self.lists for column in self.study.lists[name].reach or ()]
        return list(dict.fromkeys([*self.study.population.by, *stated, *(one.name for one in self.covariates)]))

    @property
    def filters(self) -> list[str]:
        return [f"{column}:where" for column in self.study.population.where or ()]

    @property
    def areas(self) -> dict[int, str]:
        return {bit: f"{name}:area" for bit, name in enumerate(self.lists) if self.study.lists[name].area}

    @property
    def columns(self) -> list[str]:
        """All that entities are counted by."""
        return [*self.modelled, *self.filters, *(one.name for one in self.hints), *self.areas.values()]

    def meets(self, labels: list[str], column: str, condition: Condition) -> np.ndarray:
        return meets(labels, condition, self.study.fields.get(column) == "date", f"the condition on {column!r}")

    def people(self, groups: Groups) -> np.ndarray:
        """How many people each record stands for."""
        people = np.where(self.numbered_names[groups.source], 1, groups.table["people"].to_numpy())
        for bit, name in enumerate(self.lists):
            if column := self.study.lists[name].people:
                labels, index = groups.labels(column)
                stated = np.array([int(label) if label.isdecimal() and len(label) < 9 else 1 for label in labels])
                people = np.where(groups.source == bit, np.maximum(people, stated[index]), people)
        return people

    def reasons(self, groups: Groups) -> np.ndarray:
        """By record: its place in REASONS, or COUNTED."""
        is_filtered = np.zeros(len(groups.source), bool)
        for bit, name in enumerate(self.lists):
            for column, condition in (self.study.lists[name].where or {}).items():
                labels, index = groups.labels(column)
                is_filtered |= (groups.source == bit) & ~self.meets(labels, column, condition)[index]
        reason = np.select([is_filtered, self.people(groups) > 1, *self.vagueness.of(groups)], range(4), COUNTED)
        reason[is_copy(groups, reason == COUNTED, self.fields, self.copying)] = REASONS.index("copy")
        return reason

    def ranked(self, groups: Groups) -> Groups:
        """Leave each entity only the labels of its best list that has one. Unranked lists come last, as equals."""
        if not (rank := self.study.population.rank):
            return groups
        place = np.array([rank.index(name) if name in rank else len(rank) for name in self.lists])[groups.source]
        for column in self.study.population.by:
            labels, index = groups.labels(column)
            is_blank = index == len(labels) - 1
            best = np.full(len(index), len(rank))
            np.minimum.at(best, groups.entity[~is_blank], place[~is_blank])
            groups = groups.with_labels(column, labels[:-1], index, is_blank | (place > best[groups.entity]))
        return groups

    def labelled(self, groups: Groups, is_counted: np.ndarray) -> Groups:
        """With all the `columns`. A record that is not counted has no vote."""
        for covariate in self.covariates:
            groups = covariate.add_to(groups)
        for name, (column, condition) in zip(self.filters, (self.study.population.where or {}).items(), strict=True):
            labels, index = groups.labels(column)
            is_met = self.meets(labels, column, condition)[index]
            groups = groups.with_labels(name, ["outside", INSIDE], is_met.astype(int), index == len(labels) - 1)
        for column in [*self.modelled, *self.filters] if not is_counted.all() else ():
            labels, index = groups.labels(column)
            groups = groups.with_labels(column, labels[:-1], index, ~is_counted | (index == len(labels) - 1))
        for bit, name in self.areas.items():
            labels, index = groups.labels(str(self.study.lists[self.lists[bit]].area))
            groups = groups.with_labels(name, labels[:-1], index, (groups.source != bit) | (index == len(labels) - 1))
        for hints in self.hints:
            groups = hints.add_to(groups, len(self.lists))
        return self.ranked(groups)

    def within_limit(self, sample: Groups, step: int) -> "Rules":
        """Give up hints, and then covariates, while they split the people into too many groups."""
        rules = self
        while rules.hints or rules.covariates:
            table = rules.labelled(sample, np.ones(len(sample.entity), bool)).table
            if len(strata_of(table, sample.entity, rules.columns)[0]) * min(step, 4) <= MOST_STRATA * 0.8:
                break
            rules = (
                replace(rules, hints=rules.hints[:-1])
                if rules.hints
                else replace(rules, covariates=rules.covariates[:-1])
            )
        return rules


def _conditions(study: Study) -> list[tuple[str, str, Condition]]:
    sections = {"population.where": study.population.where}
    for name, source in study.lists.items():
        sections |= {f"lists.{name}.where": source.where, f"lists.{name}.reach": source.reach}
    return [(f"{key}.{column}", column, one) for key, some in sections.items() for column, one in (some or {}).items()]
