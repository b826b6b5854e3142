"""Decisions on pairs of records, as read from a file, and what follows from them."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.frames import is_path
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.records.text_table import read_text_table

SAME = "same"
DIFFERENT = "different"
UNSURE = "unsure"
PAIR_COLUMNS = ["source_a", "record_id_a", "source_b", "record_id_b"]
COLUMNS = [*PAIR_COLUMNS, "decision"]
FINGERPRINTS = ("fingerprint_a", "fingerprint_b")
DETAILS = ("note", "decided_at", "reviewer", *FINGERPRINTS)
_WORDS = {
    **dict.fromkeys((SAME, "s", "yes", "y", "true", "1", "match"), SAME),
    **dict.fromkeys((DIFFERENT, "d", "no", "n", "false", "0", "non-match"), DIFFERENT),
    **dict.fromkeys((UNSURE, "?"), UNSURE),
}
_MOST_NAMED = 12


@dataclass(frozen=True)
class Decision:
    a: Record
    b: Record
    verdict: str
    row: int = 0
    origin: str = "the decisions"  # the file that holds the row
    note: str = ""
    decided_at: str = ""
    reviewer: str = ""
    fingerprints: tuple[str, str] = ("", "")

    @property
    def pair(self) -> frozenset[Record]:
        return frozenset((self.a, self.b))

    def cells(self) -> dict[str, str]:
        details = [self.note, self.decided_at, self.reviewer, *self.fingerprints]
        return dict(zip([*COLUMNS, *DETAILS], [*pair_cells(self.a, self.b), self.verdict, *details], strict=True))


def pair_cells(a: Record, b: Record) -> list[str]:
    """The cells of `PAIR_COLUMNS`, with a prefix that stops a spreadsheet from reading 007 or MAR1 as a number."""
    return [
        cell
        for source, record_id in (a, b)
        for cell in (
            source if re.fullmatch(r"(?!true$|false$)[a-z_]+", source) else f"list:{source}",
            f"id:{record_id}",
        )
    ]


def read_decisions(source: Any) -> list[Decision]:
    """Read a file or frame. A row whose decision is blank has not been decided, and is left out."""
    origin = str(source) if is_path(source) else "the table"
    found = []
    for cells in read_text_table(source, COLUMNS, DETAILS, row="row").to_pylist():
        if not cells["decision"]:
            continue
        where = f"Row {cells['row']} of {origin}"
        if (verdict := _WORDS.get(cells["decision"].lower())) is None:
            raise InputError(f"{where}: the decision must be {SAME}, {DIFFERENT}, {UNSURE} or blank.")
        if blank := [name for name in PAIR_COLUMNS if not cells[name]]:
            raise InputError(f"{where} has a decision, but its {blank[0]} is blank. Fill that in, or remove the row.")
        a, b = (
            (cells[f"source_{end}"].removeprefix("list:"), cells[f"record_id_{end}"].removeprefix("id:"))
            for end in "ab"
        )
        if a == b and verdict == DIFFERENT:
            raise InputError(f"{where} says that a record differs from itself. Correct or remove the row.")
        details = {name: cells[name] for name in ("note", "decided_at", "reviewer")}
        fingerprints = (cells["fingerprint_a"], cells["fingerprint_b"])
        found.append(Decision(a, b, verdict, cells["row"], origin, fingerprints=fingerprints, **details))
    return found


def name_rows(decisions: Iterable[Decision]) -> str:
    """Such as "rows 2, 5 of FILE". A decision that is in no file yet is "this answer"."""
    rows: dict[str, set[int]] = defaultdict(set)
    for decision in decisions:
        rows[decision.origin if decision.row else ""].add(decision.row)
    phrases = []
    for origin, numbers in rows.items():
        more = f" and {len(numbers) - _MOST_NAMED:,} more" if len(numbers) > _MOST_NAMED else ""
        listed = ", ".join(map(str, sorted(numbers)[:_MOST_NAMED]))
        phrases.append(f"row{'s' * (len(numbers) > 1)} {listed}{more} of {origin}" if origin else "this answer")
    return " and ".join(phrases)


class People:
    """The groups of records that the decisions make one person, directly or through other records."""

    def __init__(self, decisions: list[Decision]) -> None:
        self._same: dict[Record, list[Decision]] = defaultdict(list)
        self._different = [decision for decision in decisions if decision.verdict == DIFFERENT]
        for decision in decisions:
            if decision.verdict == SAME:
                self._same[decision.a].append(decision)
                self._same[decision.b].append(decision)
        self._first: dict[Record, Record] = {}
        for record in sorted(self._same):
            if record not in self._first:
                self._first |= dict.fromkeys(self._reach(record), record)
        self._apart = {frozenset(map(self.person, decision.pair)) for decision in self._different}

    def person(self, record: Record) -> Record:
        return self._first.get(record, record)

    def verdict(self, a: Record, b: Record) -> str | None:
        """What the decisions imply for a pair."""
        both = frozenset((self.person(a), self.person(b)))
        return SAME if len(both) == 1 else DIFFERENT if both in self._apart else None

    def contradictions(self, is_held_once: Callable[[Record], bool]) -> Iterator[tuple[list[Decision], str]]:
        """Yield decisions that cannot all be right, and a message that says why."""
        for decision in self._different:
            if self.person(decision.a) == self.person(decision.b):
                chain = self._chain(decision.a, decision.b)
                message = (
                    f"The decisions contradict each other: two records are one person by "
                    f"{name_rows(chain) or 'their values'}, but different people by {name_rows([decision])}. "
                    "Correct or remove one of them."
                )
                yield [*chain, decision], message
        holder: dict[tuple[Record, str], Record] = {}
        for record in filter(is_held_once, self._first):
            if (other := holder.setdefault((self.person(record), record[0]), record)) != record:
                chain = self._chain(other, record)
                message = (
                    f"The list {record[0]!r} is declared free of duplicates, but two of its records are one person by "
                    f"{name_rows(chain)}. Correct a decision, or set `duplicates = true`."
                )
                yield chain, message

    def _reach(self, start: Record) -> dict[Record, Decision | None]:
        """Each record of the same person, with the last decision on the shortest way to it."""
        reached: dict[Record, Decision | None] = {start: None}
        waiting = deque([start])
        while waiting:
            for decision in self._same[waiting.popleft()]:
                for record in decision.pair:
                    if record not in reached:
                        reached[record] = decision
                        waiting.append(record)
        return reached

    def _chain(self, start: Record, end: Record) -> list[Decision]:
        reached = self._reach(start)
        chain = []
        while (decision := reached[end]) is not None:
            chain.append(decision)
            end = decision.a if decision.b == end else decision.b
        return chain
