"""A file of answers on pairs, read and added to in the ids of one finished run."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.follow import Earlier, End, ends_of, follow_decisions
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.pairs import DIFFERENT, SAME, UNSURE, Decision, name_rows, read_decisions
from linkcount.pipeline.decisions.reviewers import latest
from linkcount.pipeline.records.frames import is_path
from linkcount.pipeline.records.prepared import Record

Check = Callable[[list[Decision]], object]  # is shown all answers, the new ones included, and may refuse them


class Answers:
    def __init__(self, ledger: Ledger, run: Folder, check: Check) -> None:
        self.ledger = ledger
        (self._run,) = Earlier.among([run])
        self._check = check
        self._restated: dict[tuple[End, ...], Decision] = {}
        self._fingerprints: dict[Record, str] = {}

    def fingerprints(self, records: list[Record]) -> list[str]:
        """Blank for a record that the run lacks."""
        known = self._run.lists.known(set(records) - self._fingerprints.keys())
        self._fingerprints |= {record: one.fingerprint for record, one in known.items()}
        return [self._fingerprints.get(record, "") for record in records]

    def read(self) -> list[Decision]:
        return self._in_present_ids(self.ledger.read())

    def give(self, a: Record, b: Record, verdict: str, note: str, reviewer: str) -> Decision | None:
        """Save one answer. Returns None if the file holds it already."""
        if verdict not in (SAME, DIFFERENT, UNSURE):
            raise InputError(f"The decision must be {SAME}, {DIFFERENT} or {UNSURE}.")
        a, b = ((source, str(record_id)) for source, record_id in (a, b))
        first, second = self.fingerprints([a, b])
        if a == b or not (first and second):
            raise InputError("Name two records of the run, each by its list and its record_id in entities.parquet.")
        answer = Decision(a, b, verdict, note=note, reviewer=reviewer, fingerprints=(first, second))
        self._restated[tuple(ends_of(answer))] = answer
        return next(iter(self.ledger.add(lambda held: self._new([answer], held))), None)

    def read_back(self, sheet: Any, reviewer: str) -> int:
        """Save a filled sheet or frame: all of it, or none if any is refused. Returns how many answers were new."""
        given = read_decisions(sheet)
        followed = follow_decisions(given, self._run.lists, [self._run])
        followed.refuse_unsure()
        answers = [
            replace(now if all(now.fingerprints) else one, reviewer=one.reviewer or reviewer)
            for one, now in zip(given, followed.decisions, strict=True)
        ]
        _refuse_two_verdicts(answers)

        def choose(held: list[Decision]) -> list[Decision]:
            self._protect(held, answers)
            if not is_path(sheet):
                return self._new(answers, held)
            return self._new(_signed(answers, self._in_present_ids(held), os.path.basename(sheet)), held)

        return len(self.ledger.add(choose))

    def _new(self, answers: list[Decision], held: list[Decision]) -> list[Decision]:
        held = self._in_present_ids(held)
        known = {(one.pair, one.verdict, one.reviewer) for one in latest(held)}
        restated = self._in_present_ids(answers)
        offered = {(now.pair, now.verdict, now.reviewer): one for one, now in zip(answers, restated, strict=True)}
        self._check(held + restated)
        return [one for key, one in offered.items() if key not in known]

    def _protect(self, held: list[Decision], answers: list[Decision]) -> None:
        """Give fingerprints to the file's own rows that lack them, where a sheet repeats them."""
        repeated = {(one.a, one.b, one.verdict): one for one in answers if all(one.fingerprints)}
        bare = [one for one in held if not any(one.fingerprints) and (one.a, one.b, one.verdict) in repeated]
        self.ledger.add_details(
            [replace(one, fingerprints=repeated[one.a, one.b, one.verdict].fingerprints) for one in bare]
        )

    def _in_present_ids(self, decisions: list[Decision]) -> list[Decision]:
        keys = [tuple(ends_of(one)) for one in decisions]
        if unseen := {key: one for key, one in zip(keys, decisions, strict=True) if key not in self._restated}:
            followed = follow_decisions(list(unseen.values()), self._run.lists, [self._run])
            self._restated |= zip(unseen, followed.decisions, strict=True)
        restated = zip(decisions, (self._restated[key] for key in keys), strict=True)
        return [replace(one, a=now.a, b=now.b, fingerprints=now.fingerprints) for one, now in restated]


def _refuse_two_verdicts(answers: list[Decision]) -> None:
    said: dict[tuple, Decision] = {}
    for one in answers:
        if one.verdict != UNSURE and (other := said.setdefault((one.pair, one.reviewer), one)).verdict != one.verdict:
            raise InputError(
                f"One reviewer's decisions on a pair contradict each other: {name_rows([other, one])}. "
                "Correct or remove one of them."
            )


def _signed(answers: list[Decision], held: list[Decision], sheet: str) -> list[Decision]:
    """Put the sheet's name to answers that have no reviewer. Another sheet of that name must not be overruled."""
    said = {(one.pair, one.reviewer): one.verdict for one in held if one.verdict != UNSURE}
    repeats = {(one.pair, one.verdict) for one in held if not one.reviewer}
    unsigned = [one for one in answers if not one.reviewer and (one.pair, one.verdict) not in repeats]
    names = (f"{sheet} ({number})" if number > 1 else sheet for number in count(1))
    name = next(
        name for name in names if all(said.get((one.pair, name), one.verdict) == one.verdict for one in unsigned)
    )
    return [one for one in answers if one.reviewer] + [replace(one, reviewer=name) for one in unsigned]
