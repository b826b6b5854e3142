"""The model that a fit starts from, which is also its prior."""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.model.classes import Related, fitting_names, related_classes
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model, Parents, Structure
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.topics import fields_on, personal_field, topics_of

_ERROR_SCALES = {"careful match": 0.6, "careless match": 3.0}


def guesses(scheme: Scheme, related: list[Related], f: int, u: np.ndarray) -> np.ndarray:
    """[level but missing, class]: what each class is expected to look like on field f, given the random pairs' `u`."""
    comparison = scheme.comparisons[f]
    m = comparison.guess_m()
    shares = [0.0 if f in kin.by_chance else kin.shares.get(topics_of(scheme)[f], 0.0) for kin in related]
    if comparison.kind == "name":  # the family's part of a whole name is shared even where the rest is not
        family = comparison.shares_some_words / comparison.shares_some_words.sum() + fitting_names(comparison, u)
        kinship = [kin.shares.get("family name", 0.0) * (f in kin.by_chance) for kin in related]
        unrelated = [share * family / family.sum() + (1 - share) * u for share in kinship]
    else:
        unrelated = [u] * len(related)
    relatives = [share * m + (1 - share) * other for share, other in zip(shares, unrelated, strict=True)]
    return np.column_stack([u, *relatives, *(comparison.guess_m(scale) for scale in _ERROR_SCALES.values())])


def _address(scheme: Scheme) -> Parents:
    """Texts and codes start out as parts of one address, until the data show whether they change together.

    Taken as independent, they would make a move so unlikely that the fit might never come to see one.
    """
    parts = [f for f in fields_on(scheme, ("place",)) if f != personal_field(scheme)]
    finest = min(parts, key=lambda f: scheme.comparisons[f].chance, default=0)
    return [[finest] if f in parts and f != finest else [] for f in range(len(scheme.comparisons))]


def first_model(scheme: Scheme) -> Model:
    related = related_classes(scheme)
    parents = _address(scheme)
    names = ["random", *(kin.name for kin in related), *_ERROR_SCALES]
    structure = Structure(scheme, names, 1 + len(related), (parents, parents))
    p = np.ones((structure.cells, len(names)))
    for f, comparison in enumerate(scheme.comparisons):
        expected = guesses(scheme, related, f, comparison.guess_u())
        for side in (NON_MATCH, MATCH):
            structure.table(p, side, f)[:, :, 1:] = expected
        if parent := structure.parent(MATCH, f):
            after_move = PRIORS.moved * comparison.guess_u()[:, None] + (1 - PRIORS.moved) * expected
            structure.table(p, MATCH, f)[parent.grades == o.UNLIKE, :, 1:] = after_move
    everyone = scheme.pairs()
    first, second = scheme.list_pairs
    smaller = np.minimum(*np.array(scheme.records)[[first, second]])
    overlap = np.where((first != second) | (len(scheme.lists) == 1), 0.3, 0.03) * scheme.can_match
    matches = np.minimum(overlap * smaller, everyone / 4)
    kin = np.minimum(everyone / 20, everyone / max(sum(scheme.records), 1))
    pairs = np.column_stack(
        [everyone, *(kin * (0.02 if k.is_rare else 1) for k in related), 0.8 * matches, 0.2 * matches]
    )
    return Model.plain(structure, p, pairs)
