import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.simulation.lists import KINDS, catch, write_lists


def records(folder):
    study = load_study(folder / "study.toml")
    truth = pq.read_table(folder / "truth.parquet").to_pylist()
    entity = {(row["source"], row["rec_id"]): row["entity"] for row in truth}
    rows = [
        row | {"source": source, "entity": entity.pop((source, row["rec_id"]))}
        for source in study.lists
        for row in pq.read_table(folder / f"{source}.parquet").to_pylist()
    ]
    assert not entity
    return rows


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_the_lists(tmp_path, kind):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        write_lists(tmp_path / name, kind, records=1500, seed=seed, noise=3)
    assert records(tmp_path / "a") == records(tmp_path / "b") != records(tmp_path / "c")
    assert len(records(tmp_path / "a")) == pytest.approx(1500, rel=0.06)


@pytest.mark.parametrize("kind", KINDS)
def test_without_noise_a_persons_records_agree(tmp_path, kind):
    write_lists(tmp_path, kind, people=500, noise=0, capture=[1, 1, 1, 1], duplicates=0)
    rows = records(tmp_path)
    assert len(rows) == 2000
    assert len({tuple((row | {"rec_id": 0, "source": 0}).values()) for row in rows}) == 500
    assert json.loads((tmp_path / "population.json").read_text()) == {"population": 500}


def test_noisy_birth_dates_are_a_quarter_blank_and_a_quarter_wrong(tmp_path):
    for noise in (0, 1):
        write_lists(tmp_path / str(noise), "noisy", people=5000, noise=noise, fields=["birth_date"])
    clean, noisy = (np.array([row["birth_date"] or "" for row in records(tmp_path / name)]) for name in "01")
    assert np.mean(noisy == "") == pytest.approx(0.25, abs=0.02)
    assert np.mean(noisy == clean) == pytest.approx(0.5, abs=0.02)


def odds_ratio(one, other):
    return (one & other).sum() * (~one & ~other).sum() / ((one & ~other).sum() * (~one & other).sum())


def test_capture_follows_the_rates_dependence_and_heterogeneity():
    rng, rates = np.random.default_rng(0), np.array([0.5, 0.4, 0.3])
    caught = catch(rng, 100_000, rates, 2.5, 0)
    assert caught[:2].mean(axis=1) == pytest.approx(rates[:2], abs=0.01)
    assert odds_ratio(caught[1], caught[2]) == pytest.approx(2.5, rel=0.05)
    assert odds_ratio(caught[0], caught[2]) == pytest.approx(1, rel=0.05)
    assert odds_ratio(*catch(rng, 100_000, rates, {(0, 1): 0.5}, 0)[:2]) == pytest.approx(0.5, rel=0.05)
    assert odds_ratio(*catch(rng, 100_000, rates, 1, 1)[:2]) > 1.7


@pytest.mark.parametrize(
    "bad", [{"kind": "cats"}, {"fields": ["age"]}, {"capture": [1.5]}, {"people": 0}, {"dependence": {(0, 7): 2}}]
)
def test_bad_settings_are_refused(tmp_path, bad):
    with pytest.raises(InputError):
        write_lists(tmp_path, **({"people": 50} | bad))
