"""Every estimator against what Rcapture, SparseMSE, dga and LCMCR compute from published tables."""

import numpy as np
import pytest

from linkcount.api.estimate import estimate
from linkcount.pipeline.population.estimators.graphs import decomposable_graphs
from linkcount.pipeline.population.estimators.search import rank_models
from linkcount.pipeline.population.estimators.stepwise import PairModels
from linkcount.pipeline.population.reading import read_capture_table


def table_of(entry):
    return read_capture_table(entry["path"])[0].tables()[0][0]


def sound(results, entry):
    """Rcapture's fits without its own flag, and not under the number seen."""
    return [
        (model, fit)
        for model, fit in results.items()
        if not fit.get("infoFit") and (fit.get("abundance") or 0) > entry["n_observed"] + 0.01
    ]


def test_closed_population_models(published):
    checked = 0
    for name, entry in published.items():
        fits = entry["Rcapture"].get("closedp.0") or entry["Rcapture"]["closedp"]
        for model, fit in sound(fits["models"], entry):
            result = estimate(entry["path"], model)
            assert result["estimate"] == pytest.approx(fit["abundance"], rel=3e-7), (name, model)
            if model != "Mbh":  # the reference's is not the delta method's
                assert result["stderr"] == pytest.approx(fit["stderr"], rel=6e-3 if model == "Mb" else 4e-4), (
                    name,
                    model,
                )
            # cottontail's reference is fitted to frequencies, and new_orleans8 has an undetermined Chao column.
            if name != "cottontail" and (name != "new_orleans8" or "Chao" not in model):
                ours = [result[key] for key in ("deviance", "df", "aic", "bic")]
                assert ours == pytest.approx([fit[key] for key in ("deviance", "df", "AIC", "BIC")], abs=1e-4), (
                    name,
                    model,
                )
            checked += 1
    assert checked > 200


def test_standard_error_of_mbh_is_the_delta_method(published):
    assert estimate(published["hare"]["path"], "Mbh")["stderr"] == pytest.approx(4.65, abs=0.01)


def test_profile_intervals(published):
    for name, entry in published.items():
        for model, fit in (entry["Rcapture"].get("closedpCI.t") or entry["Rcapture"]["closedpCI.0"]).items():
            result = estimate(entry["path"], model)
            tolerance = 1e-3 if fit["lower"] == entry["n_observed"] else 2e-6  # Stirling's formula fails there
            assert result["lower"] == pytest.approx(fit["lower"], rel=tolerance), (name, model)
            if fit["upper"]:
                assert result["upper"] == pytest.approx(fit["upper"], rel=tolerance), (name, model)
            else:  # Rcapture gives up at three times the estimate
                assert result["upper"] > 3 * result["estimate"]


@pytest.mark.slow
def test_bias_correction(published):
    for name, entry in published.items():
        for model, fit in sound(entry["Rcapture"]["closedp.bc"], entry) if name != "artificial3" else []:
            result = estimate(entry["path"], model, bias_correction=True)
            assert result["estimate"] == pytest.approx(fit["abundance"], rel=2e-7), (name, model)


@pytest.mark.parametrize(("search", "order"), [("closedpMS.t", None), ("closedpMS.t_pairwise", 2)])
def test_search_by_bic(published, search, order):
    for name, entry in published.items():
        if search in entry["Rcapture"]:
            ours = [model.figures["bic"] for model in rank_models(table_of(entry), order)]
            assert ours == pytest.approx([fit["BIC"] for fit in entry["Rcapture"][search]["top_by_BIC"]], rel=1e-6), (
                name
            )


def test_best_model_by_bic_and_its_formula(published):
    entry = published["kosovo"]
    best = entry["Rcapture"]["closedpMS.t"]["best_model_profile_interval"]
    for model in ("bic", "EXH*ABA*OSCE + HRW*(EXH + OSCE)"):
        result = estimate(entry["path"], model)
        ours = [result[key] for key in ("estimate", "lower", "upper")]
        assert ours == pytest.approx([best["poisson_abundance"], best["lower"], best["upper"]], rel=2e-6)


@pytest.mark.parametrize(("key", "threshold"), [("main_effects", 0), ("stepwise", 0.02), ("stepwise_p0.001", 0.001)])
def test_stepwise_choice(published, key, threshold):
    for name, entry in published.items():
        if fit := entry.get("SparseMSE", {}).get(key):
            result = estimate(entry["path"], "sparse", threshold=threshold, replicates=0)
            for figure in ("estimate", "lower", "upper"):
                assert result[figure] == pytest.approx(fit[figure], rel=3e-5), name
            pairs = {*fit["interactions"], *fit["empty_overlap_interactions"]}
            assert {pair.replace("*", ":") for pair in result["pairs"]} == pairs, name


def test_existence_and_identifiability(published):
    counts = table_of(published["artificial3"]).dense()
    for model in published["artificial3"]["SparseMSE"]["checkident_each_model"]:
        found = PairModels(3).check(counts, np.isin(["A:B", "A:C", "B:C"], model["pairs"]))
        assert (not found["exists"]) + 2 * (not found["identifiable"]) == model["code"]


def test_bootstrap(published):
    for name, entry in published.items():
        if fit := entry.get("SparseMSE", {}).get("bca"):
            result = estimate(entry["path"], "sparse")
            assert result["acceleration"] == pytest.approx(fit["acceleration"], rel=1e-4), name
            assert result["bca"] == pytest.approx(
                [fit["bca_quantiles"][level] for level in ("0.025", "0.975")], rel=0.15
            ), name


def test_graphical(published):
    assert [len(decomposable_graphs(lists)) for lists in (3, 4, 5)] == [8, 61, 822]
    for name, entry in published.items():
        for fit in entry.get("dga", {}).values():
            result = estimate(entry["path"], "graphical", prior_count=fit["delta"], max_missed=fit["missing_max"])
            ours = [result[key] for key in ("lower", "estimate", "upper")]
            assert ours == pytest.approx([fit["q025"], fit["median"], fit["q975"]], abs=int(len(entry["lists"]) > 4)), (
                name
            )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["artificial3", "cottontail", "hare", "hepatitis", "hiv", "kosovo", "western_us"])
def test_latent_class(published, name):
    result = estimate(published[name]["path"], "latent-class")
    runs = published[name]["LCMCR"]["runs"]
    lower, median, upper = (np.mean([run[key] for run in runs]) for key in ("q025", "median", "q975"))
    assert result["converged"]
    assert result["estimate"] == pytest.approx(median, abs=1 + 0.03 * (upper - lower))
    assert [result["lower"], result["upper"]] == pytest.approx([lower, upper], abs=1 + 0.12 * (upper - lower))


def test_the_default_covers_every_known_total(published):
    known = [entry for entry in published.values() if entry["known_total"]]
    assert len(known) == 6
    for entry in known:
        result = estimate(entry["path"])
        assert result["lower"] < entry["known_total"] < result["upper"], entry["file"]
