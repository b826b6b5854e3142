"""Two records, as they are put before a person."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.review.values import Values, record_values


@dataclass(frozen=True)
class Pair:
    a: Record
    b: Record
    values: tuple[Values, Values]
    answers: str = field(default="", kw_only=True)  # who said what, if reviewers disagree on it

    def lines(self) -> list[tuple[str, str, str]]:
        """Each field or column, with its two values."""
        first, second = self.values
        return [(label, first.get(label, ""), second.get(label, "")) for label in first | second]


def with_values(run: Finished, pairs: Iterable[tuple[Record, Record]]) -> list[Pair]:
    pairs = list(pairs)
    values = record_values(run.study, run.stages["prepare"], (record for pair in pairs for record in pair))
    return [Pair(a, b, (values[a], values[b])) for a, b in pairs]
