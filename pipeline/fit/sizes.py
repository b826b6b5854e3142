"""How many pairs each class has in each pair of lists."""

import numpy as np

from pipeline.compare.scheme import Scheme
from pipeline.fit.classes import NAMESAKES, TWINS, personal_field, related_classes
from pipeline.fit.lean import careless_share
from pipeline.fit.model import Structure
from pipeline.fit.shrink import believe

_BETWEEN = 0.15  # the say of pairs between two lists in how common look-alikes usually are
_APART = 0.3  # lists may record families whole, so twins can be this much rarer between them; namesakes cannot
_MOST_TWINS = 0.25  # for each pair of other relatives
_PROVEN_TWINS, _FEW_TWINS = 0.4, 20  # within the lists, more than so many for each match there cannot be matches


def class_sizes(structure: Structure, totals: np.ndarray) -> np.ndarray:
    """[list pair, class], from the pairs that the E step gave to each."""
    scheme, first_match = structure.scheme, structure.first_match
    matches, careless = totals[:, first_match:].sum(axis=1), careless_share(totals)
    kin, matches = _relatives(scheme, totals[:, 1:first_match], matches), (matches + 0.01) * scheme.can_match
    random = np.maximum(scheme.pairs() - kin.sum(axis=1) - matches, 1.0)
    return np.column_stack([random, kin, matches * (1 - careless), matches * careless])


def _relatives(scheme: Scheme, found: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Look-alikes are no commoner between two lists than within one of them, while matches are far commoner.

    That is what tells twins from matches with a wrong given name. Plain relatives are not held to it: two surveys may
    each take one person from a household, and another each time.
    """
    related, personal = related_classes(scheme), personal_field(scheme)
    is_plain = np.array([not kin.is_rare and kin.name != NAMESAKES for kin in related])
    is_twin = np.array([kin.name == TWINS for kin in related])
    (first, second), everyone = scheme.list_pairs, scheme.pairs()[:, None] + 1
    is_within = first == second
    say, inside = np.where(is_within, 1, _BETWEEN), found[is_within]
    usual = everyone[is_within] * (say @ found) / (say @ everyone) + 0.01
    rate = believe(inside, inside, usual, 1.0) / everyone[is_within]
    least, most = np.sort([rate[first], rate[second]], axis=0) * everyone
    least *= [_APART * kin.is_rare if personal in kin.by_chance else kin.is_rare for kin in related]
    kin = np.clip(found + 0.01 * everyone / everyone.sum(), least, np.where(is_plain, np.inf, most))

    # Twins are rare among relatives, so without others such pairs are matches with a wrong given name. But where the
    # date is that of an event, whole families share it, and the lists hold too few duplicates to explain them.
    proven = max(inside[:, is_twin].sum() / (_PROVEN_TWINS * matches[is_within].sum() + _FEW_TWINS) - 1, 0)
    kin[:, is_twin] *= min(_MOST_TWINS * kin[:, is_plain].sum() / (kin[:, is_twin].sum() + 1e-9) + proven, 1)
    return kin
