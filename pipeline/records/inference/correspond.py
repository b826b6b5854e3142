"""Which columns of different lists hold the same fact."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import combinations

from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.cleaning.vocabulary import OTHER_PEOPLE
from linkcount.pipeline.records.inference.candidate import Candidate, Group, can_meet
from linkcount.pipeline.records.inference.kinds import FEW, NAMES, PLACES

FEW_ROWS = 30  # too few to expect shared values
MOST_BY_VALUES = 60  # columns of one list that are compared with all the others' unmatched ones
ALL_PLACES = (*PLACES, "region", "country")
NUMBERED = re.compile(r"(column|col|field|var|[a-z]?)\d+")


def correspond(lists: dict[str, list[Candidate]]) -> list[Group]:
    """Match by heading and meaning first, and what is left by how alike the values are."""
    groups = [{name: column} for name, columns in sorted(lists.items()) for column in columns]
    by_label: dict[object, list[int]] = {}
    for at, (column,) in enumerate(group.values() for group in groups):
        by_label.setdefault(heading_key(column.heading), []).append(at)
        if column.concept:
            by_label.setdefault((column.concept,), []).append(at)
    related = {pair for some in by_label.values() for pair in combinations(some, 2)}
    columns = [column for group in groups for column in group.values()]
    pairs = [(columns[one], columns[other]) for one, other in sorted(related)]
    groups = merge(groups, pairs, _by_heading)
    return merge(groups, open_pairs(groups), _by_values)


def merge(
    groups: list[Group],
    pairs: list[tuple[Candidate, Candidate]],
    score: Callable[[Candidate, Candidate], float],
    on_merge: Callable[[Candidate, Candidate, Group], None] | None = None,
) -> list[Group]:
    """Join the groups of the best pairs first, never putting two columns of one list together."""
    group_of = {column: group for group in groups for column in group.values()}
    scored = [(score(one, other), one, other) for one, other in pairs if one.sample is not other.sample]
    for points, one, other in sorted(scored, key=lambda item: -item[0]):
        kept = group_of[one]
        joining = group_of[other]
        if points > 0 and not kept.keys() & joining.keys():
            group_of |= {column: kept for column, group in group_of.items() if group is joining}
            kept |= joining
            joining.clear()
            if on_merge:
                on_merge(one, other, kept)
    return [group for group in groups if group]


def open_pairs(groups: list[Group]) -> list[tuple[Candidate, Candidate]]:
    lists = {name for group in groups for name in group}
    incomplete = sorted((group for group in groups if len(group) < len(lists)), key=len, reverse=True)
    seen: Counter[str] = Counter()
    chosen = []
    for group in incomplete:
        seen[min(group)] += 1
        chosen += [group] if seen[min(group)] <= min(MOST_BY_VALUES, 4 * MOST_BY_VALUES // len(lists)) else []
    return [
        (one[min(one)], other[min(other)]) for one, other in combinations(chosen, 2) if not one.keys() & other.keys()
    ]


def _by_heading(one: Candidate, other: Candidate) -> float:
    if not can_meet(one, other):
        return 0
    key = heading_key(one.heading)
    if key == heading_key(other.heading) and not NUMBERED.fullmatch(key):
        clash = one.concept in NAMES and other.concept in NAMES and one.concept != other.concept
        return 0 if clash else 3 + one.overlap(other)
    if one.concept != other.concept or one.concept in (None, "id"):
        return 0
    # Headings that we only half know need the values' support, as does a passport beside a social security number.
    sure = meaning(one.heading).exact and meaning(other.heading).exact
    sure &= one.concept not in ("national_id", "place", "district", "region", "attribute")
    overlap = one.overlap(other)
    if not (sure or overlap or one.concept == "sex" or min(one.filled, other.filled) < FEW_ROWS):
        return 0
    if one.qualifiers == other.qualifiers:
        return 2 + sure / 2 + overlap / 2
    if one.qualifiers ^ other.qualifiers == {"mailing"}:  # for want of the home address
        return 1 + overlap
    # `date` may be `birth_date`, but `name` is not `mother_name`.
    vague = one.concept in ("date", "year", "month", "day") and not (one.qualifiers and other.qualifiers)
    return 1 + overlap if vague and overlap else 0


def _compatible(one: Candidate, other: Candidate) -> bool:
    if any((one.kind == kind) != (other.kind == kind) for kind in ("date", "location")):
        return False
    told = [
        {word for word in column.qualifiers if word in ("birth", "death", *OTHER_PEOPLE)} for column in (one, other)
    ]
    if told[0] != told[1] and (all(told) or (one.concept and other.concept and one.kind != "date")):
        return False
    concepts = {one.concept, other.concept} - {None, "id"}
    return len(concepts) < 2 or concepts <= {*ALL_PLACES}


def _by_values(one: Candidate, other: Candidate) -> float:
    if not _compatible(one, other):
        return 0
    overlap = one.overlap(other)
    if "sex" in (one.concept, other.concept) and min(one.distinct, other.distinct) == 1:
        return overlap  # a list of men, say
    # Small numbers and single letters are alike by chance. Long values that seldom repeat are not.
    plain = max(one.distinct, other.distinct) <= FEW and len(max(one.rows[:200].to_pylist(), key=len)) < 3
    rare = min(one.distinct / one.filled, other.distinct / other.filled) > 0.5 and one.kind not in NAME_KINDS
    same_place = 0.01 * (heading_key(one.heading) == heading_key(other.heading))
    needed = 0.8 if plain else 0.01 if rare else 0.25
    return overlap + same_place if overlap >= needed else 0
