"""How common each capture-count vector is: which lists hold a person, and how many times."""

from math import lgamma

import numpy as np

from linkcount.pipeline.blocking.price import pairs_in
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.entities.evidence_kernel import Prior

_COPIES = np.arange(41)  # further copies go on at the last step's rate
_MOST_DUPLICATES = 1.5
_NEVER = -1e5
_LOG_FACTORIAL = np.array([lgamma(k + 1) for k in _COPIES])


def _independent(people: float, held: np.ndarray) -> np.ndarray:
    """The expected entities on each set of lists, if lists that hold `held` of `people` are independent."""
    entities = np.array([people])
    for share in np.clip(held / people, 1e-9, 0.99):
        entities = np.concatenate([entities * (1 - share), entities * share])
    return entities


def _geometric(mean: np.ndarray) -> np.ndarray:
    again = np.maximum(1 - 1 / mean, 1e-4)[:, None]
    return (1 - again) * again ** (_COPIES - 1.0) * (_COPIES > 0)


def _prior(scheme: Scheme, entities: np.ndarray, copies: np.ndarray) -> Prior:
    log_copies = np.log(copies + 1e-300) + _LOG_FACTORIAL
    return Prior(
        np.log(entities + 1e-300), np.where(np.array(scheme.duplicates)[:, None], log_copies, _NEVER * (_COPIES - 1.0))
    )


def first_prior(scheme: Scheme, matches: np.ndarray) -> Prior:
    """From the number of matching pairs in each pair of lists."""
    first, second = scheme.list_pairs
    records = np.maximum(scheme.records, 1.0)
    between = first != second
    mean_copies = 1 + matches[~between] / records
    held = records / mean_copies
    people = scheme.pairs()[between].sum() / (matches[between].sum() + 0.01)
    return _prior(scheme, _independent(max(people, held.max()), held), _geometric(mean_copies))


def count_entities(lists: int, source: np.ndarray, groupings: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The mean over some groupings of the entities on each set of lists, and of those with k records in each list."""
    entities = np.zeros(2**lists)
    copies = np.zeros((lists, len(_COPIES)))
    for group in groupings:
        held, count = np.unique(group * lists + source, return_counts=True)
        history = np.bincount(held // lists, 1 << held % lists).astype(int)
        entities += np.bincount(history[history > 0], minlength=2**lists) / len(groupings)
        np.add.at(copies, (held % lists, np.minimum(count, _COPIES[-1])), 1 / len(groupings))
    return entities, copies


def learn_prior(scheme: Scheme, entities: np.ndarray, copies: np.ndarray, scale: float, matches: np.ndarray) -> Prior:
    """From the vectors in a sample of records, each of which stands for `scale` records.

    Relatives can pass for duplicates here, so a list gets few more of those than the fit's `matches` allow.
    """
    lists = len(scheme.lists)
    first, second = scheme.list_pairs
    allowed = _MOST_DUPLICATES * (matches[first == second] + 0.1)
    duplicate_pairs = scale * copies @ pairs_in(_COPIES)
    kept = np.minimum(allowed / (duplicate_pairs + 1e-9), 1)
    copies = np.where(_COPIES > 1, copies * kept[:, None], copies)
    on_list = copies.sum(axis=1) + 1
    mean_copies = (copies @ _COPIES + 1.05) / on_list
    # Petersen's estimate of the people, pooled over all pairs of lists.
    products = (np.square(on_list.sum()) - np.square(on_list).sum()) / 2
    times = np.bitwise_count(np.arange(2**lists)).astype(int)
    overlaps = entities @ pairs_in(times)
    people = max(products / (overlaps + 0.01), on_list.max() + 1)
    # A few imagined entities, spread as if the lists were independent, keep unseen vectors possible.
    smooth = _independent(people, on_list)
    entities = entities + np.minimum(smooth, 1.0) + 0.5 * (times == 1)
    # Counts of several copies are thin, so they are shrunk to a geometric series.
    geometric = _geometric(mean_copies) * on_list[:, None]
    trust = geometric / (geometric + 10)
    copies = trust * copies + (1 - trust) * geometric + np.minimum(geometric, 0.5)
    return _prior(scheme, entities * scale, copies / copies.sum(axis=1, keepdims=True))


def pair_odds(prior: Prior) -> np.ndarray:
    """[list, list]: the prior log odds that two lone records are one person."""
    bits = 1 << np.arange(len(prior.log_copies))
    once = prior.log_copies[:, 1]
    alone = prior.log_entities[bits]
    odds = prior.log_entities[bits[:, None] | bits] - alone[:, None] - alone
    return odds + np.diag(prior.log_copies[:, 2] - 2 * once)
