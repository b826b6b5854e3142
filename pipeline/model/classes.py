"""The classes of related strangers, and what each may never become.

A better likelihood does not make a better match class, so the meaning of each class is fixed beforehand. Related
strangers (a household, the dead of one event) may share anything but one *personal* field, on which they agree only by
chance. Matches have no such field.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.shrinkage import cap
from linkcount.pipeline.model.topics import PERSONAL, WHEN, fields_on, personal_field, topics_of

TWINS = "twins"
NAMESAKES = "common namesakes"
MATCH_LIKENESS = 3  # see `likeness`


@dataclass(frozen=True)
class Kin:
    """A class of related strangers, in terms of the fields' topics; see `topics_of`."""

    name: str
    shares: dict[str, float]  # the first guess at how often they have the same true value
    differs: tuple[str, ...] = (PERSONAL,)  # on these they agree only by chance
    seldom: tuple[str, ...] = ()  # on these most differ, or they would belong to a closer class
    needs: tuple[tuple[str, ...], ...] = ()  # it exists if there is a field of one topic from each of these
    is_rare: bool = False  # close enough to a match to be mistaken for one


_HOME = {"place": 0.9, "category": 0.4}
_TIME = {"date": 0.9, "event date": 0.9, "age": 0.7}
_ALL_BUT_NAMES = (*_TIME, "name", "relative", "place", "identifier", "other")
_WHOLLY_ALIKE = _HOME | _TIME | {"given name": 0.9, "name": 0.95, "family name": 0.95, "category": 0.9}
KIN = (
    Kin("neighbours", {"place": 0.4, "category": 0.3}, seldom=("family name", WHEN)),
    # Children are sometimes listed under a parent's number.
    Kin("household", _HOME | {"family name": 0.8, "relative": 0.5, "identifier": 0.01}, seldom=(WHEN,)),
    Kin("same event", _HOME | _TIME | {"category": 0.8, "age": 0.4}, seldom=("family name",), needs=((WHEN,),)),
    Kin(TWINS, _HOME | _TIME | {"family name": 0.9, "relative": 0.9}, needs=((WHEN,), ("date", "age")), is_rare=True),
    Kin(
        "family in one event",
        _HOME | {"date": 0.9, "event date": 0.9, "family name": 0.9, "relative": 0.2},
        seldom=("age",),
        needs=((WHEN,), ("date", "event date"), ("event date", "age")),
        is_rare=True,
    ),
    Kin(
        "siblings in one event",
        _HOME | {"date": 0.9, "event date": 0.9, "family name": 0.9, "relative": 0.9},
        seldom=("age",),
        needs=((WHEN,), ("date", "event date"), ("event date", "age"), ("relative",)),
        is_rare=True,
    ),
    # Some common names go together, by custom or because they are really titles.
    Kin(
        NAMESAKES,
        {"given name": 0.9, "family name": 0.9},
        differs=_ALL_BUT_NAMES,
        needs=(("given name",), ("family name",)),
    ),
)
# Where no field names a person, strangers of one age and walk of life are alike in everything. They are as common
# within a list as between two, which matches are not.
_PEERS = dict.fromkeys(("age", "category", "place", "other"), 0.65)
# Each also gets a class of people who differ in nothing else, such as a father and a son of one name.
_MAY_ALONE_DIFFER = (("event date", "date"), ("age",))


@dataclass(frozen=True)
class Related:
    """A class of related strangers, in terms of one scheme's fields."""

    name: str
    shares: dict[str, float]  # by topic
    by_chance: list[int]
    seldom: list[int]
    is_rare: bool

    def described(self, scheme: Scheme) -> dict[str, Any]:
        by_field = zip(scheme.fields, topics_of(scheme), strict=True)
        return {
            "first_guess_at_sharing": {field: self.shares.get(topic, 0.0) for field, topic in by_field},
            "only_by_chance": [scheme.fields[f] for f in self.by_chance],
            "seldom": [scheme.fields[f] for f in self.seldom],
            "looks_like_matches": self.is_rare,
        }


def related_classes(scheme: Scheme) -> list[Related]:
    fields = cache(partial(fields_on, scheme))

    classes = [
        Related(kin.name, kin.shares, fields(kin.differs), fields(kin.seldom), kin.is_rare)
        for kin in KIN
        if all(map(fields, kin.needs))
    ]
    if len(scheme.lists) > 1 and scheme.comparisons[personal_field(scheme)].kind in ("number", "category"):
        classes.append(Related("peers", _PEERS, [], [], True))
        classes.append(Related("peers of another age", _PEERS, [personal_field(scheme)], [], True))
    if len(scheme.lists) > 1:  # only the contrast between lists tells these from matches with a wrong date
        for f in (found[0] for found in map(fields, _MAY_ALONE_DIFFER) if found):
            if f != personal_field(scheme):
                classes.append(Related(f"namesakes of another {scheme.fields[f]}", _WHOLLY_ALIKE, [f], [], True))
    return classes


def likeness(structure: Structure) -> np.ndarray:
    """For each class: 0 for random pairs, 1 for relatives, 2 for look-alikes and 3 for matches."""
    return np.array(
        [0, *(1 + kin.is_rare for kin in related_classes(structure.scheme)), MATCH_LIKENESS, MATCH_LIKENESS]
    )


