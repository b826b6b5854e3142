"""Which pairs are made, how they are counted, and what they cost."""

import csv
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from linkcount.pipeline.blocking import compare as compare
from linkcount.pipeline.blocking.blocks import Blocks, read_rows
from linkcount.pipeline.blocking.price import KeyCounter, Price, pairs_in
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts, patterns_from_arrow
from linkcount.pipeline.core.errors import InputError
from tests.linkage.rig import Packed, Run, generated, link, strangers, study_of

KINDS = ["given_name", "family_name", "date", "code"]
RULES = [((0, ""), (1, "")), ((2, ""),), ((1, "initial"), (2, "year")), ((3, ""),), ()]
PART = {"": slice(None), "initial": slice(1), "year": slice(4)}


@pytest.fixture(scope="module")
def rows():
    chance = random.Random(0)
    values = [
        ["ilka", "ilke", "pem", "tavi", "i"],
        ["dovrin", "dovrim", "sarrow", "orlen"],
        [f"19{year}0{month}03" for year in (71, 72, 80) for month in (1, 4, 9)],
        [str(code) for code in range(100, 300)],
    ]
    return [[chance.choice([*field, None]) for field in values] for _ in range(400)]


@pytest.fixture(scope="module")
def packed(rows):
    return Packed(KINDS, rows, source=np.arange(len(rows)) % 3)


def sharing(rows, rule):
    keys = [[row[f] and row[f][PART[part]] for f, part in rule] for row in rows]
    return {(a, b) for a, b in combinations(range(len(rows)), 2) if keys[a] == keys[b] and all(keys[a])}


def tallied(counts):
    return dict(zip(map(bytes, counts.patterns), counts.pairs, strict=True))


@pytest.mark.parametrize("tiles", [1, 2, 7, 500])
def test_several_rules_give_each_pair_once_under_any_tiling(rows, packed, tiles):
    keys, earlier = [packed.keys(rule) for rule in RULES], set()
    for number, rule in enumerate(RULES):
        parts = [packed.scan(keys[: number + 1], tile=(tile, tiles)) for tile in range(tiles)]
        made = [tuple(sorted(pair)) for part in parts for pair in part.kept.tolist()]
        assert sorted(made) == sorted(sharing(rows, rule) - earlier) != []
        patterns = Counter(bytes(pattern) for part in parts for pattern in part.kept_patterns)
        assert tallied(Counts.join([part.counts for part in parts]).merged()) == patterns
        earlier |= set(made)


def test_pairs_are_counted_under_their_lists(packed):
    counts = packed.scan([packed.keys(())]).counts
    assert np.bincount(counts.patterns[:, 0], counts.pairs).tolist() == packed.scheme.pairs().tolist()


def test_the_plausible_pairs_are_kept_and_all_are_counted(packed):
    every, some = packed.scan([packed.keys(())]), packed.scan([packed.keys(())], keep_above=-3.0)
    plausible = every.kept[packed.model.log_odds(every.kept_patterns) > -3]
    assert 0 < len(some.kept) < len(every.kept)
    assert some.kept.tolist() == plausible.tolist()
    assert tallied(some.counts) == tallied(every.counts)


def test_counts_survive_the_growth_of_their_table():
    chance = random.Random(1)
    packed = Packed(["category"] * 30, [chance.choices(["a", "b", None], k=30) for _ in range(300)])
    found = packed.scan([packed.keys(())])
    assert len(found.counts) > 40_000
    assert tallied(found.counts) == Counter(map(bytes, found.kept_patterns))


@pytest.mark.parametrize("window", [8, 40])
def test_sampled_windows_are_unbiased(rows, window):
    def by_level(order, **shape):
        packed = Packed(KINDS, [rows[row] for row in order])
        counts = packed.scan([packed.keys(RULES[1]), packed.keys(((1, ""),))], np.inf, **shape).counts
        return np.bincount(counts.patterns[:, 1], counts.pairs, 20), counts.seen.sum()

    # Which pairs are taken follows from their places, so the blocks must differ in size from one trial to the next.
    orders = [np.random.default_rng(seed).permutation(len(rows))[: 250 + 2 * seed] for seed in range(70)]
    exact, everyone = map(sum, zip(*(by_level(order) for order in orders), strict=True))
    sampled, seen = map(sum, zip(*(by_level(order, window=window) for order in orders), strict=True))
    assert seen < 0.6 * everyone
    assert sampled == pytest.approx(exact, rel=0.05)
    assert sampled.sum() == pytest.approx(everyone, rel=0.01)


@pytest.mark.parametrize("rule", RULES)
def test_a_price_is_the_number_of_pairs(rows, packed, rule):
    counter = KeyCounter(crowded=150)
    for keys in np.split(packed.keys(rule), [50, 250]):
        counter.add(keys)
    (whole, _), (capped, skipped) = (Price.of(*counter.block_sizes(), cap) for cap in (None, 300))
    assert whole.pairs == capped.pairs + capped.skipped_pairs == len(sharing(rows, rule))
    assert np.isin(packed.keys(rule), skipped).sum() == capped.skipped_records


def kept_pairs(run):
    folder = run.stages["compare"]
    tables = [folder.read_table(f"pairs/{task}.arrow") for task in range(Compared.read(folder).tasks)]
    rows = (zip(t["a"].to_pylist(), t["b"].to_pylist(), patterns_from_arrow(t["pattern"]), strict=True) for t in tables)
    return sorted((min(a, b), max(a, b), bytes(pattern)) for part in rows for a, b, pattern in part)


