from xml.etree import ElementTree

import pandas as pd
import pytest

from linkcount.api.result import Result
from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError


def test_the_frames_add_up_to_the_summary(runs):
    result = Result(runs("usual"))
    population, entities = result.population, result.entities()
    assert population.lower < 1500 < population.upper
    assert entities["source"].value_counts().to_dict() == result.summary["records"]
    assert entities["entity_id"].nunique() == result.table()["count"].sum() == len(result.merged())
    assert result.links()["probability"].between(0, 1).all()
    strata = result.strata().set_index("region")
    assert strata["estimate"].fillna(strata["seen"]).sum() == pytest.approx(population.estimate)
    assert 0.9 < result.models().groupby("region")["weight"].sum()["north"] < 1.001
    assert set(result.weights()["field"]) == {"given", "family", "born", "town"}
    assert f"{population.estimate:,.0f}" in repr(result)
    with pytest.raises(InputError, match="Did you mean 'police'"):
        result.records("polce")


def test_a_run_without_an_estimate(runs):
    result = Result(runs("no links"))
    assert result.population is None
    assert "cannot be estimated" in repr(result)
    assert result.links().empty
    assert result.strata().empty
    assert result.models().empty
    assert "estimate" not in result.figures


@pytest.mark.parametrize("shape", ["usual", "hostile"])
def test_figures_are_the_reports_own_and_stand_alone(runs, shape, tmp_path):
    figures, page = Result(runs(shape)).figures, (runs(shape) / "report.html").read_text()
    assert len(figures) == page.count("<figure ")
    for figure in figures.values():
        figure.save(tmp_path / "figure.svg")
        assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag == "{http://www.w3.org/2000/svg}svg"
        assert figure._repr_svg_() in page


def test_a_result_never_mixes_two_runs(runs, tmp_path):
    lists = {name: pd.read_parquet(runs("weak") / f"../{at}.parquet") for at, name in enumerate("ab")}
    run(lists, tmp_path, prefect=False)
    result = Result(tmp_path)
    run(lists | {"b": lists["b"][5:]}, tmp_path, prefect=False)
    with pytest.raises(InputError, match="run again"):
        result.entities()