def constrain_relatives(
    structure: Structure, related: list[Related], f: int, p: np.ndarray, u: np.ndarray, m: np.ndarray, sizes: np.ndarray
) -> None:
    """Mend the relatives in field f's table `p[context, context, level, class]`.

    `u[level]` is what strangers do, `m` is the matches' table, and `sizes[class]` are the numbers of pairs.
    """
    scheme = structure.scheme
    personal = personal_field(structure.scheme)
    comparison = scheme.comparisons[f]
    topic = topics_of(scheme)[f]
    alike = comparison.grades[1:] >= o.ALIKE
    # Sex follows the given name, so relatives with names of their own must often differ on it too.
    is_sex = personal in structure.parents[NON_MATCH][f] and comparison.kind == "category" and u[alike].sum() > 0.4
    if is_sex:
        u = u * (1 - PRIORS.other_sex * u[~alike].sum()) / u[alike].sum()
    for c, kin in enumerate(related, 1):
        is_defining = kin.shares.get(topic, 0) >= PRIORS.defining
        is_large = sizes[c] > PRIORS.homes_with_one_id * sizes[structure.side(MATCH)].sum()
        may_share_id = "identifier" in kin.shares and is_large
        is_personal = f in kin.by_chance or (is_sex and personal in kin.by_chance)
        if is_personal or (topic == "identifier" and not may_share_id):
            _hold_to_chance(p[..., c], comparison, kin, u)
        elif kin.name == NAMESAKES and is_defining:
            _hold_below(p[..., c], alike & ~_is_common(comparison, sum(scheme.records)), u)
        elif f in kin.seldom:
            cap(p[..., c], alike, max(PRIORS.seldom, u[alike].sum()))
        elif is_defining and kin.is_rare:
            p[..., c] = m  # two people with one true value differ on it just as one person's records do
        elif is_defining:
            cap(p[..., c], ~alike, PRIORS.mostly)  # or the class would leave its post to model some larger group
        if f != personal and f not in kin.by_chance:
            # Or the class would shed its likest pairs, and the matches take them up, at no cost in likelihood.
            least = p[..., alike, :1].sum(axis=-2) * (PRIORS.least_alike_if_rare if kin.is_rare else PRIORS.least_alike)
            cap(p[..., c], ~alike, 1 - least)


def fitting_names(comparison: Comparison, u: np.ndarray) -> np.ndarray:
    """[level]: how often relatives' whole names look like one person's.

    Their given names may agree by chance, and a bare family name fits the whole family.
    """
    by_chance = max(PRIORS.given_words * u[comparison.shares_some_words].sum(), PRIORS.same_given_name)
    is_bare = [level.outcomes == [o.ONE_WORD_WITHIN] for level in comparison.levels[1:]]
    return comparison.guess_m() * np.where(is_bare, 1, by_chance * (comparison.grades[1:] >= o.ALIKE))


def _hold_to_chance(p: np.ndarray, comparison: Comparison, kin: Related, u: np.ndarray) -> None:
    alike = comparison.grades[1:] >= o.ALIKE
    if comparison.kind == "name":  # it holds the family's name too
        in_family = max((p.mean(axis=(0, 1)) - u)[comparison.shares_some_words].sum(), 0)
        _hold_below(p, alike, u + PRIORS.most_fitting * in_family * fitting_names(comparison, u))
        if "family name" in kin.shares:
            cap(p, comparison.has_nothing_in_common, PRIORS.seldom)
    elif comparison.kind in ("date", "number"):
        _hold_below(p, np.arange(len(u)) > 0, u)  # all but "different"
    else:
        is_local = comparison.kind == "given_name" and "family name" not in kin.shares and u[alike].sum() < 0.2
        _hold_below(p, alike, u * (PRIORS.local_names if is_local else 1))


def _is_common(comparison: Comparison, records: int) -> np.ndarray:
    """For each level but "missing", whether it is kept for values that many records hold."""
    same = [level for level in comparison.levels if level.grade == o.EQUAL]
    share, chance = np.array([[level.m, level.u] for level in same]).T
    holders = records * chance / share  # of a typical value in each band
    as_common_or_more = np.cumsum(share[::-1])[::-1] / share.sum()
    is_common = holders > PRIORS.common_name
    if comparison.kind != "given_name":
        is_common &= as_common_or_more < PRIORS.commonest
    first_common = min((same[band].bands[0] for band in np.flatnonzero(is_common)), default=o.BANDS)
    return np.array([level.bands[0] >= first_common for level in comparison.levels[1:]])


def _hold_below(p: np.ndarray, levels: np.ndarray, most: np.ndarray) -> None:
    """Hold each of some levels of `p[..., level]` to its own bound; the others take up the rest."""
    p[..., levels] = np.minimum(p[..., levels], most[levels])
    spare = np.maximum(1 - p[..., levels].sum(axis=-1, keepdims=True), 1e-6)
    p[..., ~levels] *= spare / p[..., ~levels].sum(axis=-1, keepdims=True)
