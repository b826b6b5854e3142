"""The words and word parts of records, by which they can be ranked for likeness without a model."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from linkcount.pipeline.core.study import CODE_KINDS, Kind
from linkcount.pipeline.records.cleaning.text import hashes
from linkcount.pipeline.records.names.skeleton import skeletons
from linkcount.pipeline.records.prepared import Prepared

_END = 3  # letters. A typo spares one end of a word.


def vocabulary(records: pa.Table, prepared: Prepared) -> np.ndarray:
    """The sorted hashes of the records' terms."""
    found = [
        terms
        for field, kind in prepared.fields.items()
        for _, terms, _ in _terms(_column(records, field).dictionary, field, kind)
    ]
    return np.unique(np.concatenate([np.zeros(1, np.uint64), *found]))


def term_matrix(records: pa.Table, prepared: Prepared, known: np.ndarray) -> sparse.csr_array:
    """[record, known term]: the root of the share of a field that the term stands for."""
    sharing = Counter(prepared.roles.values())
    matrix = sparse.csr_array((len(records), len(known)), dtype=np.float32)
    for field, kind in prepared.fields.items():
        column = _column(records, field)
        values, terms, shares = map(np.concatenate, zip(*_terms(column.dictionary, field, kind), strict=True))
        at = np.minimum(np.searchsorted(known, terms), len(known) - 1)
        is_known = known[at] == terms
        role = prepared.roles[field]
        shares /= 1 if role == "own" else sharing[role]  # the parts of an address count as one fact
        cells = (np.sqrt(shares[is_known], dtype=np.float32), (values[is_known], at[is_known]))
        by_value = sparse.csr_array(cells, shape=(len(column.dictionary) + 1, len(known)))
        matrix = matrix.maximum(by_value[column.indices.fill_null(len(column.dictionary)).to_numpy()])
    return matrix


def _column(records: pa.Table, field: str) -> pa.DictionaryArray:
    return records[f"field:{field}"].combine_chunks()


def _terms(values: pa.Array, field: str, kind: Kind) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the places of some values, a term of each, and its share."""
    every = np.arange(len(values))
    if kind == "date":
        year, month, day = (pc.utf8_slice_codeunits(values, *ends) for ends in ((0, 4), (4, 6), (6, 8)))
        either_way = hashes(month, field) + hashes(day, field)
        is_whole = pc.not_equal(day, "00").to_numpy(zero_copy_only=False)
        yield every, hashes(year, f"{field}:year"), np.full(len(every), 0.6)
        for terms in (hashes(values, field), either_way, hashes(year, field) + hashes(day, f"{field}:day")):
            yield every[is_whole], terms[is_whole], np.full(is_whole.sum(), 0.3)
    elif kind in ("category", "number", "location"):
        yield every, hashes(values, field), np.ones(len(every))
    else:  # words are pooled over the fields, so that one in the wrong column still counts
        places, words, share = _words(values, kind)
        if kind not in CODE_KINDS:  # half rests on the consonants, which are the same in any script
            rough_places, rough, rough_share = _words(skeletons(values), kind)
            yield rough_places, hashes(rough, "skeleton"), rough_share * 0.6
            share /= 2
        yield places, hashes(words, "word"), share / 3
        yield places, hashes(pc.utf8_slice_codeunits(words, 0, _END), "start"), share / 3
        yield places, hashes(pc.utf8_slice_codeunits(words, -_END), "end"), share / 3


def _words(values: pa.Array, kind: Kind) -> tuple[np.ndarray, pa.Array, np.ndarray]:
    """The values' words, each with its value's place and its share. Each word of a name is a fact of its own."""
    lists = pc.split_pattern_regex(values, r"[^\pL\pM\pN]+")
    places = lists.value_parent_indices().to_numpy()
    return places, lists.flatten(), 1 / np.bincount(places)[places] if kind == "text" else np.ones(len(places))
