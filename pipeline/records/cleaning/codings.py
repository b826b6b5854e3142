"""Bring together the ways in which the lists code one category, such as M, Male and 1."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import pyarrow as pa

from linkcount.pipeline.records.cleaning import vocabulary
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.normalise import category_labels

Label = TypeVar("Label")
Counts = Mapping[str, int]
CrossTable = Callable[[str, str], Mapping[tuple[str, str], int]]  # the labels that two lists give the same people

FOREIGN_SHARE = 0.2  # of a list's rows, with labels that the largest list never uses
MIN_PAIRS = 3
AGREEMENT = 0.7
# A label that means "unknown" has so many pairs, which are spread over the other list's labels much as all pairs are.
LEAST_UNKNOWN = 20
SPREAD = 0.8  # the largest share with one label
UNRELATED = 0.3  # total variation distance


def fold(labels: list[str]) -> list[str]:
    return category_labels(pa.array(labels, pa.string())).to_pylist()


_SEX = dict.fromkeys(fold(vocabulary.FEMALE.split()), "female") | dict.fromkeys(fold(vocabulary.MALE.split()), "male")


def sex_coding(counts: Counts, named_sex: bool) -> dict[str, str]:
    """Return "female" or "male" for each of a list's labels that says so, if this is a column of sexes."""
    known = {label: _SEX[label] for label in counts if label in _SEX}
    if {"h", "m"} <= known.keys() and counts["h"] > counts.get("f", 0) + counts.get("w", 0):
        known["m"] = "female"  # hombre and mujer
    spelt_out = any(len(label) > 1 for label in known) or known.keys() == {"f", "m"}
    mostly = sum(counts[label] for label in known) >= 0.9 * sum(counts.values())
    return known if (named_sex or (spelt_out and mostly)) and not ("v" in counts and "f" not in counts) else {}


def align(name: str, counts: dict[str, Counts], cross: CrossTable) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the labels to change in each list, and the lists whose coding could not be matched."""
    named_sex = meaning(name).concept == "sex"
    sexes = {source: sex_coding(labels, named_sex) for source, labels in counts.items()}
    # All follow the largest list, or for sex the largest that spells out both.
    order = sorted(
        (source for source in counts if counts[source]),
        key=lambda source: (-len(set(sexes[source].values())), -sum(counts[source].values()), source),
    )
    spelling: dict[str, str] = {}
    for source in order:
        for _, label in sorted((-counts[source][label], label) for label in sexes[source]):
            sex = sexes[source][label]
            spelling.setdefault(sex, sex if label in spelling.values() else label)
    changes = {source: {label: spelling[sex] for label, sex in sexes[source].items()} for source in order}

    unmatched = []
    for source in order[1:]:
        leader = order[0]
        own = counts[source]
        target = {changes[leader].get(label, label) for label in counts[leader]}
        if _foreign_share(own, changes[source], target) < FOREIGN_SHARE:
            continue
        learnt = {old: changes[leader].get(new, new) for old, new in learn_coding(cross(source, leader)).items()}
        if not learnt and len(spelling) == 2 and {"1", "2"} <= own.keys() and "0" not in own:
            learnt = {"1": spelling["male"], "2": spelling["female"]}  # ISO 5218
        learnt = changes[source] | (learnt or _abbreviations(own, target))
        untouched = own.keys() - learnt.keys()
        changes[source] = {old: new for old, new in learnt.items() if new not in untouched or old not in target}
        if _foreign_share(own, changes[source], target) > (0.4 if sexes[leader] else 0.9):
            unmatched.append(source)
    changed = {source: {old: new for old, new in some.items() if old != new} for source, some in changes.items()}
    return changed, unmatched


def _foreign_share(counts: Counts, changes: dict[str, str], target: set[str]) -> float:
    return sum(rows for label, rows in counts.items() if changes.get(label, label) not in target) / sum(counts.values())


def learn_coding(pairs: Mapping[tuple[Label, Label], int]) -> dict[Label, Label]:
    """Match the labels that go with each other, and with little else, in the records of one person."""
    left: Counter[Label] = Counter()
    right: Counter[Label] = Counter()
    for (label, other), count in pairs.items():
        left[label] += count
        right[other] += count
    learnt = {
        label: other
        for (label, other), count in pairs.items()
        if count >= max(MIN_PAIRS, AGREEMENT * left[label], AGREEMENT * right[other])
    }
    return learnt if len(learnt) > 1 else {}  # the commonest labels of two unrelated codings would pair up


def says_nothing(table: np.ndarray) -> np.ndarray:
    """Mark the row of a cross table, if there is one, whose label means "unknown": it goes with every other label."""
    rows = table.sum(axis=1)
    others = table.sum(axis=0) - table
    shares = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
    distance = np.abs(table / np.maximum(rows, 1)[:, None] - shares).sum(axis=1) / 2
    is_spread = table.max(axis=1) < SPREAD * rows
    fits = rows * (is_spread & (rows >= LEAST_UNKNOWN) & (distance < UNRELATED) & (len(rows) > 2))
    return (fits > 0) & (fits == fits.max())


def _abbreviations(counts: Counts, target: set[str]) -> dict[str, str]:
    """Match S to Single and W to Widowed, if every label has one such partner."""
    partners = (
        {label: [other for other in target if other.startswith(label) or label.startswith(other)] for label in counts}
        if len(counts) <= 30
        else {}
    )
    learnt = {label: others[0] for label, others in partners.items() if len(others) == 1 and not label.isdigit()}
    return learnt if len(set(learnt.values())) == len(counts) > 1 else {}
