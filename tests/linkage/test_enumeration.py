"""The sampler against every partition of a few records, with duplicates and three lists."""

from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pyarrow as pa
import pytest

from linkcount.pipeline.blocking.scan import patterns_of
from linkcount.pipeline.comparison.counts import patterns_to_arrow
from linkcount.pipeline.entities.bucket import Bucket
from linkcount.pipeline.entities.evidence_kernel import Prior
from linkcount.pipeline.entities.resolver import scorer_of
from tests.linkage.rig import Packed

PEOPLE_ON = np.array([1, 300, 200, 150, 100, 40, 60, 30])  # by the bits of their lists
COPIES = np.array([[0, 0.7, 0.2, 0.07, 0.03], [0, 0.9, 0.08, 0.015, 0.005], [0, 0.5, 0.3, 0.1, 0.1]])


def partitions(records):
    if not records:
        yield []
        return
    first, *others = records
    for rest in partitions(others):
        yield [[first], *rest]
        for at in range(len(rest)):
            yield [*rest[:at], [first, *rest[at]], *rest[at + 1 :]]


def prior_weight(lists):
    copies = np.bincount(lists, minlength=3)
    on_each = [factorial(k) * COPIES[source, k] for source, k in enumerate(copies) if k]
    return PEOPLE_ON[(copies > 0) @ [1, 2, 4]] * np.prod(on_each)


@pytest.mark.parametrize("rarity", [1, 10], ids=["weak links", "strong links"])
@pytest.mark.parametrize("source", [[0, 0, 1, 2, 2], [0, 0, 0, 1, 1, 2]])
def test_namesakes_are_grouped_as_often_as_the_posterior_says(source, rarity):
    """All records are equal, so each that joins a person multiplies the likelihood by one ratio."""
    source = np.array(source)
    packed = Packed(["given_name"], [("ilka",)] * len(source), source)
    sizes = np.full_like(packed.model.pairs, 1e-9)
    sizes[:, [0, -2]] = 1  # random pairs and careful matches, alike in all pairs of lists
    model = replace(packed.model, pairs=sizes)
    pairs = np.array(list(combinations(range(len(source)), 2)))
    patterns = patterns_of(packed.rows, pairs, model)
    weight = model.classify(patterns)[0]

    exact, total = np.zeros((len(source),) * 2), 0.0
    for people in partitions(list(range(len(source)))):
        likelihood = np.exp(weight[0] * (len(source) - len(people))) / rarity ** len(people)
        posterior = likelihood * np.prod([prior_weight(source[person]) for person in people])
        total += posterior
        for person in people:
            exact[np.ix_(person, person)] += posterior
    exact = exact[tuple(pairs.T)] / total

    uid = np.random.default_rng(0).integers(2**63, size=len(source)).astype(np.uint64)
    records = {"position": np.arange(len(uid)), "component": np.full(len(uid), uid.min()), "uid": uid}
    links = {"a": pairs[:, 0], "b": pairs[:, 1], "pattern": patterns_to_arrow(patterns), "weight": weight}
    bucket = Bucket(pa.table(records | {"source": source, "row": packed.rows}), pa.table(links | {"odds": 0 * weight}))
    log_copies = np.log(COPIES * [factorial(k) for k in range(5)] + 1e-300)
    scorer = scorer_of(model, Prior(np.log(PEOPLE_ON / rarity), log_copies), 0.5)
    sampled = bucket.group(scorer, lambda rows, which: np.zeros(len(which)), -np.inf, 1, 40_000, 0).probability
    assert ((exact > 0.1) & (exact < 0.9)).mean() > 0.5
    assert sampled == pytest.approx(exact, abs=0.02)
