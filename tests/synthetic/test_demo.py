import re

import pytest
from typer.testing import CliRunner

from linkcount.api.demo import demo
from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError


@pytest.mark.slow
def test_the_demo_prints_estimates_beside_the_truth(tmp_path):
    words = ["demo", "--out", str(tmp_path / "demo"), "--records", "3000", "--no-prefect"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    true, estimate = re.search(r"Population +(\d+) +(\d+)", result.stdout.replace(",", "")).groups()
    assert int(true) == 2353
    assert int(estimate) == pytest.approx(2353, rel=0.1)
    assert CliRunner().invoke(app, words).stdout == result.stdout


def test_the_demo_replaces_nothing_of_the_users(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="new or empty"):
        demo(tmp_path, prefect=False)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]
