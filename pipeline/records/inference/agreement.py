"""Check the columns against the people whose names agree exactly, in two lists or twice in one."""

from collections import Counter

import numpy as np

from linkcount.pipeline.records.cleaning.codings import learn_coding
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.cleaning.sure_matches import KEY_KINDS, anchor_keys, anchor_pairs
from linkcount.pipeline.records.inference.candidate import Candidate, Group
from linkcount.pipeline.records.inference.correspond import ALL_PLACES, NUMBERED, compatible, merge, open_pairs
from linkcount.pipeline.records.inference.kinds import CODES, FEW, NAMES

MIN_ANCHORS = 30
MOST_ANCHORS = 1_000
CLEAR = 0.3  # the agreement of the best column, below which the sure matches are too often strangers to judge by
NEXT_TO_NONE = 0.1
MUCH = 0.5  # as shares of that agreement
FEW_UNKNOWN = 6
VARIES = "differs between the records of one person"


class SureMatches:
    """For each two lists, the rows that agree exactly on their most telling shared columns."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = [dict(group) for group in groups]
        self.found: dict[tuple[str, str], tuple[list[Candidate], np.ndarray, np.ndarray]] = {}

    def _keys(self, left: str, right: str) -> list[Group]:
        shared = [
            group
            for group in self.groups
            if left in group and right in group and group[left].kind in KEY_KINDS
            if all(2 * group[name].filled > group[name].sample.rows for name in (left, right))
            if group[left].overlap(group[right]) > 0.01
        ]
        shared.sort(key=lambda group: _key_order(group[left]))
        kinds = [group[left].kind for group in shared]
        count = 2 if len(shared) > 1 and kinds[1] in NAME_KINDS and kinds[0] != "name" else 1
        if len(shared) > count and (shared[count][left].qualifiers == {"birth"} or kinds[0] not in NAME_KINDS):
            count += 1
        return shared[:count]

    def _between(self, left: str, right: str) -> tuple[list[Candidate], np.ndarray, np.ndarray]:
        if (left, right) not in self.found:
            keys = self._keys(left, right)
            mine, theirs = (
                anchor_keys(group[name].rows for group in keys) if keys else np.zeros(0) for name in (left, right)
            )
            rows = self._twice_in(left, mine) if keys and left == right else anchor_pairs(mine, theirs)
            self.found[left, right] = ([group[left] for group in keys], *rows)
        return self.found[left, right]

    def _twice_in(self, name: str, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two rows for each key that repeats, chosen by their content and not by their order in the file."""
        order = np.lexsort((np.sum([group[name].hashes for group in self.groups if name in group], axis=0), keys))
        distinct, first, counts = np.unique(keys[order], return_index=True, return_counts=True)
        first = first[(counts > 1) & (distinct != 0)]
        return order[first], order[first + 1]

    def agreement(self, one: Candidate, other: Candidate) -> float | None:
        """How far two columns go together in the sure matches, beyond chance, from 0 to 1. None if we cannot tell."""
        keys, left, right = self._between(one.sample.name, other.sample.name)
        mine = one.hashes[left]
        theirs = other.hashes[right]
        both = (mine != 0) & (theirs != 0)
        if one in keys or both.sum() < MIN_ANCHORS:
            return None
        mine = mine[both][:MOST_ANCHORS]
        theirs = theirs[both][:MOST_ANCHORS]
        pairs = Counter(zip(mine.tolist(), theirs.tolist(), strict=True))
        if max(one.distinct, other.distinct) <= 2 * FEW and 3 * len(pairs) < len(mine):
            coding = learn_coding(pairs)
            mine = np.array([coding.get(label, label) for label in mine.tolist()], np.uint64)
        chance = np.mean(mine[5:] == np.lib.stride_tricks.sliding_window_view(theirs[:-1], len(mine) - 5))
        return None if chance > 0.9 else float((np.mean(mine == theirs) - chance) / (1 - chance))


def _key_order(column: Candidate) -> tuple[bool, int, int]:
    return bool(column.qualifiers - {"birth"}), KEY_KINDS.index(column.kind), -column.distinct


def check_with_anchors(groups: list[Group], left_out: dict[str, list[str]]) -> list[Group]:
    """Part the columns that do not agree in one person's records, and match those that do, however they are coded."""
    sure_matches = SureMatches(groups)
    if len({name for group in groups for name in group}) == 1:
        return _check_one_list(groups, sure_matches, left_out)
    scores = [
        [sure_matches.agreement(group[min(group)], group[name]) for name in sorted(group)[1:]] for group in groups
    ]
    best = max((score for some in scores for score in some if score is not None), default=0.0)
    checked = []
    for group, some in zip(groups, scores, strict=True):
        first = group[min(group)]
        same_heading = len({heading_key(column.heading) for column in group.values()}) == 1
        trusted = _is_personal(first) and len({column.concept for column in group.values()}) == 1
        trusted &= same_heading or len({meaning(column.heading).rest for column in group.values()}) == 1
        trusted |= same_heading and first.kind in ("category", "number", "text")
        strays = [
            name
            for name, score in zip(sorted(group)[1:], some, strict=True)
            if not trusted and best > CLEAR and score is not None and score < NEXT_TO_NONE * best
        ]
        if not same_heading or len(strays) == len(some):
            if strays and same_heading and not NUMBERED.fullmatch(heading_key(first.heading)):
                left_out.setdefault(VARIES, []).extend(map(str, group.values()))
                continue
            checked += [{name: group.pop(name)} for name in strays]
        checked.append(group)

    def score(one: Candidate, other: Candidate) -> float:
        agreement = sure_matches.agreement(one, other) if compatible(one, other) else None
        return agreement if agreement and agreement > max(CLEAR, MUCH * best) else 0

    return merge(checked, open_pairs(checked), score)


def _check_one_list(groups: list[Group], sure_matches: SureMatches, left_out: dict[str, list[str]]) -> list[Group]:
    """No second list shows which columns are about the person. Among many unknown ones, each must show it itself."""
    columns = [column for group in groups for column in group.values()]
    unknown = [column for column in columns if not _is_personal(column)]
    if len(unknown) <= FEW_UNKNOWN or not any(column.kind in NAME_KINDS for column in columns):
        return groups
    scores = {column: score for column in columns if (score := sure_matches.agreement(column, column)) is not None}
    # Strangers of one name share a sex too, so only a column of many values shows that these are not strangers.
    best = max((score for column, score in scores.items() if column.distinct > 2 * FEW), default=0.0)
    varying = [column for column in unknown if best > CLEAR and scores.get(column, best) < MUCH * best]
    if varying:
        left_out.setdefault(VARIES, []).extend(map(str, varying))
    return [{column.sample.name: column} for column in columns if column not in varying]


def _is_personal(column: Candidate) -> bool:
    known = column.concept in (*NAMES, *CODES, *ALL_PLACES, "sex", "age", "occupation", "suffix")
    return (known and "other" not in column.qualifiers) or "birth" in column.qualifiers
