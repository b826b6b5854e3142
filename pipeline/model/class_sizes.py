"""How many pairs each class has in each pair of lists."""

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.model.classes import NAMESAKES, TWINS, related_classes
from linkcount.pipeline.model.mixing import careless_share
from linkcount.pipeline.model.mixture import Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.shrinkage import shrink_counts
from linkcount.pipeline.model.topics import personal_field


def class_sizes(structure: Structure, totals: np.ndarray) -> np.ndarray:
    """[list pair, class], from the pairs that the E step gave to each."""
    scheme = structure.scheme
    found_matches = totals[:, structure.first_match :].sum(axis=1)
    relatives = _relatives(scheme, totals[:, 1 : structure.first_match], found_matches)
    matches = (found_matches + 0.01) * scheme.can_match
    matches = np.minimum(matches, _most_matches(scheme))
    random = np.maximum(scheme.pairs() - relatives.sum(axis=1) - matches, 1.0)
    careless = careless_share(totals)
    return np.column_stack([random, relatives, matches * (1 - careless), matches * careless])


def _most_matches(scheme: Scheme) -> np.ndarray:
    """[list pair]. A record has at most one match in a list that is free of duplicates."""
    first, second = scheme.list_pairs
    records = np.array(scheme.records, float)
    has_duplicates = np.array(scheme.duplicates)
    one_way = np.where(has_duplicates[second], np.inf, records[first])
    return np.minimum(one_way, np.where(has_duplicates[first], np.inf, records[second]))


def _relatives(scheme: Scheme, found: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Look-alikes are no commoner between two lists than within one of them, while matches are far commoner.

    That is what tells twins from matches with a wrong given name. Plain relatives are not held to it: two surveys may
    each take one person from a household, and another each time.
    """
    related = related_classes(scheme)
    personal = personal_field(scheme)
    is_plain = np.array([not kin.is_rare and kin.name != NAMESAKES for kin in related])
    is_twin = np.array([kin.name == TWINS for kin in related])
    first, second = scheme.list_pairs
    is_within = first == second
    all_pairs = scheme.pairs()[:, None] + 1

    # Each class's rate within each list, shrunk to its rate over all lists.
    weight = np.where(is_within, 1, PRIORS.between_lists)
    found_within = found[is_within]
    expected_within = all_pairs[is_within] * (weight @ found) / (weight @ all_pairs) + 0.01
    rate = shrink_counts(found_within, found_within, expected_within, 1.0) / all_pairs[is_within]

    # Between two lists, a class's rate lies between its rates within them.
    least, most = np.sort([rate[first], rate[second]], axis=0) * all_pairs
    least *= [PRIORS.families_whole * kin.is_rare if personal in kin.by_chance else kin.is_rare for kin in related]
    sizes = np.clip(found + 0.01 * all_pairs / all_pairs.sum(), least, np.where(is_plain, np.inf, most))

    # Twins are rare among relatives, so without others such pairs are matches with a wrong given name. But where the
    # date is that of an event, whole families share it, and the lists hold too few duplicates to explain them.
    explained_by_duplicates = PRIORS.proven_twins * matches[is_within].sum() + PRIORS.few_twins
    proven = max(found_within[:, is_twin].sum() / explained_by_duplicates - 1, 0)
    allowed = PRIORS.most_twins * sizes[:, is_plain].sum() / (sizes[:, is_twin].sum() + 1e-9)
    sizes[:, is_twin] *= min(allowed + proven, 1)
    return sizes
