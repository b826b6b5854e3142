"""The partially pooled model, imputation, outsiders and sampled areas, on tables with true links."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.work import map_here
from linkcount.pipeline.population import breakdown
from linkcount.pipeline.population.areas import resample_areas
from linkcount.pipeline.population.counting.copies import find_copying
from linkcount.pipeline.population.counting.groups import Groups
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.figures import estimate_population
from linkcount.pipeline.population.reach import find_gaps, unreached
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import Strata, numbered


def table_of(on, **columns):
    """`on` is bool[people, lists], and a label of -1 is blank."""
    history = on @ (1 << np.arange(on.shape[1]))
    cells, counts = np.unique(np.column_stack([*columns.values(), history])[history > 0], axis=0, return_counts=True)
    labels, stratum = numbered([tuple(None if x < 0 else str(x) for x in row[:-1]) for row in cells.tolist()])
    return Strata(tuple("abcde"[: on.shape[1]]), tuple(columns), labels, stratum, cells[:, -1], counts[None] * 1.0)


def estimated(strata, **settings):
    return estimate_population(strata, Options(**settings), map_here, Saved(), lambda _: None)


def conflict(seed, people=12_000, lists=3, gaps=True):
    rng = np.random.default_rng(seed)
    year, region = rng.integers(8, size=people), rng.integers(5, size=people)
    log_odds = -0.7 + rng.normal(0, 0.2, (8, lists))[year] + rng.normal(0, 0.25, (5, lists))[region]
    on = rng.random((people, lists)) < probability(log_odds + rng.normal(0, 0.5, (people, 1)))
    if gaps:
        on[:, 0] &= year >= 3
        on[:, 1] &= region < 3
    return on, year, region


def holds(figure, truth):
    return figure["lower"] <= truth <= figure["upper"]


def test_gaps_are_found_despite_strays_and_only_where_they_are():
    on, year, region = conflict(0)
    on[:15, 0] = True
    assert find_gaps(table_of(on, year=year, region=region), ["year", "region"]) == {
        "a": {"year": ["0", "1", "2"]},
        "b": {"region": ["3", "4"]},
    }
    on, year, region = conflict(0, gaps=False)
    assert find_gaps(table_of(on, year=year, region=region), ["year", "region"]) == {}


def test_what_no_list_reaches_is_named():
    on, year, region = conflict(0, lists=2)
    strata = table_of(on, year=year, region=region)
    assert len(unreached(strata, find_gaps(strata, strata.by))) == 3 * 2


@pytest.mark.slow
def test_lists_with_gaps_cover_the_total_and_the_strata():
    totals, strata = [], []
    for seed in range(12):
        on, year, region = conflict(seed)
        figures = estimated(table_of(on, year=year, region=region), pooling="partial").figures
        totals.append([figures["estimate"] / len(on), holds(figures, len(on))])
        for row in figures["strata"]:
            strata.append(
                holds(row, np.sum((year == int(row["stratum"]["year"])) & (region == int(row["stratum"]["region"]))))
            )
    ratio, covered = np.mean(totals, axis=0)
    assert abs(ratio - 1) < 0.03
    assert min(covered, np.mean(strata)) >= 0.9


def test_thin_strata_borrow_strength():
    on, year, region = conflict(1, lists=4, gaps=False)
    strata = table_of(on, year=year, region=region)
    alone, pooled = (estimated(strata, pooling=how).figures["strata"] for how in ("none", "partial"))
    assert sum(row["weak"] for row in pooled) <= 2 < 8 <= sum(row["weak"] for row in alone)


@pytest.mark.parametrize("pooling", ["none", "partial"])
def test_every_table_from_the_draws_adds_up_to_the_reported_total(pooling):
    on, year, region = conflict(2, people=60_000, gaps=False)
    result = estimated(table_of(on, year=year, region=region), pooling=pooling)
    figures, joint = result.figures, result.joint()
    quantiles = np.quantile(joint.population.sum(axis=1), [0.025, 0.5, 0.975])
    assert quantiles == pytest.approx([figures[key] for key in ("lower", "estimate", "upper")], rel=1e-3)
    for by in (["year"], ["region"], ["region", "year"]):
        rows = breakdown.rows(breakdown.margin(joint, by), 0.95)
        assert sum(row["population"]["estimate"] for row in rows) == pytest.approx(figures["estimate"])
    total = breakdown.rows(breakdown.margin(joint, []), 0.95)[0]
    assert holds(total["completeness"]["a"], on[:, 0].mean())


def test_a_trend_and_a_comparison():
    on, year, _ = conflict(3, gaps=False)
    kept = np.random.default_rng(0).random(len(year)) < (year + 3) / 10
    joint = breakdown.margin(estimated(table_of(on[kept], year=year[kept]), pooling="partial").joint(), ["year"])
    sizes = np.bincount(year[kept])
    trend, compared = breakdown.trend(joint, 0.95), breakdown.comparison(joint, "7", "0", 0.95)
    assert holds(trend["slope"], np.polyfit(range(8), sizes, 1)[0])
    assert holds(compared["ratio"], sizes[7] / sizes[0])
    assert holds(compared["difference"], sizes[7] - sizes[0])
    assert trend["probability_rising"] == compared["probability_first_larger"] == 1


@pytest.mark.parametrize("pooling", ["none", "partial"])
@pytest.mark.slow
def test_strata_cover_when_most_labels_are_blank(pooling):
    covered = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        group = rng.choice(3, 9000, p=[0.5, 0.3, 0.2])
        on = rng.random((9000, 3)) < probability(rng.normal(-0.3, 0.4, (3, 3))[group])
        is_known = (on & (rng.random(on.shape) > 0.7)).any(axis=1)
        figures = estimated(table_of(on, group=np.where(is_known, group, -1)), pooling=pooling).figures
        covered += [holds(row, np.sum(group == int(row["stratum"]["group"]))) for row in figures["strata"]]
    assert np.mean(covered) >= 0.9


def test_a_blank_town_is_never_put_in_another_region():
    on, _, region = conflict(4, gaps=False)
    town = np.where(np.arange(len(on)) % 4, 2 * region + np.arange(len(on)) % 3 % 2, -1)
    rows = estimated(table_of(on, region=region, town=town)).figures["strata"]
    assert sorted((int(row["stratum"]["region"]), int(row["stratum"]["town"])) for row in rows) == [
        (t // 2, t) for t in range(10)
    ]


@pytest.mark.parametrize("suspect", [0b001, 0b101])
def test_leavers_on_a_register_are_not_counted(suspect):
    on = np.random.default_rng(0).random((200_000, 3)) < [0.8, 0.3, 0.5]
    with_leavers = np.vstack([on, np.tile([True, False, False], (12_000, 1))])
    strata = replace(table_of(with_leavers), complete=True)
    assert estimated(strata).figures["lower"] > 205_000
    figures = estimated(replace(strata, suspect=suspect)).figures
    assert figures["estimate"] == pytest.approx(200_000, rel=0.01)
    assert holds(figures, 200_000)
    assert holds(figures["outsiders"][0], 12_000 / with_leavers[:, 0].sum())
    with pytest.raises(InputError, match="outsiders"):
        estimated(replace(strata, suspect=suspect), model="Mt")


def test_a_survey_of_whole_areas_is_resampled_by_area():
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        area = np.repeat(np.arange(400), 100)
        census = rng.random(len(area)) < probability(rng.normal(2, 0.8, 400))[area]
        survey = (area < 40) & (rng.random(len(area)) < 0.9)
        strata = table_of(np.column_stack([census, survey]), area=np.where(survey, area, -1))
        tables = strata.merged([]), resample_areas(strata, "area", 1, seed)
        covered.append([holds(estimated(table).figures, len(area)) for table in tables])
    by_person, by_area = np.mean(covered, axis=0)
    assert by_person < 0.75 < 0.9 <= by_area


def test_an_impossible_correction_gives_finite_figures_or_none():
    counts = np.array([1620.0, -2658, 9134])
    draws = counts + np.random.default_rng(0).normal(0, 5000, (16, 3))
    versions = np.vstack([counts, [8786, 11137, 2485], counts, counts, draws])
    strata = Strata(("a", "b"), (), [()], np.zeros(3, int), np.array([1, 2, 3]), versions, copies=(3,), complete=True)
    with suppress(NotEstimable):
        json.dumps(estimated(strata).figures, allow_nan=False)


@pytest.mark.parametrize("third_list", ["aliases", "another form"])
def test_lists_that_copy_nothing_are_not_accused(third_list):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((4, 3, 3000)) < 0.06, rng.integers(2, 10**6, (4, 3, 3000)), 1)
    spoilt = 2 if third_list == "aliases" else 0
    codes[:2, spoilt, :600] = 7  # two fields go wrong together
    if third_list == "another form":
        codes[0, 2] = 9
    columns = {f"code:{field}": code.ravel() for field, code in enumerate(codes)}
    records = {"source": np.repeat(range(3), 3000), "entity": np.tile(range(3000), 3), "uid": np.arange(9000)}
    groups = Groups(pa.table(columns | records))
    assert find_copying(groups, np.ones(9000, bool), list("0123"), dict.fromkeys(range(3))) == []
