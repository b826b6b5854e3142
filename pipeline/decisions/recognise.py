"""Find the records that decisions were about, in lists that may have been corrected or renumbered since."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from linkcount.pipeline.decisions.lists import Known, Lists, Row
from linkcount.pipeline.records import fingerprints
from linkcount.pipeline.records.fingerprints import Likeness


class Fate(Enum):
    GONE = "gone"
    UNSURE = "unsure"


@dataclass
class _Search:
    """What a list holds that might be one known record."""

    known: Known
    values: np.ndarray
    holder: Row | None  # of its id
    alike: list[Row]
    is_id_taken: bool
    is_in_earlier_run: bool = False


def recognise(sought: Iterable[Known], now: Lists, earlier: Lists | None = None) -> dict[Known, str | Fate]:
    """Return each record's present id. An `earlier` run shows which look-alikes are other records."""
    sought = sorted(set(sought))
    holders = now.rows(known.record for known in sought)
    found: dict[Known, str | Fate] = {
        known: known.record[1] if now.is_same(known.fingerprint, holders.get(known.record)) else Fate.GONE
        for known in sought
    }
    for name in now.prepared.records:
        own = [known for known in sought if known.record[0] == name]
        if not (changed := [known for known in own if found[known] is Fate.GONE]):
            continue
        searches = []
        for known, alike in zip(changed, now.alike(name, [known.fingerprint for known in changed]), strict=True):
            holder = holders.get(known.record)
            searches.append(_Search(known, now.values(known.fingerprint)[0], holder, alike, holder is not None))
        if earlier and name in earlier.prepared.records:
            found |= _consult(earlier, now, name, searches)
        used = Counter(found[known] for known in own)
        found |= _settle([one for one in searches if found[one.known] is Fate.GONE], now, now.likeness(name), used)
    return found


def _consult(earlier: Lists, now: Lists, name: str, searches: list[_Search]) -> dict[Known, str]:
    """Strike out the rows that were other records in the earlier run. Returns the ids that need no search."""
    then = earlier.rows(search.known.record for search in searches)
    searches = [one for one in searches if earlier.is_same(one.known.fingerprint, then.get(one.known.record))]
    if fingerprints.is_unchanged(earlier.prepared, now.prepared, name):
        return {one.known: now.id_at(name, then[one.known.record].number) for one in searches}
    rows = {row.record_id: row for one in searches for row in [*one.alike, one.holder] if row}
    prints = {record_id: now.fingerprint((name, record_id), row) for record_id, row in rows.items()}
    earlier_ids = {
        record_id: {row.record_id for row in alike if earlier.is_same(fingerprint, row)}
        for (record_id, fingerprint), alike in zip(prints.items(), earlier.alike(name, [*prints.values()]), strict=True)
    }
    for search in searches:
        own_id = search.known.record[1]

        def is_another(row: Row, own_id: str = own_id) -> bool:
            ids = earlier_ids[row.record_id]
            return row.record_id in ids - {own_id} if own_id in ids else bool(ids)

        search.is_in_earlier_run = True
        search.alike = [row for row in search.alike if not is_another(row)]
        if search.holder and is_another(search.holder):
            search.holder = None
    return {}


def _settle(searches: list[_Search], now: Lists, likeness: Likeness, used: Counter) -> dict[Known, str | Fate]:
    found: dict[Known, str | Fate] = {}
    for search in searches:
        copies = [row.record_id for row in search.alike if now.is_same(search.known.fingerprint, row)]
        if len(copies) > 1 and not likeness.is_distinctive(search.values):
            found[search.known] = Fate.UNSURE
        elif copies:  # copies of one person's record may stand for each other, one for each
            found[search.known] = min(copies, key=used.__getitem__)
            used[found[search.known]] += 1
    taken = [one for one in searches if one.is_id_taken and not one.known.was_gone]
    is_renumbered = bool(found) or sum(not _is_held(one, likeness, is_renumbered=False) for one in taken) > 1
    for search in (search for search in searches if search.known not in found):
        if search.known.was_gone:
            found[search.known] = Fate.GONE
        else:
            found[search.known] = _corrected(search, likeness, is_renumbered)
    return found


def _is_held(search: _Search, likeness: Likeness, is_renumbered: bool) -> bool:
    """Whether the row that has the record's id is that record, corrected."""
    if not search.holder:
        return False
    ratio = likeness.log_ratio(search.values, search.holder.values)
    is_relative = likeness.are_relatives(search.values, search.holder.values)
    if is_renumbered:
        return bool(ratio > fingerprints.AMONG_FRESH_IDS and not is_relative)
    return bool(ratio > fingerprints.AMONG_LASTING_IDS and (search.is_in_earlier_run or not is_relative))


def _corrected(search: _Search, likeness: Likeness, is_renumbered: bool) -> str | Fate:
    """Find a record whose values are no longer on its list."""
    own_id = search.known.record[1]
    alike = [row for row in search.alike if not likeness.are_relatives(search.values, row.values)]
    personal = search.values * likeness.is_personal
    namesakes = [row.record_id for row in alike if (row.values * likeness.is_personal == personal).all()]
    namesakes = namesakes if likeness.is_distinctive(personal) else []
    # Without the earlier run, a look-alike under a fresh id could be a twin who has moved up a row.
    can_tell = search.is_in_earlier_run or not is_renumbered
    if own_id in namesakes or (can_tell and _is_held(search, likeness, is_renumbered or bool(namesakes))):
        return own_id
    is_id_in_doubt = search.is_id_taken or is_renumbered
    if len(namesakes) == 1 and (is_id_in_doubt or search.is_in_earlier_run):
        return namesakes[0]
    return Fate.UNSURE if (alike and is_id_in_doubt) or (search.holder and not is_renumbered) else Fate.GONE
