import pytest

from linkcount.pipeline.register.drift import drift_warnings


def summary(census=1000, estimate=2000.0, weight=8.0, missed=0.02, model="Mt"):
    return {
        "records": {"census": census, "health": 500},
        "entities": 1200,
        "linkage": {"false_match_rate": 0.01, "missed_match_rate": missed},
        "fit": {"fields": {"surname": [{"level": "equal", "m": 0.9, "u": 0.01, "weight": weight}]}},
        "population": estimate and {"estimate": estimate, "model": model},
    }


def test_ordinary_growth_is_no_warning():
    assert drift_warnings(summary(), summary(census=1020, estimate=2030.0, weight=8.3), {"retired": 2}) == []


@pytest.mark.parametrize(
    ("now", "retired", "words"),
    [
        (summary(census=900), 0, "census shrank from 1,000 to 900"),
        (summary() | {"records": {"census": 1000}}, 0, "health was in the previous run"),
        (summary(estimate=2400.0), 0, "from 2,000 to 2,400"),
        (summary(estimate=None), 0, "this one cannot"),
        (summary(model="Mth-chao"), 0, "from Mt to Mth-chao"),
        (summary(weight=3.0), 0, "weight of surname"),
        (summary(missed=0.08), 0, "missed match rate jumped"),
        (summary(), 600, "600 of the previous run's 1,200"),
    ],
)
def test_each_jump_is_one_warning(now, retired, words):
    [warning] = drift_warnings(summary(), now, {"retired": retired})
    assert words in warning
