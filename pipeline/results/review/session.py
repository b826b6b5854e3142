"""The job of `linkcount review`."""

import os
from collections.abc import Iterable
from typing import Any

from linkcount.pipeline.blocking.lookup import find_records, request
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.pairs import DIFFERENT, SAME, UNSURE, Decision, People, read_decisions
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.review.doubtful import Pair, doubtful_pairs
from linkcount.pipeline.results.review.sheet import write_sheet


class Review:
    """The review of one finished run. Whatever is decided is saved at once, and the next run uses it."""

    def __init__(self, run: str | os.PathLike[str]) -> None:
        self.run = Finished.at(run)
        self.ledger = Ledger.beside(self.run.folder)
        named = self.run.study.linkage.decisions
        if named and (Ledger.at(named).exists() or not self.ledger.exists()):  # else the run has moved, with its file
            self.ledger = Ledger.at(named)
        self._exists: dict[Record, bool] = {}

    def pairs(self, limit: int = 100) -> list[Pair]:
        """The most informative doubtful pairs that no one has decided."""
        if limit < 1:
            raise InputError("--limit must be at least 1.")
        pairs = doubtful_pairs(self.run, self.ledger.read(), limit)
        self._exists |= {record: True for pair in pairs for record in (pair.a, pair.b)}
        return pairs

    def decide(self, a: Record, b: Record, verdict: str, note: str = "") -> Decision | None:
        """Save one decision on two records, each a list and an id. Returns None if the file holds it already."""
        if verdict not in (SAME, DIFFERENT, UNSURE):
            raise InputError(f"The decision must be {SAME}, {DIFFERENT} or {UNSURE}.")
        a, b = ((source, str(record_id)) for source, record_id in (a, b))
        self._look_up([a, b])
        if a == b or not (self._exists[a] and self._exists[b]):
            raise InputError("Name two records of the run, each by its list and its record_id in entities.parquet.")
        return next(iter(self._add([Decision(a, b, verdict, note=note)])), None)

    def export(self, sheet: str | os.PathLike[str], limit: int = 100) -> int:
        """Write the pairs to a new .csv or .xlsx file, with a column for the decision. Returns their number."""
        pairs = self.pairs(limit)
        write_sheet(sheet, pairs)
        return len(pairs)

    def read_back(self, sheet: Any) -> int:
        """Save the decisions of a filled sheet or frame: all, or none if any is refused. Returns how many were new."""
        return len(self._add(read_decisions(sheet)))

    def _add(self, decisions: list[Decision]) -> list[Decision]:
        def new_and_consistent(held: list[Decision]) -> list[Decision]:
            self._look_up(record for decision in held + decisions for record in decision.pair)
            lists = self.run.study.lists
            People(held + decisions).check(lambda record: self._exists[record] and not lists[record[0]].duplicates)
            known = {(decision.pair, decision.verdict) for decision in held}
            offered = {(decision.pair, decision.verdict): decision for decision in decisions}
            return [decision for key, decision in offered.items() if key not in known]

        return self.ledger.add(new_and_consistent)

    def _look_up(self, records: Iterable[Record]) -> None:
        if unknown := sorted(set(records) - set(self._exists)):
            self._exists |= dict.fromkeys(unknown, False)
            self._exists |= {unknown[at]: True for at in find_records(self.run.stages, request(unknown)).asked}
