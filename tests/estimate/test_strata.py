"""Strata, their sum, and the stage that estimates inside a run."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from linkcount.api.estimate import estimate
from linkcount.pipeline.core.settings import Population
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.population.estimators.choice import estimate_table
from linkcount.pipeline.population.estimators.result import Options
from linkcount.pipeline.population.total import combine
from linkcount.pipeline.stages import estimate as stage

NORTH = {"100": 230, "010": 126, "001": 81, "110": 154, "101": 99, "011": 54, "111": 66}
SOUTH = {history: 2 * count + 7 for history, count in NORTH.items()}


@pytest.fixture
def regions(columns):
    return lambda **tables: pa.concat_tables(pa.table(columns(t, region=name)) for name, t in tables.items())


def test_the_total_adds_sampling_errors_in_squares(columns, regions):
    total = estimate(regions(north=NORTH, south=SOUTH), "Mt", "region")
    parts = [estimate(columns(counts), "Mt") for counts in (NORTH, SOUTH)]
    assert [row["estimate"] for row in total["strata"]] == [part["estimate"] for part in parts]
    assert total["estimate"] == pytest.approx(sum(part["estimate"] for part in parts))
    margin = np.hypot(*(part["upper"] - part["estimate"] for part in parts))
    assert total["upper"] - total["estimate"] == pytest.approx(margin)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "people", "design"), [("average", 500, {"heterogeneity": 0.7}), ("Mt", 100, {"rates": (0.4, 0.4)})]
)
def test_the_sum_of_many_small_strata_covers(simulate, model, people, design):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(12):
        tables = [simulate(rng, people, **design) for _ in range(40)]
        parts = [estimate_table(table, Options(model)) for table in tables]
        total = combine(parts, sum(table.seen for table in tables), 0, Options())
        covered += total["lower"] < 40 * people < total["upper"]
    assert covered >= 11


def test_the_total_says_which_strata_it_lacks(columns, regions):
    total = estimate(regions(north=NORTH, west={"100": 30, "010": 20}), by=["region"])
    assert total["strata_lacking"] == [{"region": "west"}]
    assert "No overlap" in total["strata"][1]["reason"]
    assert total["estimate"] == pytest.approx(estimate(columns(NORTH))["estimate"] + 50)
    assert total["weak"]
    assert any("lacks 1 of the 2 strata" in warning for warning in total["warnings"])


def test_people_with_a_blank_label_do_not_become_a_population_of_their_own(regions):
    known = {history: 100 * count for history, count in NORTH.items()}
    blank = {history: round(2 * count * 0.05 ** history.count("1")) for history, count in known.items()}
    labelled = {history: count - blank[history] // 2 for history, count in known.items()}
    total = estimate(regions(north=labelled, south=labelled, **{"": blank}), "Mt", "region")
    assert len(total["strata"]) == 2
    assert total["estimate"] == pytest.approx(estimate(regions(north=known, south=known), "Mt")["estimate"], rel=1e-3)


def test_only_changed_strata_are_computed_again(regions, tmp_path, capsys):
    estimate(regions(north=NORTH, south=SOUTH), by="region", cache=tmp_path)
    changed = regions(north=NORTH, south=SOUTH | {"111": 140}, west=NORTH | {"100": 9})
    result = estimate(changed, by="region", cache=tmp_path)
    assert "1 of 3 strata reused, 2 to compute" in capsys.readouterr().err
    assert result == estimate(changed, by="region")
    estimate(changed, "Mt", by="region", cache=tmp_path)
    assert "3 of 3" not in capsys.readouterr().err


def test_a_cluster_gives_the_same_result(regions):
    table = regions(north=NORTH, south=SOUTH)
    assert estimate(table, "sparse", "region", workers=2) == estimate(table, "sparse", "region")


def run_stage(run, attempt, tables, doubt=0.0):
    """Runs the stage on tables whose links may all be off together, by a share `doubt` of the overlaps."""
    counts = np.array([count for table in tables for count in table.values()], dtype=float)
    history = np.array([int(history[::-1], 2) for table in tables for history in table])
    missed_links = np.where(np.bitwise_count(history) == 1, 1, -1) * counts
    tabulated = Folder.at(run) / "stages" / f"tabulate-{attempt}"
    labels = [[str(i)] for i in range(len(tables))]
    tabulated.write_json("tables.json", {"lists": ["a", "b", "c"], "by": ["region"], "strata": labels})
    arrays = {
        "stratum": np.repeat(np.arange(len(tables)), [len(table) for table in tables]),
        "history": history,
        "corrected": counts,
        "observed": np.round(counts + 0.04 * missed_links),
        "invisible": counts - np.array([[0.01], [0.05]]) * missed_links,
        "draws": counts + doubt * np.random.default_rng(0).normal(size=(40, 1)) * missed_links,
    }
    tabulated.write_arrays("tables.npz", arrays)
    study = SimpleNamespace(population=Population(by=["region"]), lists=dict.fromkeys("abc"))
    work = Work(study, Folder.at(run) / "stages" / f"estimate-{attempt}", tabulated, {"tabulate": tabulated})
    work.summary = {
        "checks": [],
        "linkage": dict.fromkeys(("missed_match_rate", "expected_matches", "unseen_matches"), 0),
    }
    stage.run(work)
    return work.folder.read_json("summary.json")["population"], work.warnings


def test_the_stage_carries_linkage_error_into_the_total(tmp_path):
    tables = [{history: 50 * count for history, count in table.items()} for table in (NORTH, SOUTH)]
    (certain, _), (doubted, _) = run_stage(tmp_path, 1, tables), run_stage(tmp_path, 2, tables, doubt=0.02)
    assert certain["width_shares"]["linkage"] == pytest.approx(0, abs=1e-9)
    assert doubted["width_shares"]["linkage"] > 0.8
    assert doubted["upper"] - doubted["lower"] > 3 * (certain["upper"] - certain["lower"])
    invisible = doubted["if_matches_invisible"]
    assert invisible["5%"] < invisible["1%"] < doubted["estimate"] < doubted["uncorrected"]["estimate"]


def test_the_stage_reuses_unchanged_strata(tmp_path, capsys):
    run_stage(tmp_path, 1, [NORTH, SOUTH])
    run_stage(tmp_path, 2, [NORTH, SOUTH | {"111": 140}])
    assert "1 of 2 strata reused, 1 to compute" in capsys.readouterr().err


def test_the_stage_says_why_there_is_no_estimate(tmp_path):
    population, warnings = run_stage(tmp_path, 1, [{"100": 40, "010": 40}])
    assert population is None
    assert "No overlap" in warnings[0]


def test_an_overlap_of_doubtful_links_alone_gives_no_estimate(tmp_path):
    population, warnings = run_stage(tmp_path, 1, [{"100": 40, "010": 40, "001": 40, "110": 0.4, "011": 0.4}])
    assert population is None
    assert "No overlap" in warnings[0]
