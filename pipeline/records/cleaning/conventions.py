"""How a list writes its values, where one value cannot tell: day or month first, the decimal mark, NA.

Each task answers such a question from the rows that it has seen, and hands back its evidence. The few tasks whose
answer the whole list then contradicts run again, so that the result does not depend on how a file was cut.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from linkcount.pipeline.core.study import DateOrder, DecimalMark

Evidence = Counter[tuple[str, str]]  # rows, by column and fact
Answer = str | bool | None

OPTIONS: dict[str, tuple[str, ...]] = {"dates": get_args(DateOrder), "decimal": get_args(DecimalMark)}
MAJORITY = 5  # typing errors speak for the wrong option in a few rows
STRAYS = 0.01  # of a column's dates: so few in another format are typing errors, and no ground to stop or to warn
UNDECIDED = "undecided"
SHORT_YEAR = "two-digit year"
FILE_VOTES = 3  # with less evidence, a file follows the others of its list


@dataclass
class Conventions:
    settings: dict[str, str | None]  # the study's answers
    known: Sequence[Evidence] = ()  # that of the whole file and the whole list, on a second go
    tentative: bool = False  # whether any reading of an ambiguous value will do, as when a column's kind is sought
    epoch_1904: bool = False  # whether a count of days starts there, as in some workbooks
    seen: Evidence = field(default_factory=Counter)
    answers: set[tuple[str, str, Answer]] = field(default_factory=set)

    def note(self, column: str, facts: dict[str, int]) -> None:
        self.seen.update({(column, fact): rows for fact, rows in facts.items() if rows})

    def ask(self, question: str, column: str) -> Answer:
        if given := self.settings.get(question):
            return given
        answer = decide(question, column, *(self.known or (self.seen, self.seen)))
        self.answers.add((question, column, answer))
        return answer


def columns_with(fact: str, evidence: Evidence) -> list[str]:
    """Return the columns in which more than a few stray values are of this sort."""
    return sorted(
        column for (column, one), rows in evidence.items() if one == fact and rows > STRAYS * evidence[column, "dates"]
    )


def is_disputed(evidence: Evidence) -> bool:
    """Whether every option of some question has enough against it for one file to choose otherwise."""
    return any(
        all(evidence[column, f"against {option}"] >= FILE_VOTES for option in options)
        for column in {column for column, _ in evidence}
        for options in OPTIONS.values()
    )


def decide(question: str, column: str, in_file: Evidence, in_list: Evidence) -> Answer:
    if question in OPTIONS:
        return _choose(OPTIONS[question], column, in_file, in_list)
    if question.startswith("marker "):
        return _is_marker(question.removeprefix("marker "), column, in_list)
    return in_list[column, f"for {question}"] > in_list[column, f"against {question}"]


def _choose(options: tuple[str, ...], column: str, in_file: Evidence, in_list: Evidence) -> str | None:
    """Take the option that fewest values rule out, from the nearest evidence that there is."""
    everywhere: Evidence = Counter()
    for (_, fact), rows in in_list.items():
        everywhere[column, fact] += rows
    for evidence, needed in ((in_file, FILE_VOTES), (in_list, 1), (everywhere, 1)):
        (least, best), (next_least, _), *_ = sorted((evidence[column, f"against {one}"], one) for one in options)
        if next_least >= needed:
            return best if next_least >= MAJORITY * least else None
    return None


def _is_marker(spelling: str, column: str, evidence: Evidence) -> bool:
    """Whether NA, null or the like, in a column of names, is the list's way of writing "missing"."""
    rows = evidence[column, f"spelt {spelling}"]
    filled = evidence[column, "filled"]
    case = "upper" if spelling.isupper() else "lower" if spelling.islower() else "mixed"
    if 10 * evidence[column, case] < evidence[column, "others"] or case == "mixed":
        return True  # written unlike the names around it
    if rows >= 10 and 20 * rows >= filled:
        return True  # commoner than any such name
    in_other_fields = evidence["", f"spelt {spelling.lower()}"] > 0
    return not evidence[column, "blank"] and (in_other_fields or (rows >= 10 and 100 * rows >= filled))
