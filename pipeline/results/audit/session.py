"""The job of `linkcount audit`."""

import os
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.follow import Earlier
from linkcount.pipeline.decisions.ledger import AUDIT_ANSWERS, AUDIT_SAMPLES, Ledger
from linkcount.pipeline.decisions.pairs import UNSURE, Decision, name_rows, read_decisions
from linkcount.pipeline.decisions.reviewers import verdicts
from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.results.audit.draw import draw_sample
from linkcount.pipeline.results.audit.sample import Sample, read_samples, write_samples
from linkcount.pipeline.results.audit.stored import measure_run
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.review.pair import Pair, with_values
from linkcount.pipeline.results.review.session import Session

SIZES = range(20, 20_001)
_RATES = ("false_match_rate", "missed_match_rate")


class Audit(Session):
    """A blind check of one finished run. The answers bind nothing; they inform the next run's rates and interval."""

    def __init__(self, run: str | os.PathLike[str], reviewer: str = "") -> None:
        finished = Finished.at(run)
        super().__init__(finished, Ledger.beside(finished.folder, AUDIT_ANSWERS), reviewer)

    def pairs(self, size: int = 400, seed: int = 0) -> list[Pair]:
        """The pairs of the sample that are still to be answered. A size and a seed always give the same sample."""
        answered = {one.pair for one in self._own_answers()}
        pairs = [(one.a, one.b) for one in self._sample(size, seed).pairs]
        return with_values(self.run, (pair for pair in pairs if frozenset(pair) not in answered))

    def export(self, sheet: str | os.PathLike[str], size: int = 400, seed: int = 0) -> int:
        """Write the whole sample to a new .csv or .xlsx file, with a column for the answer. Returns its size."""
        return self.write(sheet, with_values(self.run, ((one.a, one.b) for one in self._sample(size, seed).pairs)))

    def read_back(self, sheet: Any) -> int:
        """Save the answers of a filled sheet or frame: all, or none if any is refused. Returns how many were new."""
        sampled = {frozenset((one.a, one.b)) for sample in read_samples(self.ledger.folder) for one in sample.pairs}
        if others := [one for one in read_decisions(sheet) if one.pair not in sampled]:
            raise InputError(
                f"{len(others):,} pair(s) are in no sample of {self.ledger.folder.url}/{AUDIT_SAMPLES}: "
                f"{name_rows(others)}. An audit takes only the pairs that it drew; `linkcount review` takes any."
            )
        return super().read_back(sheet)

    def rates(self) -> dict[str, Any]:
        """Both error rates with their intervals, beside the `model`'s. docs/audit.md has the keys."""
        summary = read_summary(self.run.folder)
        linkage = summary["linkage"]
        earlier = Earlier.among([self.run.folder])
        measured = measure_run(self.run, self.ledger, linkage["linked_pairs"], earlier[0].lists, earlier)
        if not measured:
            raise InputError("This run has no audit yet. Draw a sample with `linkcount audit RUN --export SHEET`.")
        model = summary.get("audit", {}).get("model") or {name: linkage[name] for name in _RATES}
        return measured.describe() | {"model": model, "reviewers": self.reviewers()}

    def _disputed(self, answers: list[Decision]) -> list[Decision]:
        said = verdicts(answers)
        return [one for one in answers if len(said[one.pair]) > 1 and one.verdict != UNSURE]

    def _sample(self, size: int, seed: int) -> Sample:
        if size not in SIZES or seed < 0:
            raise InputError(f"--size must be from {SIZES[0]} to {SIZES[-1]:,}, and --seed at least 0.")
        with self.ledger.turn():
            samples = read_samples(self.ledger.folder)
            for sample in samples:
                if (sample.resolved, sample.size, sample.seed) == (self.run.stages["resolve"].name, size, seed):
                    return sample
        sample = draw_sample(self.run, size, seed)
        marks = self.answers.fingerprints([record for one in sample.pairs for record in (one.a, one.b)])
        for one, first, second in zip(sample.pairs, marks[::2], marks[1::2], strict=True):
            one.fingerprints = (first, second)
        with self.ledger.turn():
            write_samples(self.ledger.folder, [*read_samples(self.ledger.folder), sample])
        return sample
