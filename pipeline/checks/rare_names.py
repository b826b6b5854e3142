"""Garbled names, found without the other fields: records whose every word of name is theirs alone, and that never link.

How rare a real name is says little about whether its bearer is on another list. Garbled names are all rare.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.checks.check import Check, quoted
from linkcount.pipeline.comparison.values import hash_texts
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.prepared import Prepared

_SIGNIFICANT = 4.0  # standard errors
_FAR_LESS = 0.5  # times as often as the other records
_LEAST_LINKED = 0.15  # of those others; a list that links less may be a register, linked to a cohort of other names
_TOLERATED = 0.08  # by which the evidence may pass the model's own missed-match rate


@dataclass(frozen=True)
class RareNames:
    """For one list."""

    source: int
    share: float  # of its named records, whose words no other entity has
    linked: float  # the share of those that are linked
    others_linked: float
    missed: float  # at least this share of its records that have a match are not linked to it


def find_rare_names(prepared: Prepared, parts: Folder, resolved: Folder, map_: Mapper) -> list[RareNames]:
    """The first bucket of entities is a sample of them all."""
    groups = resolved.read_table("groups/0.arrow", ["position", "source", "entity"])
    position, source, entity = (column.to_numpy() for column in groups.columns)
    columns = [f"field:{name}" for name in _name_fields(prepared)]
    if not columns or not len(position):
        return []
    starts = np.cumsum([0, *(part.rows for part in prepared.parts)])
    bounds = np.searchsorted(position, starts)
    jobs = [
        (part.file, int(bounds[number]), position[bounds[number] : bounds[number + 1]] - starts[number])
        for number, part in enumerate(prepared.parts)
    ]
    word, record = map(np.concatenate, zip(*map_(partial(_words, parts, columns), jobs, "sample names"), strict=True))

    word = np.unique(word, return_inverse=True)[1]
    bearers = np.bincount(np.unique(word * len(entity) + entity[record]) // len(entity))
    is_named = np.bincount(record, minlength=len(entity)) > 0
    is_rare = np.bincount(record, bearers[word] > 1, len(entity)) == 0
    size = np.bincount(entity)[entity]
    cell = entity * len(prepared.records) + source
    is_linked = size > (np.bincount(cell)[cell] if len(prepared.records) > 1 else 1)
    return [
        _compare(number, is_rare[own], is_linked[own])
        for number in range(len(prepared.records))
        if (own := is_named & (source == number)).any()
    ]


def check_rare_names(found: list[RareNames], prepared: Prepared, stated: float) -> Check:
    """`stated` is the model's missed-match rate."""
    lists = list(prepared.records)
    faults = [
        f"In {names.share:.0%} of the records of {lists[names.source]!r}, no one else has any word of "
        f"{quoted(_name_fields(prepared))}. Only {names.linked:.0%} of those records are linked, against "
        f"{names.others_linked:.0%} of the others."
        for names in found
        if names.missed > stated + _TOLERATED
    ]
    return Check.of(
        "rare_names",
        faults,
        "Records with rare names link about as often as the others.",
        "See whether those names were garbled, as by a wrong encoding, or replaced by codes.",
    )


def _name_fields(prepared: Prepared) -> list[str]:
    return [name for name, kind in prepared.fields.items() if kind in NAME_KINDS and prepared.roles[name] != "relative"]


def _words(parts: Folder, columns: list[str], job: tuple[str, int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each word of these rows' names, and its record's place in the sample. Initials are no words."""
    file, first, rows = job
    names = [column.take(rows).cast(pa.string()) for column in parts.read_table(file, columns).columns]
    words = pc.split_pattern(pc.binary_join_element_wise(*names, " ", null_handling="replace").combine_chunks(), " ")
    is_word = pc.greater(pc.binary_length(words.flatten()), 1)
    record = pc.list_parent_indices(words).filter(is_word).to_numpy()
    return hash_texts(words.flatten().filter(is_word)), first + record


def _compare(source: int, is_rare: np.ndarray, is_linked: np.ndarray) -> RareNames:
    rare = max(int(is_rare.sum()), 1)
    others = max(int((~is_rare).sum()), 1)
    linked = float(is_linked[is_rare].sum() / rare)
    others_linked = float(is_linked[~is_rare].sum() / others)
    overall = is_linked.mean()
    error = np.sqrt(overall * (1 - overall) * (1 / rare + 1 / others))
    unlinked = 0.0
    if linked < _FAR_LESS * others_linked and others_linked > _LEAST_LINKED:
        unlinked = max(rare * (others_linked - linked - _SIGNIFICANT * error), 0.0)
    return RareNames(source, rare / len(is_rare), linked, others_linked, unlinked / max(unlinked + is_linked.sum(), 1))
