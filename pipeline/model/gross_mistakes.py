"""How often one person's names or dates are wholly different.

Relatives look just like such matches, so the likelihood says little about it, and a prior has to say the rest.
"""

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Comparison
from linkcount.pipeline.model.mixture import MATCH, Model
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.shrinkage import cap
from linkcount.pipeline.model.topics import fields_on, personal_field


def guess_mistakes(comparison: Comparison, counts: np.ndarray) -> np.ndarray:
    """The matches' share of each level. Gross mistakes go with the slight ones, which `counts[level]` can show."""
    guess = comparison.guess_m()
    grades = comparison.grades[1:]
    if comparison.comparator in (o.NAME, o.DATE):
        with_prior = counts + 20 * guess
        slight = with_prior[grades == o.ALIKE].sum() / with_prior.sum()
        gross = PRIORS.gross_per_slight * slight
        if comparison.kind == "name":  # it takes two slips to spoil a long name, and they leave some of its words
            gross *= np.clip(3 - comparison.words, 0, 1)
            slips = -np.log(1 - min(slight, 0.8))  # in a pair, if their number is Poisson
            gross += PRIORS.spoilt_by_two_slips * slips**2
            guess[comparison.has_nothing_in_common] *= PRIORS.gross_per_slight / 4
        guess[grades == o.UNLIKE] *= gross / guess[grades == o.UNLIKE].sum()
    return guess / guess.sum()


def _personal_levels(model: Model) -> np.ndarray:
    """The matches at each level of the personal field, which has no parents."""
    structure = model.structure
    classes = model.structure.side(MATCH)
    table = structure.table(model.p, MATCH, personal_field(structure.scheme))
    return table[0, 0, 1:, classes] @ (model.pairs[:, classes].sum(axis=0) + 1e-9)


def bound_mistakes(last: Model, f: int, m: np.ndarray, guess: np.ndarray) -> None:
    """Mend the matches' `m[level]` of field f."""
    comparison = last.structure.scheme.comparisons[f]
    is_personal = f == personal_field(last.structure.scheme)
    is_unlike = comparison.grades[1:] == o.UNLIKE
    is_whole_name = comparison.kind == "name"
    gross = guess[is_unlike].sum()
    if is_personal:  # relatives must get there first, since nothing would make the matches give such pairs back
        before = _personal_levels(last)
        cap(m, is_unlike, max(gross, PRIORS.gross_growth * before[is_unlike].sum() / before.sum()))
    if is_personal or comparison.kind == "family_name":
        cap(m, is_unlike, PRIORS.most_gross)
        cap(m, ~is_unlike, 1 - gross * (PRIORS.least_spoilt if is_whole_name else PRIORS.least_gross))
    if is_whole_name:  # both of its parts would have to be wrong
        cap(m, comparison.has_nothing_in_common, PRIORS.most_gross * gross)


def unsupported_share(model: Model, patterns: np.ndarray, matches: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """For drawn patterns that each stand for so many `matches`: the share of those not to fill in where hidden.

    Filling in hidden matches from the model only repeats what it last believed. Where relatives hide the matches that
    differ on the personal field, those beyond the guess therefore have to be seen afresh in each round. That is only
    needed where families share an event: a date of birth is shared by twins alone, whose number is bounded.
    """
    structure = model.structure
    if not fields_on(structure.scheme, ("event date",)):
        return np.zeros(len(patterns))
    f = personal_field(model.structure.scheme)
    comparison = structure.scheme.comparisons[f]
    counts = _personal_levels(model)
    is_unlike = comparison.grades == o.UNLIKE
    guessed = guess_mistakes(comparison, counts)[is_unlike[1:]].sum() * counts.sum()
    excess = max(1 - guessed / counts[is_unlike[1:]].sum(), 0)
    differs = is_unlike[patterns[:, 1 + f]]
    as_relatives = posterior[:, 1 : structure.first_match].sum(axis=1) * differs
    contested = as_relatives @ matches / (differs @ matches + 1e-9)
    return excess * as_relatives * np.interp(contested, (PRIORS.contested, PRIORS.wholly_contested), (0, 1))
