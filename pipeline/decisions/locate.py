"""Turn the decisions into pairs of this run's records."""

from dataclasses import dataclass

import numpy as np

from linkcount.pipeline.blocking.lookup import find_records, request
from linkcount.pipeline.comparison.rules import Rule, offered
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.follow import Earlier, follow_decisions
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.lists import Lists
from linkcount.pipeline.decisions.pairs import DIFFERENT, SAME, People, name_rows, read_decisions
from linkcount.pipeline.decisions.reviewers import settle
from linkcount.pipeline.model.labels import Labels
from linkcount.pipeline.model.mixture import Model

_FILE = "decided.npz"


@dataclass(frozen=True)
class Decided:
    """Each decided pair once, in an order that the order of the lists and rows cannot change."""

    ends: np.ndarray  # [pair, 2]: positions among all records
    patterns: np.ndarray
    is_same: np.ndarray
    is_offered: np.ndarray  # by a blocking rule

    def as_labels(self, scheme: Scheme, rules: list[Rule]) -> Labels | None:
        """The pairs that are in the fit's counts. With no count to answer it, one label could outweigh the data."""
        is_counted = self.is_offered & offered(self.patterns, rules, scheme) & scheme.can_match[self.patterns[:, 0]]
        patterns = self.patterns[is_counted]
        return Labels(patterns, self.is_same[is_counted], np.ones(len(patterns))) if len(patterns) else None

    def verdict(self, positions: np.ndarray) -> str | None:
        """What was decided on the pair of records at two positions."""
        for is_same in self.is_same[np.isin(self.ends, positions).all(axis=1)]:
            return SAME if is_same else DIFFERENT
        return None

    def write(self, folder: Folder) -> None:
        folder.write_arrays(_FILE, vars(self))

    @staticmethod
    def read(folder: Folder) -> "Decided | None":
        return Decided(**folder.read_arrays(_FILE)) if folder.exists(_FILE) else None


def locate_decisions(work: Work, path: str, model: Model) -> tuple[Decided, dict[str, int]]:
    """Find the decided records, whatever their ids are now. Also returns counts for the summary."""
    ledger = Ledger.at(path)
    given = ledger.with_details(read_decisions(path))
    earlier = Earlier.among([work.out, work.previous, ledger.folder], work.map)
    followed = follow_decisions(given, Lists.at(work.stages["prepare"], work.map), earlier)
    followed.refuse_unsure()
    followed.write(work.folder)
    named = sorted({record for decision in followed.decisions for record in decision.pair})
    found = find_records(work.stages, request(named), work.map)
    place = {named[asked]: at for at, asked in enumerate(found.asked)}
    settled = settle(followed.decisions, lambda record: record in place and not work.study.lists[record[0]].duplicates)
    decisions = settled.standing
    people = People(decisions)
    if conflicts := len({decision.pair for decision in settled.conflicts}):
        work.warnings.append(
            f"Reviewers disagree on {conflicts:,} pair(s), so those bind nothing: {name_rows(settled.conflicts)}. "
            "Settle them with `linkcount review RUN --conflicts`."
        )
    if gone := [decision for decision in decisions if not all(record in place for record in decision.pair)]:
        lists = {source for decision in gone for source, _ in decision.pair}
        hint = (
            "If the record should be there, see whether its id has changed, as when a spreadsheet drops zeros."
            if lists <= set(work.study.lists)
            else f"The lists are {', '.join(sorted(work.study.lists))}."
        )
        work.warnings.append(f"{len(gone):,} decision(s) name a record that is on no list: {name_rows(gone)}. {hint}")
    # What was decided about a record that is gone still holds for the other records of that person.
    heir = {people.person(record): record for record in sorted(place, reverse=True)}
    verdicts = {}
    for decision in decisions:
        ends = {record if record in place else heir.get(people.person(record)) for record in decision.pair}
        if len(left := sorted(end for end in ends if end)) == 2:
            verdicts[left[0], left[1]] = decision.verdict == SAME
    pairs = np.array([(place[a], place[b]) for a, b in sorted(verdicts)], int).reshape(-1, 2)
    is_same = np.array([verdicts[pair] for pair in sorted(verdicts)], bool)
    decided = Decided(
        found.position[pairs], found.patterns(pairs, model), is_same, found.shared_keys(pairs).sum(axis=0) > 0
    )
    counts = {"same": int(is_same.sum()), "different": int((~is_same).sum()), "gone": len(gone)}
    return decided, counts | {name: n for name, n in (("followed", followed.moved), ("conflicts", conflicts)) if n}
