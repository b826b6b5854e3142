"""How common each value is, and the levels that follow."""

import numpy as np
import pyarrow.compute as pc

from pipeline.compare import levels
from pipeline.compare import outcomes as o
from pipeline.compare.encode import Column, Frequencies, Placeholders
from pipeline.compare.scheme import Comparison
from pipeline.study import Kind

_BAND_RATIO = 3.0  # each band's values are this much commoner than the last's
_LEAST_BAND = 0.01  # a band with a smaller share of the records joins its neighbour
_FITS = 0.7  # the share of such pairs of records in which the shorter form fits the longer
_PRIOR_PAIRS = 2000  # the weight of the first guess at chance agreement, which matters in tiny inputs


def _step(column: Column) -> float:
    """The unit in which numbers count as near: a power of ten, a tenth or less of their spread."""
    numbers = column.numbers[column.index[column.index < len(column.values) - 1]]
    spread = float(np.subtract(*np.quantile(numbers, [0.9, 0.1]))) if len(numbers) else 0.0
    step = 10 ** np.floor(np.log10(spread / 20)) if spread else 1.0
    return float(max(step, 1.0) if np.all(numbers == np.round(numbers)) else step)


def _likely_outcomes(column: Column) -> dict[int, float]:
    """How often two records of one person should differ in form, if initials, partial dates and names of several words
    are a habit of whoever wrote a record more than a trait of the person."""
    held = np.bincount(column.index, minlength=len(column.values))[:-1]
    held = held / max(held.sum(), 1)
    vague = column.vague_bands()[:-1]
    one_part, two_parts = held[vague == o.ONE_PART].sum(), held[vague == o.TWO_PARTS].sum()
    either = 1 - (1 - one_part) ** 2
    if column.kind == "date":
        return {
            o.FITS_ONE_PART: _FITS * either,
            o.FITS_TWO_PARTS: _FITS * (1 - (1 - one_part - two_parts) ** 2 - either),
        }
    if o.COMPARATORS[column.kind].code != o.NAME:
        return {}
    words = np.bincount(pc.count_substring(column.values[:-1], " ").to_numpy(), held, 1)
    single, unequal = 2 * words[0] * (1 - words[0]), 1 - np.square(words).sum()
    return {o.INITIAL: _FITS * either, o.ONE_WORD_WITHIN: _FITS * single, o.WORDS_WITHIN: _FITS * (unequal - single)}


def describe(
    field: str, kind: Kind, column: Column, placeholders: Placeholders, is_whole: bool, as_winkler: bool
) -> tuple[Comparison, Frequencies]:
    """`is_whole` says that the column holds all records and not a sample, so that even small counts are exact."""
    order = np.argsort(column.hashes)
    hashes, counts = column.hashes[order], np.bincount(column.index, minlength=len(order))[order]
    present = max(int(np.count_nonzero(column.index < len(column.values) - 1)), 1)
    usable = (hashes != 0) & (counts > 0) & (column.vague_bands()[order] == 0)
    counts = counts[usable].astype(float)
    rarest = 3 if is_whole else 6
    raw = np.clip(np.floor(np.log(counts / rarest) / np.log(_BAND_RATIO) + 1 + 1e-9), 0, o.FREQUENCY_BANDS - 1).astype(
        int
    )
    held = np.bincount(raw, counts, o.FREQUENCY_BANDS)
    opens = held > max(_LEAST_BAND * counts.sum(), 20)
    bands = np.maximum(opens.cumsum() - 1, 0)[raw]
    size = max(int(opens.sum()), 1)
    share = (np.bincount(bands, counts, size) + 1) / (counts.sum() + size)
    agreeing = np.bincount(bands, counts * (counts - 1), size) + _PRIOR_PAIRS * o.COMPARATORS[kind].same_u * share
    chance = agreeing / (present * (present - 1.0) + _PRIOR_PAIRS)
    known = Frequencies(
        np.append(np.uint64(0), hashes[usable][bands > 0]), np.append(0, bands[bands > 0]), placeholders
    )
    if as_winkler:
        return levels.as_winkler(field, kind, float(chance.sum())), known
    step = _step(column) if kind == "number" else 1.0
    return levels.by_frequency(field, kind, share, chance, step, _likely_outcomes(column)), known
