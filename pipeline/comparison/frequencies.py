"""How common each value is, and the levels that follow."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from linkcount.pipeline.comparison import levels
from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Frequencies, Placeholders
from linkcount.pipeline.comparison.scheme import Comparison
from linkcount.pipeline.comparison.word_notes import rarity_bands
from linkcount.pipeline.core.study import Kind

_BAND_RATIO = 3.0  # each band's values are this much commoner than the last's
_LEAST_BAND = 0.01  # a band with a smaller share of the records joins its neighbour
_WORD_BANDS = 5  # for names of several words, the rarest band is cut into up to so many
_FITS = 0.7  # the share of such pairs of records in which the shorter form fits the longer
_PRIOR_PAIRS = 2000  # the weight of the first guess at chance agreement, which matters in tiny inputs


def _step(column: Column) -> float:
    """The unit in which numbers count as near: a power of ten, a tenth or less of their spread."""
    numbers = column.numbers[column.index[((column.hashes != 0) & ~column.is_range)[column.index]]]
    spread = float(np.subtract(*np.quantile(numbers, [0.9, 0.1]))) if len(numbers) else 0.0
    step = 10 ** np.floor(np.log10(spread / 20)) if spread else 1.0
    return float(max(step, 1.0) if np.all(numbers == np.round(numbers)) else step)


def _likely_outcomes(column: Column) -> dict[int, float]:
    """How often two records of one person should differ in form, if initials, partial dates and names of several words
    are a habit of whoever wrote a record more than a trait of the person."""
    held = column.counts()
    held = held / max(held.sum(), 1)
    vague = column.vague_bands()[:-1]
    one_part = held[vague == o.ONE_PART].sum()
    two_parts = held[vague == o.TWO_PARTS].sum()
    either = 1 - (1 - one_part) ** 2
    if column.kind == "date":
        return {
            o.FITS_ONE_PART: _FITS * either,
            o.FITS_TWO_PARTS: _FITS * (1 - (1 - one_part - two_parts) ** 2 - either),
        }
    if column.kind == "number":
        return {o.FITS_RANGE: _FITS * either, o.NEAR_RANGE: 0.1 * either} if column.is_range.any() else {}
    further = {}
    if column.further:
        several = np.mean(column.further[0] < len(column.values) - 1)
        further = {o.FURTHER_SAME: (0.1 if column.is_name else _FITS) * several, o.FURTHER_ALIKE: 0.02 * several}
    if not column.is_name:
        return further
    words = np.bincount(pc.count_substring(column.values[:-1], " ").to_numpy(), held, 1)
    single = 2 * words[0] * (1 - words[0])
    unequal = 1 - np.square(words).sum()
    shortened = {o.INITIAL: either, o.ONE_WORD_WITHIN: single, o.WORDS_WITHIN: unequal - single}
    return further | {outcome: _FITS * share for outcome, share in shortened.items()}


def _word_shares(column: Column, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the words that several records have, and the log of their shares; see `look_up`."""
    words, at = np.unique(column.words[0], return_inverse=True)
    held = np.bincount(at, counts[column.words[1]])
    is_listed = (held > 1) & (words != 0)
    return np.append(np.uint64(0), words[is_listed]), np.log(np.append(1, held[is_listed]) / max(counts.sum(), 1))


def learn_levels(
    field: str,
    kind: Kind,
    column: Column,
    placeholders: Placeholders,
    is_whole: bool,
    as_winkler: bool,
    variants: Sequence[tuple[int, int]] = (),
) -> tuple[Comparison, Frequencies]:
    """`is_whole` says that the column holds all records and not a sample, so that even small counts are exact."""
    counts = np.bincount(np.concatenate([column.index, *column.further]), minlength=len(column.values))
    counts *= column.hashes != 0
    present = max(int(counts.sum()), 1)
    usable = np.flatnonzero(counts * (column.vague_bands() == 0))
    usable = usable[np.argsort(column.hashes[usable])]
    held = counts[usable].astype(float)
    rarest = 3 if is_whole else 6
    raw = np.clip(np.log(held / rarest) / np.log(_BAND_RATIO) + 1 + 1e-9, 0, o.FREQUENCY_BANDS - 1).astype(int)
    least = max(_LEAST_BAND * held.sum(), 20)
    bands = np.maximum((np.bincount(raw, held, o.FREQUENCY_BANDS) > least).cumsum() - 1, 0)[raw]

    # A name of several words is nearly always rare, but Maria Garcia is far less so than Tavi Orlen.
    words = np.zeros(1, np.uint64)
    log_shares = np.zeros(1)
    cuts = np.zeros(0)
    mean_words = counts[column.words[1]].sum() / present if column.is_name else 1.0
    if mean_words > levels.SEVERAL_WORDS:
        words, log_shares = _word_shares(column, counts)
        rare = np.repeat(column.sum_over_words(words, log_shares)[usable], counts[usable] * (bands == 0))
        groups = min(_WORD_BANDS, o.FREQUENCY_BANDS - bands.max(initial=0), int(len(rare) / least / 5))
        cuts = np.unique(np.quantile(rare, np.arange(1, groups) / groups)) if groups > 1 else cuts
    common = np.append(np.uint64(0), column.hashes[usable[bands > 0]])
    known = Frequencies(common, np.append(0, bands[bands > 0] + len(cuts)), words, log_shares, cuts, placeholders)

    bands, size = known.band_of(column)[usable], 1 + bands.max(initial=0) + len(cuts)
    share = (np.bincount(bands, held, size) + 1) / (held.sum() + size)
    agreeing = np.bincount(bands, held * (held - 1), size)
    if kind == "name":  # most who share a whole name are one person, so chance is judged by its words
        by_words = present * np.exp(column.sum_over_words(words, log_shares)[usable])
        agreeing = np.minimum(agreeing, np.bincount(bands, held * by_words, size))
    agreeing = agreeing + _PRIOR_PAIRS * o.COMPARATORS[kind].same_u * share
    chance = agreeing / (present * (present - 1.0) + _PRIOR_PAIRS)
    if as_winkler:
        return levels.as_winkler(field, kind, float(chance.sum())), known
    likely = _likely_outcomes(column) | ({o.NICKNAME: 0.0} if variants or kind == "name" else {})
    rarity_cuts: list[int] = []
    word_shares = None
    if mean_words > levels.SEVERAL_WORDS:
        rarity_cuts, word_shares = rarity_bands(column, words, log_shares)
    comparison = levels.by_frequency(
        field,
        kind,
        share,
        chance,
        likely,
        word_shares,
        step=_step(column) if kind == "number" else 1.0,
        words=mean_words,
        values=1 + len(column.further),
        rarity_cuts=rarity_cuts,
        variants=variants,
    )
    return comparison, known


def with_generations(comparisons: list[Comparison], columns: list[Column]) -> list[Comparison]:
    """Let a Jr or Sr in any of a person's names count on the name that tells relatives apart."""
    names = [f for f, one in enumerate(comparisons) if one.comparator == o.NAME and one.role != "relative"]
    holders = [f for f in names if columns[f].generation is not None]
    personal = min(names, key=lambda f: comparisons[f].kind == "family_name", default=None)
    return [
        one.model_copy(update={"generation_fields": holders}) if f == personal else one
        for f, one in enumerate(comparisons)
    ]
