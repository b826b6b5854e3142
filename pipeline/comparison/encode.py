"""Turn prepared records into packed rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison import row_kernel
from linkcount.pipeline.comparison.aliases import nickname_bits, sound_notes
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.measure_kernel import UNITS_PER_DEGREE
from linkcount.pipeline.comparison.plan import slots_of
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.comparison.values import bytes_of, look_up
from linkcount.pipeline.comparison.word_notes import word_notes
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.cleaning.locations import angles
from linkcount.pipeline.records.cleaning.numbers import bounds


class Placeholders(NamedTuple):
    """Hashes of one field's values that stand for "unknown"."""

    always: np.ndarray
    in_company: np.ndarray  # only in a record that has another placeholder


@dataclass(frozen=True)
class Frequencies:
    """The values of one field that the sample found common. The other names are banded by their words."""

    hashes: np.ndarray  # see `look_up`
    bands: np.ndarray  # 0 for a value that is not common
    words: np.ndarray  # hashes, likewise
    log_shares: np.ndarray  # of the records that have each word
    cuts: np.ndarray  # between the lowest bands, on the sum of those over a name's words
    placeholders: Placeholders

    def band_of(self, column: Column) -> np.ndarray:
        bands = look_up(self.hashes, self.bands, column.hashes)
        if not len(self.cuts):
            return bands
        return np.where(bands, bands, np.searchsorted(self.cuts, column.sum_over_words(self.words, self.log_shares)))


def write_frequencies(folder: Folder, fields: list[Frequencies]) -> None:
    for number, known in enumerate(fields):
        arrays = vars(known).copy()
        folder.write_arrays(f"frequencies/{number}.npz", arrays.pop("placeholders")._asdict() | arrays)


def read_frequencies(folder: Folder, scheme: Scheme) -> list[Frequencies]:
    stored = [folder.read_arrays(f"frequencies/{number}.npz") for number in range(len(scheme.fields))]
    return [Frequencies(placeholders=Placeholders(*map(own.pop, Placeholders._fields)), **own) for own in stored]


def without_placeholders(columns: list[Column], placeholders: list[Placeholders]) -> list[Column]:
    if not any(len(always) for always, _ in placeholders):
        return columns
    fields = list(zip(columns, placeholders, strict=True))
    has_one = np.any([column.holds(always) for column, (always, _) in fields], axis=0)
    return [column.blanked(has_one & column.holds(np.concatenate(hashes))) for column, hashes in fields]


def read_columns(table: pa.Table, scheme: Scheme, frequencies: list[Frequencies]) -> list[Column]:
    columns = [Column.of(table, comparison.field, comparison.kind) for comparison in scheme.comparisons]
    return without_placeholders(columns, [known.placeholders for known in frequencies])


class _Contents(NamedTuple):
    """What one slot or several can hold."""

    lengths: np.ndarray  # of each distinct value
    data: np.ndarray  # their bytes, end to end
    notes: np.ndarray


def _of_table(table: np.ndarray, lengths: np.ndarray, notes: np.ndarray | None = None) -> _Contents:
    """Take so many bytes from the start of each row."""
    data = np.ascontiguousarray(table).view(np.uint8).reshape(len(lengths), -1)
    notes = np.zeros(len(lengths), np.uint64) if notes is None else notes
    return _Contents(lengths, data[np.arange(data.shape[1]) < lengths[:, None]], notes)


def _values(column: Column, comparison: Comparison, frequencies: Frequencies) -> _Contents:
    notes = _notes(column, comparison, frequencies)
    is_filled = column.hashes != 0
    if comparison.comparator == o.DATE:
        year, month, day = column.dates
        return _of_table((year << 16 | month << 8 | day).astype("<u4"), 4 * is_filled, notes)
    if comparison.comparator == o.LOCATION:
        return _of_table(np.round(angles(column.values) * UNITS_PER_DEGREE).astype("<i4"), 8 * is_filled, notes)
    if comparison.comparator == o.NUMBER:  # a range is its middle and half its width
        halves = bounds(column.values)[1] - column.numbers if column.is_range.any() else np.zeros(len(notes))
        return _of_table(np.column_stack([column.numbers, halves]), 8 * is_filled + 8 * column.is_range, notes)
    offsets, data = bytes_of(column.values)
    return _Contents(np.diff(offsets), data[offsets[0] : offsets[-1]], notes)


def _notes(column: Column, comparison: Comparison, frequencies: Frequencies) -> np.ndarray:
    notes = np.maximum(frequencies.band_of(column), column.vague_bands()).astype(np.uint64)
    if comparison.comparator == o.NAME:
        notes |= sound_notes(column.values) << np.uint64(8)
    if comparison.notes_nicknames:
        variants = tuple(comparison.variants)
        if comparison.rarity_cuts:
            starts = column.word_texts.offsets.to_numpy()[:-1]
            bits = np.bitwise_or.reduceat(nickname_bits(column.words[0], variants), starts)
        else:
            bits = nickname_bits(column.hashes, variants)
        notes |= bits << np.uint64(24)
    return notes


def _words(column: Column, comparison: Comparison, frequencies: Frequencies) -> _Contents:
    table = word_notes(column, frequencies.words, frequencies.log_shares, tuple(comparison.variants))
    if not comparison.has(o.NICKNAME):
        table = table[:, : table.shape[1] // 2]
    return _of_table(table, ((table != 0) * np.arange(1, table.shape[1] + 1, dtype=np.uint8)).max(axis=1).astype(int))


def _generations(columns: list[Column], comparison: Comparison) -> tuple[_Contents, np.ndarray]:
    index = np.zeros(len(columns[0].index), np.int32)
    for f in comparison.generation_fields:
        if (generation := columns[f].generation) is not None:
            index = np.maximum(index, generation)
    numbers = np.arange(index.max(initial=0) + 1, dtype=np.uint8)
    return _of_table(numbers, (numbers > 0).astype(int)), index


def pack_rows(columns: list[Column], source: np.ndarray, scheme: Scheme, frequencies: list[Frequencies]) -> pa.Array:
    """`source` is the number of each record's list."""
    contents = list(map(_values, columns, scheme.comparisons, frequencies))
    indices = []  # for each slot: which of the contents it holds, and each record's index among them
    for f, holds, place in slots_of(scheme):
        index = columns[f].places(place)
        if holds == "words":
            contents.append(_words(columns[f], scheme.comparisons[f], frequencies[f]))
        elif holds == "generation":
            generations, index = _generations(columns, scheme.comparisons[f])
            contents.append(generations)
        indices.append((f if holds == "value" else len(contents) - 1, index))
    lengths, data, notes = map(np.concatenate, zip(*contents, strict=True))
    firsts = np.cumsum([0, *(len(one.lengths) for one in contents)]).astype(np.int32)
    value_of = np.array([index + firsts[which] for which, index in indices], np.int32)
    offsets = np.concatenate([[0], lengths.cumsum()])
    ends, rows = row_kernel.pack(source.astype(np.uint8), value_of, offsets, data, notes, scheme.plan.note_bytes)
    return pa.Array.from_buffers(pa.large_binary(), len(source), [None, pa.py_buffer(ends), pa.py_buffer(rows)])
