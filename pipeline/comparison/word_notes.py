"""What the kernel knows of each word of a name: how rare it is, and whether it has other forms."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.aliases import Variants, nickname_bits
from linkcount.pipeline.comparison.column import Column, is_initial
from linkcount.pipeline.comparison.values import look_up
from linkcount.pipeline.comparison.word_kernel import NOTED_FORMS, NOTED_RARITIES

UNITS_PER_BIT = 4
_OF_AN_INITIAL = 3  # bits, at most
_DRAWN = 20_000  # records


def _rarities(column: Column, words: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
    """For each word of each value: minus the log of the share of the records that have it."""
    bits = -look_up(words, log_shares, column.words[0]) / np.log(2)
    most = np.where(is_initial(column.word_texts.flatten()), _OF_AN_INITIAL, 255 // UNITS_PER_BIT)
    return np.round(np.clip(bits, 0, most) * UNITS_PER_BIT).astype(np.uint8)


def _by_value(column: Column, notes: np.ndarray, most: int) -> np.ndarray:
    """[value, place]: the notes of each value's first words."""
    value = column.words[1]
    place = np.arange(len(value)) - column.word_texts.offsets.to_numpy()[value]
    is_noted = place < most
    table = np.zeros((len(column.values), most), notes.dtype)
    table[value[is_noted], place[is_noted]] = notes[is_noted]
    return table


def word_notes(column: Column, words: np.ndarray, log_shares: np.ndarray, variants: Variants) -> np.ndarray:
    """[value, 16 bytes]: eight rarities, and four times 16 bits of a hash, which are 0 for a word of one form."""
    rarities = _by_value(column, _rarities(column, words, log_shares), NOTED_RARITIES)
    rarities[-1] = 0
    has_forms = nickname_bits(column.words[0], variants) != 0
    forms = (column.words[0] >> np.uint64(48)).astype("<u2") * has_forms
    return np.hstack([rarities, _by_value(column, forms, NOTED_FORMS).view(np.uint8)])


def rarity_bands(column: Column, words: np.ndarray, log_shares: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Cut the rarities into bands that matches fall in about equally often: for one shared word, and for several.

    Returns the cuts, and [one or several, band, 2]: the share of matches in each band, and the share of strangers.
    """
    rarities = _by_value(column, _rarities(column, words, log_shares), NOTED_RARITIES)
    held = column.index[column.index < len(column.values) - 1][:_DRAWN]
    drawn = rarities[held].astype(int)
    one = drawn[drawn > 0]
    several = drawn[np.count_nonzero(drawn, axis=1) > 1]
    # Names that share several words share at least two, and at most all those of the shorter.
    several = np.concatenate([several[:, :2].sum(axis=1), several.sum(axis=1)])
    cuts: list[int] = []
    shares = []
    for shared in (np.append(one, 0), np.append(several, 0)):
        own = np.quantile(shared, np.arange(o.WORD_BANDS - 1, 0, -1) / o.WORD_BANDS).astype(int)
        band = (shared[:, None] < own).sum(axis=1)
        by_chance = np.exp2(-np.maximum(shared, 2 * UNITS_PER_BIT) / UNITS_PER_BIT)
        sizes = np.column_stack([np.bincount(band, weights, o.WORD_BANDS) for weights in (None, by_chance)])
        cuts += own.tolist()
        shares.append(sizes / sizes.sum(axis=0))
    return cuts, np.array(shares)
