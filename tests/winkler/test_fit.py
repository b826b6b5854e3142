"""Winkler's EM on tables whose parameters are planted, and against eq. 6 written out."""

from itertools import product

import numpy as np
import pytest

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.levels import as_winkler
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.model.labels import Labels
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH
from linkcount.pipeline.model.winkler import (
    Choices,
    among_all_pairs,
    first_model,
    fit_counts,
    interacting,
    pseudo_truth,
)

FIELDS = {
    "given": "given_name",
    "age": "number",
    "sex": "category",
    "family": "family_name",
    "street": "text",
    "phone": "code",
}
SCHEME = Scheme(
    lists=["a", "b"],
    records=[20_000, 20_000],
    duplicates=[False, False],
    comparisons=[as_winkler(field, kind, 0.01) for field, kind in FIELDS.items()],
)
AGREE, CHANCE = [0.04, 0.03, 0.05, 0.08, 0.8], [0.1, 0.8, 0.07, 0.01, 0.02]  # blank first
PLANTED = [  # [class][field][level]
    [CHANCE, CHANCE, [0.1, 0.45, 0.45], CHANCE, CHANCE, CHANCE],
    [CHANCE, CHANCE, [0.1, 0.55, 0.35], AGREE, AGREE, AGREE],
    [AGREE, AGREE, [0.04, 0.02, 0.94], AGREE, AGREE, AGREE],
]
SIZES = np.array([80_000.0, 20_000, 10_000])
LEVELS = np.array(list(product(*(range(len(levels)) for levels in PLANTED[0]))))
PATTERNS = np.column_stack([np.ones(len(LEVELS)), LEVELS, np.zeros(len(LEVELS))]).astype(np.uint8)
JOINT = SIZES * np.array([np.prod([np.take(p, LEVELS[:, f]) for f, p in enumerate(one)], axis=0) for one in PLANTED]).T
INDEPENDENT = [[] for _ in FIELDS]


def counts_of(joint):
    return Counts(PATTERNS, joint.sum(axis=1), joint.sum(axis=1))


def fitted(joint=JOINT, parents=INDEPENDENT, labels=None, **choices):
    chosen = Choices(**choices)
    start = first_model(SCHEME, counts_of(joint), chosen.classes, np.array([0, 4000.0, 0]))
    return fit_counts(start, counts_of(joint), parents, chosen, labels)


def table(model, side, f):
    return model.structure.table(model.p, side, f)[0, 0]


def misjudged(model, joint):
    """The expected number of pairs by which the model's matches are out."""
    return np.abs(model.match_probability(PATTERNS) * joint.sum(axis=1) - joint[:, -1]).sum()


def test_three_classes_are_recovered_with_their_blanks():
    fit = fitted()
    assert fit.converged
    assert fit.model.pairs[1] == pytest.approx(SIZES, rel=0.005)
    for c, f in np.ndindex(3, len(FIELDS)):
        assert table(fit.model, MATCH if c == 2 else NON_MATCH, f)[:, c] == pytest.approx(PLANTED[c][f], abs=0.003)
    assert not fitted(rounds=2).converged


def test_two_classes_suffice_only_without_households():
    assert fitted(JOINT[:, [0, 2]], classes=2).model.matches[1] == pytest.approx(10_000, rel=0.005)
    assert fitted(classes=2).model.matches[1] > 25_000


def test_an_interaction_repairs_dependent_fields():
    together = np.where(LEVELS[:, 0] == LEVELS[:, 1], np.take([3, 1, 3, 6, 12], LEVELS[:, 0]), 1)
    joint = JOINT * np.column_stack([together, together, np.ones(len(together))])
    parents = interacting([["given", "age"]], SCHEME, {})
    assert misjudged(fitted(joint, parents).model, joint) < misjudged(fitted(joint).model, joint) / 2


def test_interactions_become_parents():
    groups = [["street", "phone", "family"], ["age", "family"]]
    assert interacting(groups, SCHEME, {}) == [[], [3], [], [4, 5], [], [4]]
    with pytest.raises(InputError, match="Did you mean 'street'"):
        interacting([["stret", "age"]], SCHEME, {})
    with pytest.raises(InputError, match="'phone' would depend on"):
        interacting([["given", "age", "sex"], ["given", "age", "phone"], ["sex", "phone"]], SCHEME, {})


@pytest.mark.parametrize(("weight", "delta"), [(0, 1e-6), (0.2, 1e-3), (0.99, 1e-5), (1, 1e-6)])
def test_the_fit_is_a_fixed_point_of_equation_6(weight, delta, monkeypatch):
    monkeypatch.setattr("linkcount.pipeline.model.winkler._SETTLED", 0)
    chosen = np.random.default_rng(0).choice(len(PATTERNS), 600, p=JOINT.sum(axis=1) / JOINT.sum())
    is_match = JOINT[chosen, 2] > 0.05 * JOINT[chosen].sum(axis=1)
    labels = Labels(PATTERNS[chosen], is_match, np.ones(600))
    model = fitted(labels=labels, label_weight=weight, delta=delta, rounds=40).model
    unlabelled = (1 - weight) * model.match_probability(PATTERNS) * JOINT.sum(axis=1)
    extra = delta * ((1 - weight) * JOINT.sum() + weight * 600)
    cells = np.bincount(LEVELS[:, 0], unlabelled) + weight * np.bincount(LEVELS[chosen, 0], is_match, 5) + extra
    assert table(model, MATCH, 0)[:, 2] == pytest.approx(cells / cells.sum(), abs=1e-4)
    assert model.matches[1] == pytest.approx(model.match_probability(PATTERNS) @ JOINT.sum(axis=1))


def test_pseudo_truth_takes_the_tails_and_moves_the_fit():
    plain = fitted().model
    labels = pseudo_truth(plain, counts_of(JOINT), Choices(pseudo_matches=0.7, pseudo_non_matches=0.8))
    assert labels.pairs[labels.is_match].sum() == pytest.approx(7_000, rel=0.03)
    assert labels.pairs[~labels.is_match].sum() == pytest.approx(80_000, rel=0.03)
    odds = plain.log_odds(labels.patterns)
    assert odds[labels.is_match].min() > 0 > odds[~labels.is_match].max()
    assert table(fitted(pseudo_truth=True).model, MATCH, 0)[-1, 2] > table(plain, MATCH, 0)[-1, 2] + 0.005


def test_the_scale_of_all_pairs_moves_no_odds_and_draws_stay_right():
    model = fitted().model
    wider = among_all_pairs(model, model)
    assert wider.log_odds(PATTERNS) == pytest.approx(model.log_odds(PATTERNS), abs=1e-6)
    assert wider.weights.log_prior[1] == pytest.approx(np.log(10_000 / 20_000**2), abs=0.01)
    chance = np.random.default_rng(0).random((20_000, len(FIELDS)))
    drawn = wider.draw(np.ones((20_000, 8), np.uint8), np.full(20_000, 3), chance)
    assert np.bincount(drawn[:, 1])[1:] / 20_000 == pytest.approx(np.array(AGREE[1:]) / 0.96, abs=0.01)


@pytest.mark.parametrize(
    ("linkage", "message"),
    [({"classes": 2}, 'add `fit = "blocked"`'), ({"fit": "blocked", "pseudo_matches": 0.5}, "needs `pseudo_truth")],
)
def test_a_setting_that_would_do_nothing_is_refused(linkage, message):
    with pytest.raises(InputError, match=message):
        make_study({"lists": {"a": {"path": "a.csv"}}, "fields": FIELDS, "linkage": linkage})
