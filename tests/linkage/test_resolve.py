"""The grouping within one component."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkcount.pipeline.entities.bucket import Bucket
from linkcount.pipeline.entities.prior import pair_odds
from linkcount.pipeline.entities.resolver import DRAWS
from tests.linkage.rig import PERSON, Run, generated, strangers, study_of

ILKA = ("Ilka", "Dovrin", "1971-09-03", "55501239")


def matchings(links):
    """Every set of these (link, a, b) in which no record is used twice."""
    if not links:
        return [[]]
    (link, a, b), *rest = links
    free = [other for other in rest if not {a, b} & set(other[1:])]
    return matchings(rest) + [[link, *others] for others in matchings(free)]


def without_weak_links(bucket, scorer):
    """They chain most records into one component, which is too large to enumerate."""
    strong = bucket.links["weight"].to_numpy() + pair_odds(scorer.prior)[0, 1] > -2
    size = len(bucket.uid)
    _, component = connected_components(coo_array((np.ones(strong.sum()), tuple(bucket.ends[:, strong])), (size, size)))
    name = np.full(size, bucket.uid.max())
    np.minimum.at(name, component, bucket.uid)
    records = bucket.records.drop_columns("component").append_column("component", pa.array(name[component]))
    return Bucket(records.combine_chunks(), bucket.links.filter(strong))


def exact_and_sampled(study, out, monkeypatch):
    """The probability of each contested link. With two lists free of duplicates, a grouping is a matching, and its
    weight is the product of its links' odds."""
    calls, group = [], Bucket.group
    monkeypatch.setattr(Bucket, "group", lambda *arguments: calls.append(arguments) or group(*arguments))
    Run(study, out).until("resolve")
    bucket, scorer, *_ = calls[-1]
    bucket = without_weak_links(bucket, scorer)
    sampled = group(bucket, scorer, lambda rows, which: np.zeros(len(which)), -np.inf, 1, 10_000, 0).probability
    log_odds = bucket.links["weight"].to_numpy() + pair_odds(scorer.prior)[0, 1]
    by_component, found = defaultdict(list), []
    for number, (a, b) in enumerate(bucket.ends.T.tolist()):
        by_component[bucket.leader[a]].append((number, a, b))
    for links in (links for links in by_component.values() if 2 <= len(links) <= 12):
        weight, total = defaultdict(float), 0.0
        for matching in matchings(links):
            total += (own := np.exp(log_odds[matching].sum()))
            for number in matching:
                weight[number] += own
        found += [(weight[number] / total, sampled[number]) for number, _, _ in links]
    return np.array(found).T


def test_the_sampler_against_exact_enumeration(tmp_path, monkeypatch):
    fields = ["first_name", "last_name", "sex", "city"]
    study, _ = generated(tmp_path, records=1200, capture=[0.8, 0.8], duplicates=0, seed=3, fields=fields)
    for source in study.lists.values():
        source.duplicates = False
    exact, sampled = exact_and_sampled(study, tmp_path / "run", monkeypatch)
    doubtful = (exact > 0.1) & (exact < 0.9)
    assert doubtful.sum() >= 20
    assert np.abs(sampled - exact)[doubtful].mean() < 0.02
    assert np.abs(sampled - exact).max() < 0.06


def town(folder, a, b):
    """Two lists free of duplicates that start with these rows, and share 100 people who are often slightly wrong."""
    people = [(*person, str(10**7 + 7919 * number**2)) for number, person in enumerate(strangers(200))]
    again = [
        (given, family + "s" * (n % 5 == 0), born[:-2] + ("15" if n % 4 == 0 else born[-2:]), code[: 7 + (n % 7 > 0)])
        for n, (given, family, born, code) in enumerate(people[50:])
    ]
    return study_of(folder, {"a": a + people[:150], "b": b + again}, PERSON | {"code": "code"}, clean="ab")


def test_two_good_pairs_beat_the_best_pair(tmp_path):
    a, b = ("Ilka", "Dovrins", "1971-09-15", "55501239"), ("Ilka", "Dovrin", "1981-09-03", "5550123")
    run = Run(town(tmp_path, [ILKA, a], [ILKA, b]), tmp_path / "run").until("resolve")
    assert {("a0", "b1"), ("a1", "b0")} <= run.groups()


def test_a_sure_pair_is_weighed_against_two_far_weaker_ones_together(tmp_path, monkeypatch):
    a, b = ("Ilka", "Dovrim", "1971-09-23", "95501239"), ("Ilka", "Lovrin", "1981-09-03", "55581239")
    exact, sampled = exact_and_sampled(town(tmp_path, [ILKA, a], [ILKA, b]), tmp_path / "run", monkeypatch)
    assert len(exact) >= 3
    assert sampled == pytest.approx(exact, abs=0.04)


def test_equal_rivals_share_the_probability_and_count_among_the_errors(tmp_path):
    run = Run(town(tmp_path, [ILKA], [ILKA, ILKA]), tmp_path / "run").until("resolve")
    rivals = [row for row in run.links().to_pylist() if row["record_id_a"] == "0"]
    assert [row["decision"] for row in rivals] == ["clerical"] * 2
    assert [row["probability"] for row in rivals] == pytest.approx([0.5, 0.5], abs=0.1)
    assert ("a0", "b0", "b1") not in run.groups()
    rates = run.summary["linkage"]
    mistakes = (rates["false_match_rate"] + rates["missed_match_rate"]) * rates["linked_pairs"]
    assert mistakes == pytest.approx(1, abs=3 / np.sqrt(DRAWS))  # three standard errors
