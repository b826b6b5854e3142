"""Count the buckets by a run's rules."""

from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.population.capture_counts import CaptureCounts, add_counts, count_vectors
from linkcount.pipeline.population.correction import copies_of
from linkcount.pipeline.population.counting.groups import Groups
from linkcount.pipeline.population.counting.rules import COUNTED, REASONS, Rules
from linkcount.pipeline.population.strata import add_by


@dataclass(frozen=True)
class Counted:
    linked: CaptureCounts  # every published entity, by the study's strata
    counted: CaptureCounts  # by the rules' columns, from the records that count
    left_out: np.ndarray  # [2, reasons, lists]: records, and the people that they stand for
    contradictions: np.ndarray  # [columns of strata]: the entities whose records disagree

    def __add__(self, other: "Counted") -> "Counted":
        return Counted(
            add_counts([self.linked, other.linked]),
            add_counts([self.counted, other.counted]),
            self.left_out + other.left_out,
            self.contradictions + other.contradictions,
        )


def count_bucket(resolved: Folder, rules: Rules, bucket: int) -> Counted:
    groups = Groups(resolved.read_table(f"groups/{bucket}.arrow"))
    drawn = resolved.read_arrays(f"groups/{bucket}.npz")
    lists = len(rules.lists)
    by = rules.study.population.by
    reason = rules.reasons(groups)
    is_counted = reason == COUNTED
    linked = counted = count_vectors(rules.labelled(groups, is_counted).table, drawn, is_counted, lists, rules.columns)
    if rules.columns != by or not is_counted.all():
        no_draws = drawn | {"draws": drawn["draws"][:, :0]}
        linked = count_vectors(rules.ranked(groups).table, no_draws, np.ones_like(is_counted), lists, by)

    cell = (reason * lists + groups.source)[~is_counted]
    left_out = add_by(cell, np.array([np.ones(len(cell)), rules.people(groups)[~is_counted]]), len(REASONS) * lists)
    contradictions = np.array([_contradictions(groups, is_counted, column) for column in by], int)
    return Counted(
        replace(linked, counts=linked.counts[:, :1]), counted, left_out.reshape(2, -1, lists), contradictions
    )


def _contradictions(groups: Groups, is_counted: np.ndarray, column: str) -> int:
    labels, index = groups.labels(column)
    votes = is_counted & (index < len(labels) - 1)
    highest = np.zeros(len(index), index.dtype)
    np.maximum.at(highest, groups.entity[votes], index[votes])
    return len(np.unique(groups.entity[votes & (index != highest[groups.entity])]))


def errors_of(counted: CaptureCounts, resolved: Resolved) -> Resolved:
    """The linkage errors among the records that count, in the finer strata that they are counted by.

    Each of those strata has the rates of the study's stratum that it lies in, for the pairs of records that it holds.
    """
    records = copies_of(counted.vector, len(resolved.lists))
    first, second = np.triu_indices(len(resolved.lists))
    pairs = np.where(
        first == second, records[:, first] * (records[:, first] - 1) / 2, records[:, first] * records[:, second]
    )
    held = add_by(counted.stratum, pairs.T * counted.counts[:, 1:].mean(axis=1), len(counted.strata)).T

    # Leaving records out can give an entity labels that no entity had. It then takes the overall rates.
    number = {stratum: row for row, stratum in enumerate(resolved.strata)}
    row = np.array([number.get(stratum[: len(resolved.by)], -1) for stratum in counted.strata], np.int64)

    def of_strata(numbers: np.ndarray) -> np.ndarray:
        return np.vstack([numbers, numbers.sum(axis=0)])[row]

    share = held / np.maximum(of_strata(resolved.matches - resolved.unseen + resolved.overdrawn), 1)
    tables = {name: value for name, value in vars(resolved).items() if isinstance(value, np.ndarray)}
    return replace(
        resolved, strata=counted.strata, **{name: of_strata(value) * share for name, value in tables.items()}
    )