def test_buckets_and_tiles_change_no_count_and_no_pair(tmp_path, monkeypatch):
    study, _ = generated(tmp_path, records=1500, seed=1)
    study.blocking.rules = [["last_name"], ["city", "sex"], ["birth_date:year"]]
    whole = Run(study, tmp_path / "whole").until("compare")
    monkeypatch.setattr("linkcount.pipeline.core.shuffle._NOT_WORTH_SPLITTING", 0)
    monkeypatch.setattr(compare, "_LEAST_PAIRS_PER_TASK", 1000)
    cut = Run(study, tmp_path / "cut", {"workers": 5}).until("compare")
    assert Compared.read(cut.stages["compare"]).tasks > 15
    assert cut.summary == whole.summary
    assert kept_pairs(cut) == kept_pairs(whole) != []
    one, other = (tallied(Compared.read(run.stages["compare"]).counts(0)) for run in (cut, whole))
    assert one == other


def crowd():
    """300 called Orlen, of whom the first two share a birth date, among 50 others."""
    people = strangers(350)
    return [(people[number][0], "Orlen", people[max(number, 1)][2]) for number in range(300)] + people[300:]


def top_key(path):
    with open(path, encoding="utf-8-sig") as file:
        return next(csv.DictReader(file))


def test_a_ruinous_rule_is_refused_and_its_costliest_key_is_in_the_file_that_it_names(tmp_path):
    study = study_of(tmp_path, {"a": crowd()}, blocking={"rules": [["family"]], "max_pairs": 10_000})
    with pytest.raises(InputError, match=r"44,850 pairs.*max_pairs") as refusal:
        Run(study, tmp_path / "run").until()
    path = tmp_path / "run/block/costliest_keys.csv"
    assert str(path) in str(refusal.value)
    assert "orlen" not in str(refusal.value).lower()
    assert top_key(path) == {"rule": "family", "records": "300", "pairs": "44850", "values": "orlen"}


@pytest.mark.slow
def test_a_ruinous_rule_is_refused_by_default(tmp_path):
    study, _ = generated(tmp_path, records=70_000, fields=["first_name", "sex"])
    study.blocking.rules = [["sex"]]
    with pytest.raises(InputError, match=r"\['sex'\] would compare 1,\d{3},\d{3},\d{3} pairs"):
        Run(study, tmp_path / "run").until("block")


def test_a_common_key_within_the_limit_is_listed_and_chains_no_one(tmp_path):
    run = link(tmp_path, {"a": crowd()}, blocking={"rules": [["family"]]})
    assert top_key(run.out / "block/publish/costliest_keys.csv")["values"] == "orlen"
    assert run.summary["pairs_compared"] == 44_850
    assert run.summary["entities"] >= 340


def test_a_pair_in_a_skipped_block_is_offered_once_by_a_later_rule(tmp_path):
    blocking = {"rules": [["family"], ["born"]], "max_block_pairs": 1000}
    run = link(tmp_path, {"a": crowd()}, blocking=blocking)
    assert run.summary["pairs_compared"] == 1
    assert [pair[:2] for pair in kept_pairs(run)] == [(0, 1)]
    assert run.has_warned("skipped 1 block(s) of 44,850 pairs")


def test_skipped_blocks_reach_no_task_under_any_bucketing(tmp_path, monkeypatch):
    study, _ = generated(tmp_path, records=1500, seed=1)
    study.blocking.rules, study.blocking.max_block_pairs = [["last_name"], ["city", "sex"], ["birth_date:year"]], 20
    whole = Run(study, tmp_path / "whole").until("compare")
    monkeypatch.setattr("linkcount.pipeline.core.shuffle._NOT_WORTH_SPLITTING", 0)
    cut = Run(study, tmp_path / "cut", {"workers": 5}).until("compare")
    assert all(rule["skipped_pairs"] for rule in cut.summary["blocking"]["rules"])
    assert (cut.summary, cut.warnings, kept_pairs(cut)) == (whole.summary, whole.warnings, kept_pairs(whole))
    blocks = Blocks.read(cut.stages["block"])
    rows = pa.concat_tables(read_rows(cut.stages["block"], part) for part in range(blocks.parts))
    for number, route in enumerate(blocks.routes):
        (key,), is_sent = route.own_keys, rows[f"bucket{number}"].to_numpy() >= 0
        assert pairs_in(np.unique(rows[key].to_numpy()[is_sent], return_counts=True)[1].max()) <= 20


def test_the_matches_in_skipped_blocks_count_as_missed(tmp_path):
    study, truth = generated(tmp_path, records=6000, seed=1)
    missed = []
    for cap in (None, 10):
        study.blocking.rules, study.blocking.max_block_pairs = [["last_name"]], cap
        run = Run(study, tmp_path / str(cap)).until("resolve")
        missed.append((run.summary["linkage"]["missed_match_rate"], run.scores(truth)["missed_match_rate"]))
    (stated_before, before), (stated, true) = missed
    assert true > before + 0.1
    assert stated - stated_before == pytest.approx(true - before, rel=0.3)


def test_blank_values_share_no_block(tmp_path):
    rows = [(given, blank, born) for (given, _, born), blank in zip(strangers(6), [None, "", "  "] * 2, strict=True)]
    run = link(tmp_path, {"a": [*rows, ("Pem", "Sarrow", "1958-11-23")]}, blocking={"rules": [["family"]]})
    assert (run.summary["pairs_compared"], run.summary["entities"]) == (0, 7)


def test_a_mistyped_rule_is_named_with_the_nearest_field(tmp_path):
    with pytest.raises(InputError, match=r"rule 2 names 'famly'.*Did you mean 'family'"):
        link(tmp_path, {"a": strangers(5)}, blocking={"rules": [["born"], ["famly"]]})
