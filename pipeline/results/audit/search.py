"""Find the unlinked pairs that look most alike, with no help from the model or the blocking.

Some records are drawn by lot, and each is set against all the others. Two records score the rarity, in nats, of the
terms that they share.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.records.prepared import Part, Prepared, Record
from linkcount.pipeline.results.audit.terms import term_matrix, vocabulary
from linkcount.pipeline.results.finished import Finished

_COUNTED = 30_000  # records, from which the terms' frequencies come
_MOST_PAIRS = 6e9  # that the search covers; it touches only those that share a rare term
_LEAST_DRAWN = 2_000
_MOST_FOUND = 200_000
_RARE = 0.01  # of the records
_PAIRS_AT_ONCE = 5e7
_SHORTLIST = 3  # times the pairs that are wanted, by the rare terms alone


@dataclass(frozen=True)
class LookAlikes:
    pairs: list[tuple[Record, Record]]  # the most alike first
    chance: float  # that the search came upon any one pair


@dataclass(frozen=True)
class _Drawn:
    records: list[Record]
    lots: np.ndarray
    last_lot: np.uint64
    sources: np.ndarray
    entities: np.ndarray  # as numbered in `members`
    members: pa.Table  # every record of those entities
    vocabulary: np.ndarray
    weighted: sparse.csr_array  # [record, term]
    rare: sparse.csr_array


def find_look_alikes(run: Finished, most: float) -> LookAlikes:
    """Return a random share of the `most` unlinked pairs that are most alike."""
    prepared = Prepared.read(run.stages["prepare"])
    records = sum(prepared.records.values())
    share = min(max(_MOST_PAIRS / records, _LEAST_DRAWN) / records, _COUNTED / records, 1)
    chance = 1 - (1 - share) ** 2
    drawn = _draw(run, prepared, share)
    wanted = min(round(most * chance), _MOST_FOUND)
    best = None
    for part in prepared.parts:
        found = _search_part(run, prepared, drawn, part, wanted)
        best = pa.concat_tables([best, found]) if best else found
        best = best.sort_by([("score", "descending"), ("tie", "ascending")]).slice(0, wanted)
    assert best is not None
    rows = zip(*(best[name].to_pylist() for name in ("drawn", "source", "record_id")), strict=True)
    pairs = [(drawn.records[at], (source, record_id)) for at, source, record_id in rows]
    return LookAlikes(pairs, chance)


def _lots(records: pa.Table) -> np.ndarray:
    return mix(records["uid"].to_numpy(), np.uint64(0xA0D17))


def _last_lot(share: float) -> np.uint64:
    return np.uint64(min(int(share * 2**64), 2**64 - 1))


def _draw(run: Finished, prepared: Prepared, share: float) -> _Drawn:
    columns = ["record_id", "uid", *(f"field:{field}" for field in prepared.fields)]
    tables = []
    for part in prepared.parts:
        table = run.stages["prepare"].read_table(part.file, columns)
        table = table.filter(_lots(table) <= _last_lot(_COUNTED / sum(prepared.records.values())))
        for at, name in enumerate(columns[2:], 2):  # let go of the part's other values
            table = table.set_column(at, name, table[name].cast(pa.string()).dictionary_encode())
        tables.append(table.append_column("source", pa.repeat(part.source, len(table))))
    counted = pa.concat_tables(tables).unify_dictionaries()
    known = vocabulary(counted, prepared)
    matrix = term_matrix(counted, prepared, known)
    holders = np.maximum(np.bincount(matrix.indices, minlength=len(known)), 1)
    is_drawn = _lots(counted) <= _last_lot(share)
    weighted = sparse.csr_array(matrix[np.flatnonzero(is_drawn)] * np.log(len(counted) / holders, dtype=np.float32))
    rare = sparse.csr_array(weighted * (holders <= max(_RARE * len(counted), 100)))
    rare.eliminate_zeros()

    chosen = counted.filter(is_drawn)
    records = list(zip(chosen["source"].to_pylist(), chosen["record_id"].to_pylist(), strict=True))
    entity = run.entities(records)
    ids = pa.array([entity[record] for record in records], pa.string())
    members = run.members(ids)
    members = members.append_column("entity", pc.index_in(members["entity_id"], ids))
    sources = pc.index_in(chosen["source"], pa.array(list(prepared.records))).to_numpy()
    entities = pc.index_in(ids, ids).to_numpy()
    return _Drawn(records, _lots(chosen), _last_lot(share), sources, entities, members, known, weighted, rare)


def _search_part(run: Finished, prepared: Prepared, drawn: _Drawn, part: Part, wanted: int) -> pa.Table:
    records = run.stages["prepare"].read_table(part.file)
    matrix = term_matrix(records, prepared, drawn.vocabulary)
    by_term = matrix.T.tocsr()
    lots = _lots(records)
    members = drawn.members.filter(pc.equal(drawn.members["source"], part.source))
    at = pc.index_in(records["record_id"], members["record_id"].combine_chunks().cast(pa.string()))
    entities = members["entity"].take(at).fill_null(-1).to_numpy()
    can_match = run.study.lists[part.source].duplicates | (drawn.sources != list(prepared.records).index(part.source))

    pairs = np.zeros((2, 0), np.int64)
    scores = np.zeros(0, np.float32)
    least = 0.0
    step = max(int(_PAIRS_AT_ONCE / part.rows), 1)
    for first in range(0, len(drawn.records), step):
        shared = (drawn.rare[first : first + step] @ by_term).tocoo()
        high = np.flatnonzero(shared.data > least)
        a = shared.row[high] + first
        b = shared.col[high]
        is_once = (lots[b] > drawn.last_lot) | (lots[b] > drawn.lots[a])  # a pair of two drawn records comes up twice
        is_kept = is_once & can_match[a] & (drawn.entities[a] != entities[b])
        pairs = np.hstack([pairs, [a[is_kept], b[is_kept]]])
        scores = np.append(scores, shared.data[high[is_kept]])
        if len(scores) > _SHORTLIST * wanted + 1:
            top = np.argpartition(-scores, _SHORTLIST * wanted)[: _SHORTLIST * wanted + 1]
            pairs = pairs[:, top]
            scores = scores[top]
            least = scores.min()
    a, b = pairs
    return pa.table(
        {
            "drawn": a,
            "source": pa.repeat(part.source, len(a)),
            "record_id": records["record_id"].take(b),
            "score": (drawn.weighted[a] * matrix[b]).sum(axis=1).astype(float).round(3),
            "tie": drawn.lots[a] ^ lots[b],
        }
    )
