"""The fit on tables whose parameters are planted, and its second look at the pairs."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import offered
from linkcount.pipeline.model import em
from linkcount.pipeline.model.describe import level_shares
from linkcount.pipeline.model.e_step import Truncation
from linkcount.pipeline.model.initial import first_model
from linkcount.pipeline.model.mixing import learn_mixing
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model
from linkcount.pipeline.model.statistics import Statistics
from tests.linkage.rig import Run, generated, plain_scheme, study_of

SCHEME = plain_scheme(["given_name", "family_name", "date", "code", "category"], [40_000])
MATCHES, BLANK = 12_000, 0.05
PLANTED = [  # for each field, by outcome: (m, u). None is near the fit's first guess.
    {o.SAME: (0.70, 0.008), o.CLOSE: (0.15, 0.002), o.NICKNAME: (0.12, 0.001), o.DIFFERENT: (0.03, 0.989)},
    {o.SAME: (0.75, 0.001), o.VERY_CLOSE: (0.15, 0.0005), o.DIFFERENT: (0.10, 0.9985)},
    {o.SAME: (0.65, 0.0002), o.OTHER_DAY: (0.30, 0.002), o.DIFFERENT: (0.05, 0.9978)},
    {o.SAME: (0.72, 0.002), o.ONE_EDIT: (0.08, 0.02), o.DIFFERENT: (0.20, 0.978)},
    {o.SAME: (0.90, 0.1), o.DIFFERENT: (0.10, 0.9)},
]


def level(f, outcome):
    return next(at for at, level in enumerate(SCHEME.comparisons[f].levels) if outcome in level.outcomes)


@pytest.fixture(scope="module")
def table():
    """The counts of all pairs, and the matches among each."""
    rows = list(product(*([o.MISSING, *field] for field in PLANTED)))
    patterns = np.array([[0, *(level(f, outcome) for f, outcome in enumerate(row)), 0, 0] for row in rows], np.uint8)
    shares = [{o.MISSING: (BLANK, BLANK)} | {key: np.multiply(p, 1 - BLANK) for key, p in f.items()} for f in PLANTED]
    joint = np.array([np.prod([shares[f][outcome] for f, outcome in enumerate(row)], axis=0) for row in rows])
    matches, others = np.random.default_rng(0).poisson(joint * [MATCHES, SCHEME.pairs()[0] - MATCHES]).T.astype(float)
    counts = Counts(patterns, matches + others, matches + others)
    return counts.where(counts.pairs > 0), matches[counts.pairs > 0]


def fitted(counts, rules):
    return em.fit(first_model(SCHEME), counts, Truncation(rules, rules), seed=0, rounds=120, restructure_at=(1, 6))


@pytest.mark.parametrize("rules", [[()], [((0, ""), (1, "")), ((2, ""),)]], ids=["all pairs", "two rules"])
def test_planted_parameters_are_recovered(table, rules):
    counts, matches = table
    fit = fitted(counts, rules)
    assert fit.converged
    gains = np.diff(fit.log_likelihood)
    assert gains.sum() > 0
    assert gains.min() > -1e-3 * gains.sum()
    assert fit.model.matches.sum() == pytest.approx(MATCHES, rel=0.03)
    m, u = level_shares(fit.model, MATCH), level_shares(fit.model, NON_MATCH)
    for f, field in enumerate(PLANTED):
        levels, (true_m, true_u) = [level(f, outcome) for outcome in field], zip(*field.values(), strict=True)
        assert m[f][levels] == pytest.approx(true_m, abs=0.02)
        assert u[f][levels] == pytest.approx(true_u, rel=0.03)
    assert not any(parents for side in fit.model.structure.parents for parents in side)
    assert rules == [()] or matches[~offered(counts.patterns, rules, SCHEME)].sum() > 0.15 * MATCHES


def test_fields_that_go_blank_together_tell_of_carelessness_only_once():
    model, blanks = first_model(SCHEME), np.array(list(product([0, 1], repeat=3)))[:, [0, 1, 2, 2]]
    patterns = np.zeros((len(blanks), SCHEME.width), np.uint8)
    patterns[:, 1], patterns[:, 2:6] = 1, 1 - blanks
    odds = 0.1 * np.prod([1.5, 3, 2, 2] ** blanks, axis=1)
    mass = np.zeros((len(blanks), len(model.structure.classes)))
    mass[:, -2:] = 1e5 * np.column_stack([np.ones(len(odds)), odds]) / (1 + odds[:, None])
    for _ in range(12):
        sums = Statistics.of(model, patterns, mass, np.ones(len(mass)))
        model = replace(model, pairs=sums.totals, mixing=learn_mixing(model, sums))
    assert model.mixing[1:5] == pytest.approx([1.5, 3, 2, 2], rel=0.01)
    assert model.mixing[-1] * mass[:, -1].sum() / mass[:, -2].sum() == pytest.approx(0.1, rel=0.01)


def test_the_levels_of_a_place_go_wrong_together_even_where_matches_are_few(tmp_path):
    study, _ = generated(tmp_path, "conflict", records=2000, seed=2, noise=2)
    dependence = Run(study, tmp_path / "run").until("fit").summary["fit"]["dependence"]
    assert dependence["matches"] == {"district": ["village"], "region": ["village", "district"]}
    assert dependence["non_matches"]["sex"] == ["name"]


def test_running_out_of_rounds_is_not_convergence(table):
    assert not em.fit(first_model(SCHEME), table[0], Truncation([()], [()]), 0, 3, (1,)).converged


def test_thinning_is_unbiased_and_keeps_the_common_patterns(table):
    counts = table[0]
    thinned = [counts.thinned(200, seed) for seed in range(400)]
    assert len(counts) > 800
    assert {len(one) for one in thinned} == {200}
    assert all(np.sort(one.pairs)[-50:].tolist() == np.sort(counts.pairs)[-50:].tolist() for one in thinned)
    for most in (30, 300, 3000):
        wanted = counts.hashes[counts.seen <= most]
        rare = np.array([one.pairs[np.isin(one.hashes, wanted)].sum() for one in thinned])
        assert rare.mean() == pytest.approx(counts.pairs[counts.seen <= most].sum(), abs=3 * rare.std() / 20)


def test_pairs_are_compared_again_if_the_first_model_dropped_some_that_matter(tmp_path):
    study, truth = generated(tmp_path, records=2000, seed=2, noise=2)
    usual, misled = Run(study, tmp_path / "usual").until("resolve"), Run(study, tmp_path / "misled").until("block")
    model = Model.read(misled.stages["pilot"])
    pairs = model.pairs.copy()
    pairs[:, model.structure.side(MATCH)] *= 1e-9
    replace(model, pairs=pairs).write(misled.stages["pilot"])
    misled.until("resolve")
    assert misled.stages["fit"].exists("compared.json")
    assert not usual.stages["fit"].exists("compared.json")
    assert misled.scores(truth)["f1"] == pytest.approx(usual.scores(truth)["f1"], abs=0.005)


@pytest.mark.slow
def test_peers_are_not_matches_where_no_field_names_anyone(tmp_path):
    """A hidden walk of life ties all the traits together, which no network of two parents can show."""
    random = np.random.default_rng(0)
    people, traits = 2400, 9
    kind = random.integers(12, size=people)
    usual = random.integers(6, size=(12, traits))[kind]
    values = np.where(random.random(usual.shape) < 0.6, usual, random.integers(6, size=usual.shape))
    born = 1930 + 5 * kind + random.integers(10, size=people)
    held = {name: np.flatnonzero(random.random(people) < 0.6) for name in "ab"}
    lists = {}
    for name, who in held.items():
        is_changed = random.random((len(who), traits)) < 0.04
        written = np.where(is_changed, random.integers(6, size=is_changed.shape), values[who])
        lists[name] = np.column_stack([born[who], written]).astype(str)
    fields = {"born": "number"} | {f"trait{number}": "category" for number in range(traits)}
    run = Run(study_of(tmp_path, lists, fields, clean="ab"), tmp_path / "run").until("resolve")
    scores = run.scores({(name, str(row)): person for name, who in held.items() for row, person in enumerate(who)})
    assert scores["f1"] > 0.91
    assert run.summary["linkage"]["expected_matches"] == pytest.approx(scores["pairs_true"], rel=0.1)
