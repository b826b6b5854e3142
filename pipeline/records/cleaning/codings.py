"""Bring together the ways in which the lists code one category, such as M, Male and 1."""

from collections import Counter
from collections.abc import Callable, Mapping

import pyarrow as pa

from linkcount.pipeline.records.cleaning import vocabulary
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.labels import Coding, abbreviations, learn_coding
from linkcount.pipeline.records.cleaning.normalise import category_labels

Counts = Mapping[str, int]
CrossTable = Callable[[str, str], Mapping[tuple[str, str], int]]  # the labels that two lists give the same people

FOREIGN_SHARE = 0.02  # of a list's rows, with labels that the others never use
MOST_PARTNERS = 3  # the largest lists, with which a list's people are compared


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


def align(
    name: str, counts: dict[str, Counts], cross: CrossTable, may_merge: bool
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the labels to change in each list, and the lists whose coding could not be matched.

    With `may_merge`, a larger list's labels become one where a smaller list does not tell them apart.
    """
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

    for done, source in enumerate(order[1:], 1):
        earlier = order[:done]
        # A word that an earlier list's people explained means the same here. A letter or a number need not.
        explained = {old: new for other in earlier for old, new in changes[other].items() if len(old) > 3}
        changes[source] = _followed_by(changes[source], explained, counts[source])
        own = _changed(counts[source], changes[source])
        target = sum((_changed(counts[other], changes[other]) for other in earlier), Counter[str]())
        if _may_differ(own, target):
            coding = _coding(_pooled(source, earlier, changes, cross), own, target, spelling)
            changes[source] = _followed_by(changes[source], coding.mine, counts[source])
            theirs = {old: new for old, new in coding.theirs.items() if may_merge or not new}
            changes |= {other: _followed_by(changes[other], theirs, counts[other]) for other in earlier}

    aligned = {source: _changed(counts[source], changes[source]) for source in order}
    most_foreign = 0.4 if order and sexes[order[0]] else 0.9
    unmatched = [source for source in order[1:] if _foreign_share(aligned[source], aligned[order[0]]) > most_foreign]
    changed = {source: {old: new for old, new in some.items() if old != new} for source, some in changes.items()}
    return changed, unmatched


def _pooled(
    source: str, earlier: list[str], changes: dict[str, dict[str, str]], cross: CrossTable
) -> dict[tuple[str, str], int]:
    """Add up a list's cross tables with the others, in the labels that all have so far."""
    pairs: Counter[tuple[str, str]] = Counter()
    for other in earlier[:MOST_PARTNERS]:
        for (mine, theirs), people in cross(source, other).items():
            pairs[changes[source].get(mine, mine), changes[other].get(theirs, theirs)] += people
    return {pair: people for pair, people in pairs.items() if all(pair)}


def _may_differ(own: Counts, target: Counts) -> bool:
    """Two lists may use the same numbers for different things."""
    is_numbered = len(own) > 1 and all(map(str.isdigit, own))
    return is_numbered or max(_foreign_share(own, target), _foreign_share(target, own)) >= FOREIGN_SHARE


def _coding(pairs: Mapping[tuple[str, str], int], own: Counts, target: Counts, sexes: dict[str, str]) -> Coding:
    coding = learn_coding(pairs, own, target)
    if not coding.mine and len(sexes) == 2 and {"1", "2"} <= own.keys() - target.keys() and "0" not in own:
        return Coding({"1": sexes["male"], "2": sexes["female"]})  # ISO 5218
    # Where most labels prove to be abbreviations, so are the rare ones, whose people are too few to show it.
    shortened = [old for old, new in coding.mine.items() if new and abbreviations([old], [new])]
    is_shortened = 2 * sum(own[label] for label in shortened) > sum(own.values())
    taken = {*own, *coding.mine.values(), *coding.theirs}
    left = [label for label in own if label not in coding.mine and label not in target]
    spelt = abbreviations(left, [label for label in target if label not in taken])
    if is_shortened or (len(spelt) == len(left) > 1 and 2 * len(left) > len(own)):
        coding.mine |= spelt
    return coding


def _changed(counts: Counts, changes: Mapping[str, str]) -> Counter[str]:
    changed: Counter[str] = Counter()
    for label, rows in counts.items():
        changed[changes.get(label, label)] += rows
    del changed[""]
    return changed


def _followed_by(first: dict[str, str], second: dict[str, str], labels: Counts) -> dict[str, str]:
    halfway = {label: first.get(label, label) for label in labels}
    return {label: second.get(new, new) for label, new in halfway.items()}


def _foreign_share(counts: Counts, target: Counts) -> float:
    return sum(rows for label, rows in counts.items() if label not in target) / max(sum(counts.values()), 1)
