"""The capture table, its strata, and its correction for matches that were never seen."""

import csv
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pyarrow.parquet as pq
import pytest

from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.population.capture_counts import BITS, CaptureCounts
from linkcount.pipeline.population.correction import correct
from tests.linkage.rig import PERSON, Run, generated, plain_scheme, strangers, study_of

DRAWS = 8


def restored(seen, unseen, matches, false=0.0):
    """`seen` counts entities by their records' lists; the others count pairs by their two lists."""
    scheme = plain_scheme(["name"], [1] * (1 + max(map(max, seen))))
    by_pair = list(zip(*(side.tolist() for side in scheme.list_pairs), strict=True))
    lost, true = (np.array([[pairs.get(pair, 0) for pair in by_pair]], float) for pairs in (unseen, matches))
    resolved = Resolved(1, scheme.lists, [], [()], true - lost, 0 * lost, 0 * lost, lost).with_more(false=false)
    vector = {lists: sum(1 << BITS * source for source in lists) for lists in seen}
    counts = np.outer(list(seen.values()), np.ones(1 + DRAWS))
    table = correct(
        CaptureCounts([()], np.zeros(len(seen), int), np.array([*vector.values()]), counts), resolved, scheme, 0
    )
    return {lists: table.counts[table.vector == code][0] for lists, code in vector.items()}


def test_two_lists_split_at_a_known_rate_are_restored():
    table = restored({(0,): 3200, (1,): 1200, (0, 1): 1800}, unseen={(0, 1): 200}, matches={(0, 1): 2000})
    published, corrected, *columns = np.array(list(table.values())).T
    assert published.tolist() == [3200, 1200, 1800]
    assert corrected == pytest.approx([3000, 1000, 2000])
    assert np.mean(columns[:DRAWS], axis=0) == pytest.approx(corrected)
    assert np.std(columns[:DRAWS], axis=0).min() > np.sqrt(200)
    assert [both for _, _, both in columns[DRAWS:]] == pytest.approx([2000 / (1 - share) for share in INVISIBLE])


def test_false_matches_that_a_check_found_are_undone():
    table = restored({(0,): 3000, (1,): 1000, (0, 1): 2000}, {}, {(0, 1): 2000}, false=np.array([0, 100, 0]))
    assert [counts[1] for counts in table.values()] == pytest.approx([3100, 1100, 1900])


def test_three_lists_with_duplicates_are_restored():
    """Each record is spoilt beyond recognition at its list's rate, or less often if it has several matches."""
    true = {(0,): 9000, (1,): 5000, (2,): 3000, (0, 1): 6000, (0, 2): 4000, (1, 2): 2000, (0, 1, 2): 2500, (0, 0): 500}
    random, spoilt = np.random.default_rng(0), np.array([0.02, 0.02, 0.05])
    seen, unseen, matches = Counter(), Counter(), Counter()
    for lists, people in true.items():
        for is_lost in (
            random.random((people, len(lists))) < spoilt[list(lists)] * (1, 1, 0.65)[len(lists) - 1]
        ).tolist():
            records = list(zip(lists, is_lost, strict=True))
            seen.update([(source,) for source, lost in records if lost])
            seen.update(filter(None, [tuple(source for source, lost in records if not lost)]))
            for (one, lost), (other, also) in combinations(records, 2):
                matches[one, other] += 1
                unseen[one, other] += lost or also
    table = restored(seen, unseen, matches)
    before, after = (sum(abs(table[lists][column] - people) for lists, people in true.items()) for column in (0, 1))
    assert before > 2000
    assert after < 0.2 * before
    assert sum(len(lists) * table[lists][1] for lists in true) == pytest.approx(
        sum(len(k) * n for k, n in true.items())
    )


def read_table(run):
    with open(run.out / "tabulate/publish/table.csv", encoding="utf-8-sig") as file:
        return {tuple(row[:-1]): int(row[-1]) for row in list(csv.reader(file))[1:]}


def test_an_entity_takes_the_stratum_that_most_of_its_labelled_records_have(tmp_path):
    votes = [("north", "north", "south"), ("south", "north", "north"), (None, None, "south"), (None, None, None)]
    votes += [("east", "west", None)]
    people = strangers(len(votes))
    lists = {name: [(*one, vote[n]) for one, vote in zip(people, votes, strict=True)] for n, name in enumerate("abc")}
    study = study_of(tmp_path, lists, PERSON | {"region": "category"}, population={"by": ["region"]})
    del study.fields["region"]
    table = {row[3]: count for row, count in read_table(Run(study, tmp_path / "run").until("tabulate")).items()}
    tied = table.pop("east", 0) + table.pop("west", 0)
    assert (table, tied) == ({"north": 2, "south": 1, "": 1}, 1)


def test_the_table_counts_the_published_entities(tmp_path):
    study, _ = generated(tmp_path, records=2000, seed=4, noise=2, duplicates=0.1)
    study.population.by = ["sex"]
    run = Run(study, tmp_path / "run").until("tabulate")
    lists, by_history = defaultdict(set), Counter()
    for (source, _), entity in run.entities().items():
        lists[entity].add(source)
    for row, count in read_table(run).items():
        by_history[row[:3]] += count
    assert by_history == Counter(tuple(str(int(name in on)) for name in sorted(study.lists)) for on in lists.values())
    assert by_history.total() == run.summary["entities"]
    assert len(run.entities()) == sum(len(pq.read_table(source.path)) for source in study.lists.values())
