"""Restate decisions in the ids that their records have in one run.

A row says which records it was about by its fingerprints. A row without any is about the records that it named when a
run first used it. Each run remembers where it found the records, so that the next starts from there.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper, map_here
from linkcount.pipeline.decisions.lists import Known, Lists, belongs_to
from linkcount.pipeline.decisions.pairs import UNSURE, Decision, name_rows
from linkcount.pipeline.decisions.recognise import Fate, recognise
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.records.prepared import Record

_FILE = "decided.json"


class End(NamedTuple):
    """One of a row's two records, as the row has it."""

    record: Record
    fingerprint: str
    other: Record  # since one id may mean different records in rows of different months


def ends_of(decision: Decision) -> list[End]:
    pairs = zip((decision.a, decision.b), decision.fingerprints, (decision.b, decision.a), strict=True)
    return [End(one, mark if belongs_to(mark, one) else "", other) for one, mark, other in pairs]


@dataclass(frozen=True)
class Earlier:
    """A finished run's lists, and where it found the decided records."""

    lists: Lists
    found: dict[End, Known]

    @staticmethod
    def among(runs: Iterable[Folder | None], map_: Mapper = map_here) -> "list[Earlier]":
        """Those of the folders that hold a finished run with its stages."""
        earlier = []
        for run in filter(None, dict.fromkeys(runs)):
            try:
                stages = stage_folders(run)
                fit = stages["fit"]
            except (InputError, KeyError, PermissionError):
                continue
            rows = fit.read_json(_FILE) if fit.exists(_FILE) else []
            found = {
                End(tuple(record), mark, tuple(other)): Known(tuple(now), *rest)
                for (record, mark, other), (now, *rest) in rows
            }
            earlier.append(Earlier(Lists.at(stages["prepare"], map_), found))
        return earlier


@dataclass(frozen=True)
class Followed:
    decisions: list[Decision]  # one for each that was given; a record that is gone has an id that no list can hold
    unsure: list[Decision]  # as given: those with a record that cannot be told from others
    moved: int  # decisions with a record under a new id
    found: dict[End, Known]

    def refuse_unsure(self) -> None:
        if self.unsure:
            raise InputError(
                f"A list's ids have been given out afresh, and it is not sure which records {len(self.unsure):,} "
                f"decision(s) were about: {name_rows(self.unsure)}. Give the list its earlier ids; or remove those "
                "rows, and decide the pairs again with `linkcount review` once the study has run."
            )

    def write(self, folder: Folder) -> None:
        folder.write_json(_FILE, list(self.found.items()))


def follow_decisions(decisions: list[Decision], now: Lists, earlier: list[Earlier]) -> Followed:
    known = {end: Known(end.record, end.fingerprint) for one in decisions for end in ends_of(one) if end.fingerprint}
    for run in reversed(earlier):
        known |= run.found
    unsure = []
    for run in earlier:
        if run.lists.folder.name != now.folder.name:
            unseen = [one for one in decisions if not any(end in known for end in ends_of(one))]
            read_as_then, doubtful = _about_earlier_run(unseen, now, run.lists)
            known |= read_as_then
            unsure += [one for one in doubtful if one.verdict != UNSURE]

    ends = {end for decision in decisions for end in ends_of(decision)}
    fates = recognise((known[end] for end in ends if end in known), now, earlier[0].lists if earlier else None)
    ids = {end: fates[known[end]] if end in known else end.record[1] for end in ends}
    present = now.known((end.record[0], id_) for end, id_ in ids.items() if isinstance(id_, str))
    found = {end: known[end]._replace(was_gone=True) for end in sorted(ends) if end in known}
    found |= {end: present[record] for end in sorted(ends) if (record := (end.record[0], ids[end])) in present}

    def restated(end: End) -> Known:
        last = found.get(end, Known(end.record, "", was_gone=True))
        source, record_id = last.record
        # Ids are trimmed, so none starts with a space.
        return Known((source, f" {record_id} {last.fingerprint}"), "") if last.was_gone else last

    restatements = []
    moved = 0
    for decision in decisions:
        a, b = map(restated, ends_of(decision))
        restatements.append(replace(decision, a=a.record, b=b.record, fingerprints=(a.fingerprint, b.fingerprint)))
        moved += bool((a.fingerprint and a.record != decision.a) or (b.fingerprint and b.record != decision.b))
        if decision.verdict != UNSURE and any(ids[end] is Fate.UNSURE for end in ends_of(decision)):
            unsure.append(decision)
    return Followed(restatements, list(dict.fromkeys(unsure)), moved, found)


def _about_earlier_run(decisions: list[Decision], now: Lists, then: Lists) -> tuple[dict[End, Known], list[Decision]]:
    """Rows that no run has used may name the earlier run's ids or the present ones. People decide on records that
    look alike, which usually shows. Returns the records of the former rows, and the rows that do not show."""
    records = {record for decision in decisions for record in decision.pair}
    known = then.known(records)
    fates = recognise(known.values(), now, then)
    rows = now.rows(records)
    likeness = {name: now.likeness(name) for name in {source for source, _ in rows}}
    is_earlier: dict[Decision, bool | None] = {}
    shown = set()
    for one in decisions:
        if not one.pair <= known.keys():
            continue
        if not one.pair <= rows.keys() or all(fates[known[record]] == record[1] for record in one.pair):
            is_earlier[one] = True
            continue
        ratio = likeness[one.a[0]].log_ratio
        alike_then = ratio(*(now.values(known[record].fingerprint)[0] for record in (one.a, one.b))) > 0
        alike_now = ratio(rows[one.a].values, rows[one.b].values) > 0
        is_earlier[one] = bool(alike_then) if alike_then != alike_now else None
        shown |= {is_earlier[one]} - {None}
    if len(shown) == 1:
        is_earlier |= dict.fromkeys([one for one, reading in is_earlier.items() if reading is None], *shown)
    found = {end: known[end.record] for one, reading in is_earlier.items() if reading for end in ends_of(one)}
    return found, [one for one, reading in is_earlier.items() if reading is None]
