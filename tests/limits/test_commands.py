import json
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from linkcount.cli.main import app
from linkcount.limits import names
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.theory.counting import count_namesakes
from linkcount.pipeline.theory.namesakes import Namesakes


def limits(*words):
    result = CliRunner().invoke(app, ["limits", *map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def test_names_of_a_file(tmp_path):
    rows = ["John,Smith", "JOHN, smith", "Smith,John", "Jane,Wang", "Jane,Wang", "Jane,Wang", "Jane,", "Jane,"]
    (tmp_path / "people.csv").write_text("first,last,n\n" + "".join(f"{row},{n}\n" for n, row in enumerate(rows)))
    answer = limits("names", tmp_path / "people.csv", "--fields", "first", "last", "--json", "--scratch", tmp_path)
    assert (answer["records"], answer["distinct"], answer["expected_correct_share"]) == (8, 4, 0.5)
    assert answer["log_probability_all_correct"] == pytest.approx(-math.log(2 * 6 * 2))
    assert limits("names", "--json", "--fields", "first", "--fields", "last", tmp_path / "people.csv") == answer
    assert limits("names", "--json", tmp_path / "people.csv", "--fields", "first", "last") == answer
    assert [path.name for path in tmp_path.iterdir()] == ["people.csv"]


def test_names_of_a_table_and_a_missing_column():
    table = pa.table({"first": ["Ann", "Ann", "Bo"], "year": [1980, 1980, 1980]})
    assert names(table, ["first", "year"])["distinct"] == 2
    with pytest.raises(InputError, match="town"):
        names(table, ["town"])


def test_counts_add_up_over_parts_and_buckets(tmp_path):
    columns = np.random.default_rng(0).zipf(1.5, (2, 6000)) % 300 + 2
    for number, part in enumerate(np.split(columns, 3, axis=1)):
        pq.write_table(pa.table({"a": part[0], "b": part[1]}), tmp_path / f"{number}.parquet")
    lists = {f"list{number}": {"path": str(tmp_path / f"{number}.parquet")} for number in range(3)}
    study = make_study({"lists": lists, "fields": {"a": "category", "b": "category"}})
    counted = count_namesakes(Work(study, Folder.at(tmp_path / "kept"), Folder.at(tmp_path / "tmp"), {}, workers=5))
    assert vars(counted) == pytest.approx(vars(Namesakes.of(list(Counter(zip(*columns, strict=True)).values()))))


def test_population_from_a_table_of_names(tmp_path):
    (tmp_path / "names.csv").write_text("name,percent\nAnn,25\nBo,25\n")
    for options, chance in [((), 1 / 4), (("--tail",), 1 / 16)]:
        answer = limits("population", 2, "--tables", tmp_path / "names.csv", tmp_path / "names.csv", *options, "--json")
        assert answer["distinct"] == pytest.approx(2 - chance)
    (tmp_path / "names.csv").write_text("name,percent\nAnn,many\n")
    with pytest.raises(InputError, match="percent"):
        limits("population", 2, "--tables", tmp_path / "names.csv")


@pytest.mark.parametrize(
    ("words", "key", "value"),
    [
        ("gaussian --separation 1 --sigma 0.25", "accuracy", 0.9544997),
        ("gaussian --separation 1 --sigma 0.25 --entities 2", "accuracy_with_ends", 0.9772499),
        ("gaussian --separation 1 --sigma 0.25 --dimensions 2", "accuracy", 1 - math.exp(-2)),
        ("dimensions --entities 10 --sigma 0.001", "dimensions", 1),
        ("derangements 3", "probabilities", [1 / 3, 1 / 2, 0, 1 / 6]),
        ("bayes --values 0.2 0.5 --sigma 1 --tau 1", "log_expected_bayes_factor", math.log(1.13957708)),
        ("bayes --values 0 -1 --sigma 0.7 --tau 0.9", "log_expected_bayes_factor", math.log(2.59477175)),
        ("likelihood --values -1 1 --labels 0 1 --sigma 0.6 --tau 0.8", "log_marginal_likelihood", -4.2241714),
    ],
)
def test_known_answers(words, key, value):
    assert limits(*words.split(), "--json")[key] == pytest.approx(value)
    assert key.replace("_", " ") in limits(*words.split())
