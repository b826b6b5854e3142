"""Make sure that no two records share an id, whatever the size of the lists."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.plan import Piece
from linkcount.pipeline.records.prepared import Part

BYTES_PER_UID = 128  # in the task that looks for repeats
_UIDS = pa.schema({"uid": pa.uint64()})
_REPEATS = pa.schema({"uid": pa.uint64(), "earlier": pa.int64()})
_DIGITS = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)


def hexadecimal(hashes: np.ndarray) -> pa.Array:
    digits = _DIGITS[hashes.astype(">u8").view(np.uint8)]
    ends = np.arange(len(hashes) + 1, dtype=np.int32) * 16
    return pa.StringArray.from_buffers(len(hashes), pa.py_buffer(ends), pa.py_buffer(digits))


def find_repeats(work: Work, parts: list[Part], pieces: list[Piece]) -> tuple[int, set[int]]:
    """Refuse a given id that repeats. Return the number of buckets, and the parts where a made id repeats.

    `pieces` holds the piece that each part came from.
    """
    buckets = -(-sum(part.rows for part in parts) * BYTES_PER_UID // work.task_bytes)
    work.map(partial(_send_uids, work.folder, work.scratch, buckets), enumerate(parts), "gather ids")
    names = sorted(work.study.lists)
    # Only records of one list without an id column may share a uid; the others get a group of their own.
    groups = np.array([-1 if work.study.lists[part.source].id else names.index(part.source) for part in parts])
    found = work.map(partial(_find_in_bucket, work.scratch, groups), range(buckets), "check ids")
    if clashes := [clash for clash, _ in found if clash]:
        _, uid, senders = min(clashes)
        raise _repeated(work, uid, senders, parts, pieces)
    return buckets, {sender for _, senders in found for sender in senders}


def _send_uids(folder: Folder, scratch: Folder, buckets: int, item: tuple[int, Part]) -> None:
    uids = np.sort(folder.read_table(item[1].file, ["uid"])["uid"].to_numpy())
    edges = np.searchsorted(uids, np.array([2**64 * at // buckets for at in range(1, buckets)], np.uint64))
    shuffle.send(scratch / "uids", item[0], _UIDS, (pa.record_batch([some], _UIDS) for some in np.split(uids, edges)))


def _find_in_bucket(
    scratch: Folder, groups: np.ndarray, bucket: int
) -> tuple[tuple[int, int, list[int]] | None, list[int]]:
    """Return a clash, if there is one, and the parts that are told how often each made id came before them."""
    received = shuffle.receive(scratch / "uids", len(groups), bucket)["uid"]
    uids = received.to_numpy()
    ordered = np.sort(uids)
    repeats = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = np.flatnonzero(pc.is_in(received, pa.array(repeats)).to_numpy()) if len(repeats) else np.arange(0)
    rows = rows[np.argsort(uids[rows], kind="stable")]
    senders = np.searchsorted(np.cumsum([len(chunk) for chunk in received.chunks]), rows, "right")
    uids = uids[rows]
    first = np.searchsorted(uids, uids)
    if (wrong := (groups[senders] < 0) | (groups[senders] != groups[senders[first]])).any():
        uid = uids[wrong][np.argmin(senders[wrong])]
        return (int(senders[wrong].min()), int(uid), np.unique(senders[uids == uid])[:5].tolist()), []
    if (groups >= 0).any():
        starts = (np.diff(senders, prepend=-1) != 0) | (first == np.arange(len(uids)))
        told = pa.table([uids[starts], (np.arange(len(uids)) - first)[starts]], schema=_REPEATS)
        shuffle.send(scratch / "repeats", bucket, _REPEATS, shuffle.split(told, senders[starts], len(groups)))
    return None, np.unique(senders).tolist()


def number_repeats(table: pa.Table, source: str, scratch: Folder, buckets: int, part: int) -> pa.Table:
    """Give the second, third and later of identical records the ids ID-2, ID-3 and so on."""
    told = shuffle.receive(scratch / "repeats", buckets, part)
    found = pc.index_in(table["uid"], told["uid"].combine_chunks()).fill_null(-1).to_numpy()
    rows = np.flatnonzero(found >= 0)
    rows = rows[np.argsort(found[rows], kind="stable")]
    counter = np.ones(len(table), int)
    counter[rows] += (
        told["earlier"].to_numpy()[found[rows]] + np.arange(len(rows)) - np.searchsorted(found[rows], found[rows])
    )
    suffixes = pa.array(counter[counter > 1]).cast(pa.string())
    ids = text.changed(
        table["record_id"].combine_chunks(), counter > 1, lambda some: pc.binary_join_element_wise(some, suffixes, "-")
    )
    return table.set_column(0, "record_id", ids).set_column(1, "uid", pa.array(text.hashes(ids, source)))


def _repeated(work: Work, uid: int, senders: list[int], parts: list[Part], pieces: list[Piece]) -> InputError:
    places = []
    records = set()
    for sender in senders:
        part = parts[sender]
        piece = pieces[sender]
        table = work.folder.read_table(part.file, ["record_id", "uid"])
        positions = np.flatnonzero(table["uid"].to_numpy() == uid)[:5]
        records |= {(part.source, one) for one in table["record_id"].take(positions).to_pylist()}
        before = sum(other.rows for other, origin in zip(parts[:sender], pieces, strict=False) if origin is piece)
        places += [(str(piece.reader.file), row) for row in _row_numbers(piece, positions + before)]
    name = parts[senders[0]].source
    if len(records) > 1:
        return InputError(f"list {name!r}: two different ids have, by rare chance, the same hash. Rename the list.")
    rows = " and ".join(
        f"{'rows' if len(some) > 1 else 'row'} {', '.join(some)} of {file}"
        for file in dict(places[:5])
        if (some := [str(row) for other, row in places[:5] if other == file])
    )
    return InputError(
        f"list {name!r}: the id column {work.study.lists[name].id!r} has the same id in {rows}. Give each record "
        "its own id, or leave `id` out of the study to have ids made from the records. If those rows are "
        "one person, name the column as the list's `person` instead."
    )


def _row_numbers(piece: Piece, positions: np.ndarray) -> Iterator[int]:
    for rows in piece.reader.rows(piece.span, list(piece.columns.values())[:1], 2**24, piece.reader.columns):
        yield from rows.numbers[positions[positions < len(rows.numbers)]].tolist()
        if not len(positions := positions[positions >= len(rows.numbers)] - len(rows.numbers)):
            return
