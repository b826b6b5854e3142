"""Turn the decisions into pairs of this run's records, and force them on its links."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pipeline.compare.counts import patterns_from_arrow, patterns_to_arrow
from pipeline.fit.model import Model
from pipeline.odds import probability
from pipeline.resolve.ring_kernel import FORCED
from pipeline.review.decisions import SAME, UNSURE, People, name_rows, read_decisions
from pipeline.review.records import find_records, request
from pipeline.storage import Folder
from pipeline.work import Work

_FILE = "decided.npz"


@dataclass(frozen=True)
class Decided:
    """Each decided pair once, in an order that the order of the lists and rows cannot change."""

    ends: np.ndarray  # [pair, 2]: positions among all records
    patterns: np.ndarray
    is_same: np.ndarray
    is_offered: np.ndarray  # by a blocking rule

    def write(self, folder: Folder) -> None:
        folder.write_arrays(_FILE, vars(self))

    @staticmethod
    def read(folder: Folder) -> "Decided | None":
        return Decided(**folder.read_arrays(_FILE)) if folder.exists(_FILE) else None


def locate_decisions(work: Work, path: str, model: Model) -> tuple[Decided, dict[str, int]]:
    """Refuse contradictions, and warn of decisions whose records are gone. Also returns counts for the summary."""

    decisions = [decision for decision in read_decisions(path) if decision.verdict != UNSURE]
    named, people = sorted({record for decision in decisions for record in decision.pair}), People(decisions)
    found = find_records(work.stages, request(named), work.map)
    place = {named[asked]: at for at, asked in enumerate(found.asked)}
    people.check(lambda record: record in place and not work.study.lists[record[0]].duplicates)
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
    return decided, {"same": int(is_same.sum()), "different": int((~is_same).sum()), "gone": len(gone)}


def bind_decisions(work: Work, model: Model, link_files: int) -> np.ndarray | float:
    """Put the decided pairs among resolve's weighed links. Return how the matches among those change, by list pair."""
    decided = Decided.read(work.stages["fit"])
    if decided is None:
        return 0.0
    return sum(work.map(partial(_bind_file, work.scratch, decided, model), range(link_files), "bind decisions"))


def _bind_file(scratch: Folder, decided: Decided, model: Model, number: int) -> np.ndarray:
    def names(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.minimum(a, b).astype(np.uint64) << np.uint64(32) | np.maximum(a, b).astype(np.uint64)

    def matches(links: pa.Table) -> np.ndarray:
        chance = probability(links["odds"].to_numpy())
        return np.bincount(patterns_from_arrow(links["pattern"])[:, 0], chance, len(model.pairs))

    before, (a, b) = scratch.read_table(f"weighed/{number}.arrow"), decided.ends.T
    links = before.filter(~np.isin(names(before["a"].to_numpy(), before["b"].to_numpy()), names(a, b)))
    if number == 0:
        columns = {
            "a": a,
            "b": b,
            "pattern": patterns_to_arrow(decided.patterns),
            "weight": model.classify(decided.patterns)[0],
            "odds": np.where(decided.is_same, FORCED, -FORCED),
        }
        links = pa.concat_tables([links, pa.table(columns, links.schema)])
    scratch.write_table(f"weighed/{number}.arrow", links)
    return matches(links) - matches(before)
