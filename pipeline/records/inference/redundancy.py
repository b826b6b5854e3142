"""Leave out the fields that say nothing, or nothing that the others do not."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.inference.candidate import Candidate, Group
from linkcount.pipeline.records.inference.kinds import CODES
from linkcount.pipeline.records.inference.left_out import LeftOut, leave_out

MOST_FIELDS = 30
ROWS = 2_000  # of each list, in which columns are compared with each other
SPELT_ROWS = 300  # and those in which one value is sought inside another


@dataclass
class Excerpt:
    """Some rows of a candidate: the same rows for all candidates of a list."""

    column: Candidate
    hashes: np.ndarray
    spelt: list[str]

    def share_of(self, whole: "Excerpt") -> float:
        """Return how much of the whole this is, if the whole holds it in nearly every row and not by chance."""
        rows = np.flatnonzero((self.hashes != 0) & (whole.hashes != 0))[:SPELT_ROWS].tolist()
        if len(rows) < 3 or 3 * sum(self.spelt[row] in whole.spelt[row] for row in rows[:15]) < len(rows[:15]):
            return 0
        parts = [self.spelt[row] for row in rows]
        wholes = [whole.spelt[row] for row in rows]
        inside, chance = (
            np.mean([part in other for part, other in zip(parts, others, strict=False)])
            for others in (wholes, wholes[len(rows) // 2 :] + wholes)
        )
        return sum(map(len, parts)) / sum(map(len, wholes)) if inside >= 0.9 and chance <= 0.7 else 0

    def repeats(self, source: "Excerpt") -> bool:
        both = (self.hashes != 0) & (source.hashes != 0)
        if both.sum() < max(3, 0.9 * np.count_nonzero(self.hashes)):
            return False
        mine = self.hashes[both]
        theirs = source.hashes[both]
        other = source.column
        if self.column.concept == "age" and other.concept in ("date", "year") and "birth" in other.qualifiers:
            return True
        if np.mean(mine == theirs) >= 0.97:
            return True
        if 1 < self.column.distinct == other.distinct <= len(mine) / 10:  # a code beside its label?
            return len(np.unique(mine * np.uint64(3) + theirs)) == len(np.unique(mine)) == len(np.unique(theirs))
        if self.column.kind in NAME_KINDS and other.qualifiers - self.column.qualifiers:
            return False  # a list of co-owners that includes this person
        # An initial, a year or a street is a mere part. A province within a town's code still helps where towns differ.
        least = 0.0 if other.kind in (*NAME_KINDS, "date") else 0.4 if other.kind == "text" else 1.0
        return least < 1 and least < self.share_of(source) < 0.98


def useful(groups: list[Group], lists: int, left_out: LeftOut) -> list[Group]:
    def leave(group: Group, reason: str) -> None:
        kept.remove(group)
        leave_out(left_out, reason, group.values())

    kept = sorted(groups, key=_rank)
    for group in kept.copy():
        if reason := _says_nothing(group, lists):
            leave(group, reason)
    for group in kept[2 * MOST_FIELDS :]:
        leave(group, f"beyond {MOST_FIELDS} fields")
    excerpts = _excerpts(kept)

    def share(part: Group, whole: Group) -> float:
        if not whole.keys() <= part.keys():
            return 0
        return min(excerpts[part[name]].share_of(excerpts[whole[name]]) for name in whole)

    for group in sorted(kept, key=lambda group: -len("".join(excerpts[group[min(group)]].spelt))):  # wholes first
        parts = [(other, size) for other in kept if other is not group and 0 < (size := share(other, group)) < 0.98]
        named = {other[min(other)].concept for other, _ in parts} >= {"given_name", "family_name"}
        if len(parts) > 1 and (named or sum(size for _, size in parts) > 0.7) and not _identifying(group):
            leave(group, "made of other columns")
    for group in reversed(kept.copy()):
        sources = [other for other in kept if other is not group and group.keys() <= other.keys()]
        if any(all(excerpts[group[name]].repeats(excerpts[other[name]]) for name in group) for other in sources):
            leave(group, "repeats another column")
    for group in kept[MOST_FIELDS:]:
        leave(group, f"beyond {MOST_FIELDS} fields")
    return kept


def _excerpts(groups: list[Group]) -> dict[Candidate, Excerpt]:
    """Choose rows by their content, so that their order in the file does not matter."""
    excerpts = {}
    for name in {name for group in groups for name in group}:
        columns = [group[name] for group in groups if name in group]
        rows = np.argsort(np.sum([column.hashes for column in columns], axis=0))[:ROWS]
        for column in columns:
            excerpts[column] = Excerpt(column, column.hashes[rows], column.rows.take(rows).to_pylist())
    return excerpts


def _rank(group: Group) -> tuple[bool, bool, float]:
    columns = group.values()
    personal = any(one.kind in NAME_KINDS or ("birth" in one.qualifiers and one.concept != "age") for one in columns)
    return not personal, not any(one.concept for one in columns), -sum(one.filled for one in columns)


def _identifying(group: Group) -> bool:
    """A national number may hold a birth date and a region, but it is more than they are. A code of places is not."""
    return any(
        one.kind == "date" or one.concept in CODES or (one.kind == "code" and 5 * one.distinct > one.filled)
        for one in group.values()
    )


def _finds_duplicates(column: Candidate) -> bool:
    """A national number that only one list has still tells which of that list's records are one person."""
    return column.concept == "national_id" and not column.qualifiers and column.distinct < 0.99 * column.filled


def _says_nothing(group: Group, lists: int) -> str | None:
    columns = list(group.values())
    if len(group) == 1 and lists > 1 and not _finds_duplicates(columns[0]):
        return "no other list was found to hold it"
    complete = all(column.sample.complete for column in columns)
    constant = all(column.distinct == 1 and column.sample.rows >= 5 for column in columns)
    if constant and (complete or not columns[0].concept):
        return "constant"
    if complete and all(one.kind == "code" and one.concept not in CODES and not one.has_several for one in columns):
        values = np.concatenate([column.hashes[column.hashes != 0] for column in columns])
        if len(values) >= 20 and len(np.unique(values)) == len(values):
            return "different in every row"
    return None
