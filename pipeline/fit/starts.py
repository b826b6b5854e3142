"""The classes that a fit starts from, and what each may never become.

A better likelihood does not make a better match class, so the meaning of each class is fixed beforehand. Related
strangers (a household, the dead of one event) may share anything but one *personal* field, on which they agree only by
chance. Matches have no such field.
"""

from dataclasses import dataclass, field

import numpy as np

from pipeline.compare import outcomes as o
from pipeline.compare.scheme import Comparison, Scheme
from pipeline.fit.model import MATCH, NON_MATCH, Model, Structure

_ERROR_SCALES = {"careful match": 0.6, "careless match": 3.0}


@dataclass(frozen=True)
class Related:
    name: str
    shares: dict[str, float]  # by kind of field: how often they have the same true value
    by_chance: list[int] = field(default_factory=list)  # the fields on which they agree only by chance
    is_rare: bool = False  # close enough to a match to be mistaken for one


def personal_field(scheme: Scheme) -> int:
    """The field that best tells relatives apart."""
    for kinds in (("given_name", "name"), ("date",)):
        if (found := scheme.first_of(*kinds)) is not None:
            return found
    return int(np.argmin([sum(level.u for level in c.levels if level.grade == o.EQUAL) for c in scheme.comparisons]))


def related_classes(scheme: Scheme) -> list[Related]:
    personal, born = personal_field(scheme), scheme.first_of("date", "number")
    place = {"text": 0.9, "code": 0.9, "category": 0.4}
    time = {"date": 0.9, "number": 0.7}
    classes = [
        Related("neighbours", {"text": 0.4, "code": 0.4, "category": 0.3}, [personal]),
        Related("household", {**place, "family_name": 0.8}, [personal]),
    ]
    if born is not None and born != personal:
        classes += [
            Related("same event", {**place, **time, "category": 0.8, "number": 0.4}, [personal]),
            Related("twins", {**place, **time, "family_name": 0.9}, [personal], is_rare=True),
        ]
        if scheme.first_of("date") is not None and scheme.first_of("number") is not None:
            shares = {**place, "date": 0.9, "family_name": 0.9}
            classes.append(Related("family in one event", shares, [personal], is_rare=True))
    if len(scheme.lists) > 1:  # only the contrast between lists tells these from matches with a wrong date
        shares = {**place, **time, "given_name": 0.9, "name": 0.95, "family_name": 0.95, "category": 0.9}
        for f in (scheme.first_of("date"), scheme.first_of("number")):
            if f is not None and f != personal:
                classes.append(Related(f"namesakes of another {scheme.fields[f]}", shares, [f], is_rare=True))
    return classes


def first_guess(comparison: Comparison, side: int, error_scale: float = 1.0) -> np.ndarray:
    """The probability of each level but "missing"."""
    guess = np.array([level.m if side == MATCH else level.u for level in comparison.levels[1:]])
    guess = np.where(comparison.grades[1:] == o.EQUAL, guess, guess * error_scale)
    return guess / guess.sum()


def guesses(scheme: Scheme, related: list[Related], f: int, u: np.ndarray) -> np.ndarray:
    """[level but missing, class]: what each class is expected to look like on field f, given the random pairs' `u`."""
    comparison = scheme.comparisons[f]
    m = first_guess(comparison, MATCH)
    shares = [0.0 if f in kin.by_chance else kin.shares.get(comparison.kind, 0.0) for kin in related]
    if comparison.kind == "name":  # the family's part of a whole name is shared even where the rest is not
        family = np.array([level.outcomes[0] in (o.WORDS_SHARED, o.ONE_WORD_SHARED) for level in comparison.levels[1:]])
        kinship = [kin.shares.get("family_name", 0.0) * (f in kin.by_chance) for kin in related]
        unrelated = [share * family / family.sum() + (1 - share) * u for share in kinship]
    else:
        unrelated = [u] * len(related)
    relatives = [share * m + (1 - share) * other for share, other in zip(shares, unrelated, strict=True)]
    return np.column_stack(
        [u, *relatives, *(first_guess(comparison, MATCH, scale) for scale in _ERROR_SCALES.values())]
    )


def first_model(scheme: Scheme) -> Model:
    related = related_classes(scheme)
    independent: list[list[int]] = [[] for _ in scheme.comparisons]
    names = ["random", *(kin.name for kin in related), *_ERROR_SCALES]
    structure = Structure(scheme, names, 1 + len(related), (independent, independent))
    p = np.ones((structure.cells, len(names)))
    for f, comparison in enumerate(scheme.comparisons):
        expected = guesses(scheme, related, f, first_guess(comparison, NON_MATCH))
        for side in (NON_MATCH, MATCH):
            structure.table(p, side, f)[:, :, 1:] = expected
    everyone = scheme.pairs()
    first, second = scheme.list_pairs
    smaller = np.minimum(*np.array(scheme.records)[[first, second]])
    overlap = np.where((first != second) | (len(scheme.lists) == 1), 0.3, 0.03) * scheme.can_match
    matches = np.minimum(overlap * smaller, everyone / 4)
    kin = np.minimum(everyone / 20, everyone / max(sum(scheme.records), 1))
    pairs = np.column_stack(
        [everyone, *(kin * (0.02 if k.is_rare else 1) for k in related), 0.8 * matches, 0.2 * matches]
    )
    return Model(structure, p, np.ones((structure.cells, len(everyone))), pairs)
