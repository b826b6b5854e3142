"""`estimate` on the folder of a real run."""

import pytest

from linkcount.api.estimate import estimate
from linkcount.api.run import run
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.simulation.lists import write_lists


@pytest.mark.slow
def test_estimating_again_from_a_run(tmp_path):
    study, out = write_lists(tmp_path, records=4000), tmp_path / "run"
    study.write_text(study.read_text() + '\n[population]\nby = ["sex"]\nmodel = "Mt"\n')
    population = run(study, out, prefect=False)["population"]
    assert estimate(out) == population
    pooled = estimate(out, "sparse", by=[])
    assert "strata" not in pooled
    assert pooled["width_shares"]["linkage"] > 0
    as_linked = estimate(out / "table.csv", "Mt")
    assert as_linked["estimate"] == pytest.approx(estimate(out, by=[])["uncorrected"]["estimate"])
    with pytest.raises(InputError, match="not split by 'city'"):
        estimate(out, by="city")
