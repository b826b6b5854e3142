"""What the other fields say of a person's label: who else died that day in that village, who else has that name.

The evidence is summed up in one further column, the hint. It need not be calibrated, since imputation learns from the
labelled people how far each hint can be trusted. Their own label therefore has no part in their hint.

The hint also says which lists hold the person and leave the label blank. Where another list supplies the label, that
shows whether a list is more often silent about some labels, as a prosecutor may be about the state.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.study import Kind
from linkcount.pipeline.entities.strata import strata_of
from linkcount.pipeline.population.counting.groups import Groups

MANY_BLANKS = 0.05  # of the people; for fewer, the strata and the lists are predictors enough
MOST_LABELS = 20
MOST_KEYS = 3
PRIOR_PEOPLE = 1.5  # the weight of the labels' overall shares, beside those of the people who share a key
LEAST_GAIN = 0.01  # in log likelihood for each person
CONFIDENCE = (0.55, 0.75, 0.9)


@dataclass(frozen=True)
class _Key:
    """The labels of the sampled people, by their values of some fields."""

    fields: tuple[str, ...]
    values: np.ndarray  # ascending
    people: np.ndarray  # [values, labels]

    def evidence(self, groups: Groups, own: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """[entities, labels]: log likelihood ratios. `own` is what each entity itself added to `people`."""
        values = _key_values(groups, self.fields)
        place = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        others = (self.people[place] - own) * ((self.values[place] == values) & (values != 0))[:, None]
        others = np.maximum(others, 0)
        return np.log((others / prior + PRIOR_PEOPLE) / (others.sum(axis=1, keepdims=True) + PRIOR_PEOPLE))


@dataclass(frozen=True)
class Hints:
    column: str
    labels: list[str]
    prior: np.ndarray
    step: int  # of the sample
    keys: tuple[_Key, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.column}:hint"

    @staticmethod
    def learn(sample: Groups, step: int, column: str, fields: dict[str, Kind]) -> "Hints | None":
        """Add the keys that best predict the known labels, one by one. None if there are too few blanks to matter."""
        labels = sorted(sample.labels(column)[0][:-1])
        if not 1 < len(labels) <= MOST_LABELS:
            return None
        own = _own_labels(sample, column, labels)
        is_labelled = own.any(axis=1)
        if not 0 < is_labelled.sum() <= (1 - MANY_BLANKS) * len(np.unique(sample.entity)):
            return None
        hints = Hints(column, labels, (own.sum(axis=0) + 0.5) / (own.sum() + len(labels) / 2), step)

        others = [field for field in fields if field != column]
        dates = [field for field in others if fields[field] == "date"]
        places = [field for field in others if fields[field] in ("category", "text", "code")]
        keys = []
        for some in [*((field,) for field in others), *product(dates, places)]:
            values, place = np.unique(_key_values(sample, some)[is_labelled], return_inverse=True)
            people = np.zeros((len(values), len(labels)), np.float32)
            np.add.at(people, place, own[is_labelled])
            keys.append(_Key(some, values, people))
        evidence = [key.evidence(sample, own, hints.prior)[is_labelled] for key in keys]

        def fit(log_odds: np.ndarray) -> float:
            return float(np.mean((log_odds * own[is_labelled]).sum(axis=1) - np.log(np.exp(log_odds).sum(axis=1))))

        so_far = np.broadcast_to(np.log(hints.prior), own[is_labelled].shape)
        for _ in range(min(MOST_KEYS, len(keys))):
            gains = [fit(so_far + more) - fit(so_far) for more in evidence]
            best = int(np.argmax(gains))
            if gains[best] < LEAST_GAIN:
                break
            so_far = so_far + evidence.pop(best)
            hints = replace(hints, keys=(*hints.keys, keys.pop(best)))
        return hints

    def add_to(self, groups: Groups, lists: int) -> Groups:
        """The hint is a number: the best guess with its confidence, times 2^lists, plus the silent lists."""
        own = _own_labels(groups, self.column, self.labels) * groups.is_sampled(self.step)[:, None]
        odds = self.prior * np.exp(sum((key.evidence(groups, own, self.prior) for key in self.keys), 0 * own))
        confidence = np.searchsorted(CONFIDENCE, odds.max(axis=1) / odds.sum(axis=1))
        guess = np.where(confidence > 0, odds.argmax(axis=1) * len(CONFIDENCE) + confidence, 0)
        labels, index = groups.labels(self.column)
        is_blank = index == len(labels) - 1
        silent = groups.history(is_blank) & ~groups.history(~is_blank)
        hints, hint = np.unique((guess << lists | silent)[groups.entity], return_inverse=True)
        return groups.with_labels(self.name, list(map(str, hints)), hint, np.zeros(len(hint), bool))


def _own_labels(groups: Groups, column: str, labels: list[str]) -> np.ndarray:
    """bool[entities, labels]; all false for a blank, and for a row that is no entity."""
    strata, stratum = strata_of(groups.table, groups.entity, [column])
    is_label = np.array([[label == (name,) for name in labels] for label in strata], bool).reshape(-1, len(labels))
    return is_label[stratum] & (groups.entity == np.arange(len(stratum)))[:, None]


def _key_values(groups: Groups, fields: tuple[str, ...]) -> np.ndarray:
    """By entity; 0 if one of the fields is blank."""
    key = np.ones(len(groups.entity), np.uint64)
    for field in fields:
        code = groups.of_entities(groups.code(field)).astype(np.uint64)
        key = mix(key, code) * ((code != 0) & (key != 0))
    return key
