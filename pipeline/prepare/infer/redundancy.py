"""Leave out the fields that say nothing, or nothing that the others do not."""

from collections.abc import Callable
from functools import cache

import numpy as np

from pipeline.prepare.infer.candidate import Candidate, Group
from pipeline.prepare.infer.kinds import CODES
from pipeline.prepare.normalise import NAME_KINDS

MOST_FIELDS = 30
ROWS = 400  # compared one by one


def useful(groups: list[Group], lists: int, left_out: dict[str, list[str]]) -> list[Group]:
    def leave(group: Group, reason: str) -> None:
        left_out.setdefault(reason, []).extend(map(str, group.values()))

    kept = []
    for group in sorted(groups, key=_rank):
        reason = _says_nothing(group, lists) or (len(kept) >= 2 * MOST_FIELDS and f"beyond {MOST_FIELDS} fields")
        leave(group, reason) if reason else kept.append(group)
    contained = cache(_contained)

    def within(part: Group, whole: Group) -> float:
        """The least share of the whole's letters that the part repeats, in the lists that have the whole."""
        return min(contained(part[name], whole[name]) for name in whole) if whole.keys() <= part.keys() else 0

    for group in sorted(kept, key=lambda group: -_length(group)):  # wholes before their parts
        parts = [(other, share) for other in kept if other is not group and 0 < (share := within(other, group)) < 0.98]
        named = {other[min(other)].concept for other, _ in parts} >= {"given_name", "family_name"}
        if len(parts) > 1 and (named or sum(share for _, share in parts) > 0.7) and not _identifying(group):
            kept.remove(group)
            leave(group, "made of other columns")
    for group in reversed(kept.copy()):
        if any(
            other is not group and group.keys() <= other.keys() and _repeats(group, other, contained) for other in kept
        ):
            kept.remove(group)
            leave(group, "repeats another column")
    for group in kept[MOST_FIELDS:]:
        leave(group, f"beyond {MOST_FIELDS} fields")
    return kept[:MOST_FIELDS]


def _rank(group: Group) -> tuple[bool, bool, float]:
    columns = group.values()
    personal = any(one.kind in NAME_KINDS or ("birth" in one.qualifiers and one.concept != "age") for one in columns)
    return not personal, not any(column.concept for column in columns), -sum(column.filled for column in columns)


def _length(group: Group) -> float:
    return group[min(group)].rows.nbytes / group[min(group)].sample.rows


def _identifying(group: Group) -> bool:
    """A national number may hold a birth date and a region, but it is more than they are. A code of places is not."""
    return any(
        column.kind == "date"
        or column.concept in CODES
        or (column.kind == "code" and 5 * column.distinct > column.filled)
        for column in group.values()
    )


def _says_nothing(group: Group, lists: int) -> str | None:
    columns = list(group.values())
    if len(group) == 1 and lists > 1:
        return "in one list only"
    complete = all(column.sample.complete for column in columns)
    constant = all(column.distinct == 1 and column.sample.rows >= 5 for column in columns)
    if constant and (complete or not columns[0].concept):
        return "constant"
    if complete and all(column.kind == "code" and column.concept not in CODES for column in columns):
        values = np.concatenate([column.hashes[column.hashes != 0] for column in columns])
        if len(values) >= 20 and len(np.unique(values)) == len(values):
            return "different in every row"
    return None


def _contained(part: Candidate, whole: Candidate) -> float:
    """Return how much of the whole is the part, if the whole holds it in nearly every row and not by chance."""
    both = np.flatnonzero((part.hashes != 0) & (whole.hashes != 0))
    rows = both[np.argsort(whole.hashes[both] + part.hashes[both])][:: max(1, len(both) // ROWS)]
    parts, wholes = part.rows.take(rows).to_pylist(), whole.rows.take(rows).to_pylist()
    if len(rows) < 3:
        return 0
    inside = np.mean([one in other for one, other in zip(parts, wholes, strict=True)])
    chance = np.mean([one in other for one, other in zip(parts, wholes[len(rows) // 2 :] + wholes, strict=False)])
    return sum(map(len, parts)) / sum(map(len, wholes)) if inside >= 0.9 and chance <= 0.7 else 0


def _repeats(group: Group, other: Group, contained: Callable[[Candidate, Candidate], float]) -> bool:
    def repeats(column: Candidate, source: Candidate) -> bool:
        both = (column.hashes != 0) & (source.hashes != 0)
        if both.sum() < 0.9 * column.filled:
            return False
        if column.concept == "age" and source.concept in ("date", "year") and "birth" in source.qualifiers:
            return True
        if np.mean(column.hashes[both] == source.hashes[both]) >= 0.97:
            return both.sum() >= 3
        pairs = len(np.unique(column.hashes[both] * np.uint64(3) + source.hashes[both]))
        if 1 < pairs == column.distinct == source.distinct <= both.sum() / 20:
            return True  # a code beside its label
        share = contained(column, source)  # an initial, a year, a street; but a province within a code is a hierarchy
        return 0 < share < 0.98 and (source.kind in (*NAME_KINDS, "date") or (source.kind == "text" and share > 0.4))

    return all(repeats(group[name], other[name]) for name in group)
