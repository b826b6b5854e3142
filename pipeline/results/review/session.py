"""The job of `linkcount review`, and what it shares with `linkcount audit`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.answers import Answers
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.pairs import Decision, People
from linkcount.pipeline.decisions.reviewers import FINAL, agreement, list_conflicts, settle
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.review.doubtful import DoubtfulPair, doubtful_pairs
from linkcount.pipeline.results.review.pair import Pair, with_values
from linkcount.pipeline.results.review.sheet import write_sheet


class Session(ABC):
    """One reviewer's work on pairs of a finished run. Each answer is saved at once."""

    def __init__(self, run: Finished, ledger: Ledger, reviewer: str) -> None:
        self.run = run
        self.ledger = ledger
        self.reviewer = reviewer.strip()
        self.answers = Answers(ledger, run.folder, self._disputed)

    @abstractmethod
    def _disputed(self, answers: list[Decision]) -> list[Decision]:
        """The answers on pairs that wait for a final one. Raises InputError if the answers cannot be kept."""

    def is_open(self, pair: Pair) -> bool:
        """False if the pair's answer follows by now from others."""
        return True

    def decide(self, a: Record, b: Record, verdict: str, note: str = "") -> Decision | None:
        """Save one answer on two records, each a list and an id. Returns None if the file holds it already."""
        return self.answers.give(a, b, verdict, note, self.reviewer)

    def read_back(self, sheet: Any) -> int:
        """Save the answers of a filled sheet or frame: all, or none if any is refused. Returns how many were new."""
        return self.answers.read_back(sheet, self.reviewer)

    def reviewers(self) -> dict[str, Any]:
        """Each reviewer's number of `answers`, their `agreement` and `kappa` on `shared_pairs`, and `conflicts`."""
        answers = self.answers.read()
        return agreement(answers) | {"conflicts": list_conflicts(self._disputed(answers))}

    def conflicts(self) -> list[Pair]:
        """The pairs on which reviewers disagree. An answer by the reviewer "final" settles one."""
        disputed = [one for one in self._disputed(self.answers.read()) if all(one.fingerprints)]
        listed = list_conflicts(disputed)
        pairs = with_values(self.run, ((tuple(one["a"]), tuple(one["b"])) for one in listed))
        return [replace(pair, answers=who_said_what(one)) for pair, one in zip(pairs, listed, strict=True)]

    def write(self, sheet: str | os.PathLike[str], pairs: Sequence[Pair]) -> int:
        """Write pairs to a new .csv or .xlsx file, with a column for the decision. Returns their number."""
        records = [record for pair in pairs for record in (pair.a, pair.b)]
        write_sheet(sheet, pairs, self.reviewer, dict(zip(records, self.answers.fingerprints(records), strict=True)))
        return len(pairs)

    def _own_answers(self) -> list[Decision]:
        """A named reviewer is also shown the pairs that only others have answered."""
        answers = self.answers.read()
        return [one for one in answers if one.reviewer in (self.reviewer, FINAL)] if self.reviewer else answers


def who_said_what(conflict: dict[str, Any]) -> str:
    said = [
        f"{one['reviewer'] or 'no name'}: {one['decision']}" + (f" ({one['note']})" if one["note"] else "")
        for one in conflict["answers"]
    ]
    return "; ".join(said)


class Review(Session):
    """The review of one finished run. Whatever is decided is saved at once, and the next run uses it."""

    def __init__(self, run: str | os.PathLike[str], reviewer: str = "") -> None:
        finished = Finished.at(run)
        ledger = Ledger.beside(finished.folder)
        named = finished.study.linkage.decisions
        if named and (Ledger.at(named).exists() or not ledger.exists()):  # else the run has moved, with its file
            ledger = Ledger.at(named)
        super().__init__(finished, ledger, reviewer)

    def pairs(self, limit: int = 100) -> list[DoubtfulPair]:
        """The most informative doubtful pairs that are still to be decided."""
        if limit < 1:
            raise InputError("--limit must be at least 1.")
        pairs = doubtful_pairs(self.run, self._own_answers(), limit)
        self.answers.fingerprints([record for pair in pairs for record in (pair.a, pair.b)])  # in one pass
        return pairs

    def export(self, sheet: str | os.PathLike[str], limit: int = 100) -> int:
        """Write the pairs to a new .csv or .xlsx file, with a column for the decision. Returns their number."""
        return self.write(sheet, self.pairs(limit))

    def is_open(self, pair: Pair) -> bool:
        return bool(pair.answers) or not People(self._own_answers()).verdict(pair.a, pair.b)

    def _disputed(self, answers: list[Decision]) -> list[Decision]:
        marks = (zip((one.a, one.b), one.fingerprints, strict=True) for one in answers)
        present = {record for both in marks for record, fingerprint in both if fingerprint}
        lists = self.run.study.lists
        return settle(answers, lambda record: record in present and not lists[record[0]].duplicates).conflicts
