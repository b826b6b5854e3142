"""Which columns of different lists hold the same fact."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import combinations

import numpy as np

from pipeline.prepare.anchors import KEY_KINDS, anchor_keys, anchor_pairs
from pipeline.prepare.codings import learn_coding
from pipeline.prepare.headings import heading_key, meaning
from pipeline.prepare.infer.candidate import Candidate, Group
from pipeline.prepare.infer.kinds import CODES, FEW, NAMES, PLACES
from pipeline.prepare.normalise import NAME_KINDS

MIN_ANCHORS, MOST_ANCHORS = 30, 1_000
MOST_BY_VALUES = 60  # columns of one list that are compared with all the others' unmatched ones
_PLACES = (*PLACES, "region", "country")
_NUMBERED = re.compile(r"(column|col|field|var|[a-z]?)\d+")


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
    groups = _merge(groups, pairs, _by_heading)
    return _merge(groups, _open_pairs(groups), _by_values)


def _merge(
    groups: list[Group], pairs: list[tuple[Candidate, Candidate]], score: Callable[[Candidate, Candidate], float]
) -> list[Group]:
    """Join the groups of the best pairs first, never putting two columns of one list together."""
    group_of = {column: group for group in groups for column in group.values()}
    scored = [(score(one, other), one, other) for one, other in pairs if one.sample is not other.sample]
    for points, one, other in sorted(scored, key=lambda item: -item[0]):
        kept, joining = group_of[one], group_of[other]
        if points > 0 and not kept.keys() & joining.keys():
            group_of |= dict.fromkeys(joining.values(), kept)
            kept |= joining
            joining.clear()
    return [group for group in groups if group]


def _open_pairs(groups: list[Group]) -> list[tuple[Candidate, Candidate]]:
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
    if (one.kind == "date") != (other.kind == "date") or (one.kind == "name") != (other.kind == "name"):
        return 0
    key = heading_key(one.heading)
    if key == heading_key(other.heading) and not _NUMBERED.fullmatch(key):
        clash = one.concept in NAMES and other.concept in NAMES and one.concept != other.concept
        return 0 if clash else 3 + one.overlap(other)
    if one.concept != other.concept or one.concept in (None, "id"):
        return 0
    # Headings that we only half know need the values' support, as does a passport beside a social security number.
    sure = meaning(one.heading).exact and meaning(other.heading).exact
    sure &= one.concept not in ("national_id", "place", "district", "region", "attribute")
    overlap = one.overlap(other)
    if not (sure or overlap or one.concept == "sex" or min(one.filled, other.filled) < MIN_ANCHORS):
        return 0
    if one.qualifiers == other.qualifiers:
        return 2 + overlap
    # `date` may be `birth_date`, but `name` is not `mother_name`.
    vague = one.concept in ("date", "year", "month", "day") and not (one.qualifiers and other.qualifiers)
    return 1 + overlap if vague and overlap else 0


def _compatible(one: Candidate, other: Candidate) -> bool:
    if (one.kind == "date") != (other.kind == "date"):
        return False
    told = [
        {word for word in column.qualifiers if word in ("birth", "death", "mother", "father", "spouse")}
        for column in (one, other)
    ]
    if told[0] != told[1] and (all(told) or (one.concept and other.concept and one.kind != "date")):
        return False
    concepts = {one.concept, other.concept} - {None, "id"}
    return len(concepts) < 2 or concepts <= {*_PLACES}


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


class Anchors:
    """For each two lists, the rows that agree exactly on their most telling shared columns."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = [dict(group) for group in groups]
        self.found: dict[tuple[str, str], tuple[list[Candidate], np.ndarray, np.ndarray]] = {}

    def _between(self, left: str, right: str) -> tuple[list[Candidate], np.ndarray, np.ndarray]:
        if (left, right) not in self.found:
            shared = [
                group
                for group in self.groups
                if left in group and right in group and group[left].kind in KEY_KINDS
                if all(2 * group[name].filled > group[name].sample.rows for name in (left, right))
                if group[left].overlap(group[right]) > 0.01
            ]
            shared.sort(
                key=lambda group: (
                    KEY_KINDS.index(group[left].kind),
                    bool(group[left].qualifiers - {"birth"}),
                    -group[left].distinct,
                )
            )
            keys = (
                shared[:2]
                if len(shared) > 1 and shared[1][left].kind in NAME_KINDS and shared[0][left].kind != "name"
                else shared[:1]
            )
            if len(shared) > len(keys) and (
                shared[len(keys)][left].qualifiers == {"birth"} or keys[0][left].kind not in NAME_KINDS
            ):
                keys.append(shared[len(keys)])
            rows = (
                [anchor_keys(group[name].rows for group in keys) for name in (left, right)]
                if keys
                else [np.zeros(0)] * 2
            )
            self.found[left, right] = ([group[left] for group in keys], *anchor_pairs(*rows))
        return self.found[left, right]

    def agreement(self, one: Candidate, other: Candidate) -> float | None:
        """How far two columns go together in the anchors, beyond chance, from 0 to 1. None if we cannot tell."""
        keys, left, right = self._between(one.sample.name, other.sample.name)
        mine, theirs = one.hashes[left], other.hashes[right]
        both = (mine != 0) & (theirs != 0)
        if one in keys or both.sum() < MIN_ANCHORS:
            return None
        mine, theirs = mine[both][:MOST_ANCHORS], theirs[both][:MOST_ANCHORS]
        if max(one.distinct, other.distinct) <= 2 * FEW and 3 * len(np.unique(mine * np.uint64(3) + theirs)) < len(
            mine
        ):
            coding = learn_coding(Counter(zip(mine.tolist(), theirs.tolist(), strict=True)))
            mine = np.array([coding.get(label, label) for label in mine.tolist()], np.uint64)
        chance = np.mean(mine[5:] == np.lib.stride_tricks.sliding_window_view(theirs[:-1], len(mine) - 5))
        return None if chance > 0.9 else float((np.mean(mine == theirs) - chance) / (1 - chance))


def check_with_anchors(groups: list[Group], left_out: dict[str, list[str]]) -> list[Group]:
    """Part the columns that do not agree in one person's records, and match those that do, however they are coded."""
    anchors = Anchors(groups)
    scores = [[anchors.agreement(group[min(group)], group[name]) for name in sorted(group)[1:]] for group in groups]
    best = max((score for some in scores for score in some if score is not None), default=0.0)
    checked = []
    for group, some in zip(groups, scores, strict=True):
        first = group[min(group)]
        trusted = first.concept in (*NAMES, *CODES, *_PLACES, "sex", "age") or "birth" in first.qualifiers
        same_heading = len({heading_key(column.heading) for column in group.values()}) == 1
        doubted = not (trusted and len({column.concept for column in group.values()}) == 1)
        doubted &= not (same_heading and first.kind in ("category", "number", "text"))
        if doubted and best > 0.3 and some and all(score is not None and score < 0.1 * best for score in some):
            if same_heading and not _NUMBERED.fullmatch(heading_key(first.heading)):
                left_out.setdefault("differs between the records of one person", []).extend(map(str, group.values()))
            else:
                checked += [{name: column} for name, column in group.items()]
        else:
            checked.append(group)

    def score(one: Candidate, other: Candidate) -> float:
        agreement = anchors.agreement(one, other) if _compatible(one, other) else None
        return agreement if agreement and agreement > max(0.3, best / 2) else 0

    return _merge(checked, _open_pairs(checked), score)
