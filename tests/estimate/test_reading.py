"""Capture tables as people save them, and the command."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from linkcount.api.estimate import estimate
from linkcount.pipeline.core.errors import InputError

CLEAN = "a,b,count\n1,0,1500\n0,1,700\n1,1,500\n"
PETERSEN = 2000 * 1200 / 500


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffa;b;Count\r\n1;0;1.500\r\n0;1;700\r\n1;1;500\r\n;;\r\n",
        'Victims by source\n\na,b,count\n1,0,"1,500"\n0,1,700\n1,1,500\nTotal,,2700\n',
        '"","a","b","Freq"\n"1",FALSE,FALSE,0\n"2",TRUE,FALSE,1500\n"3",FALSE,TRUE,700\n"4",TRUE,TRUE,500\n',
        "a\tb\tn\nx\t\t1500\n\tx\t700\nx\tx\t500\n",
        "count,2019,2020\n1500.0,1.0,0.0\n700.0,0.0,1.0\n500.0,1.0,1.0\nNA,0.0,0.0\n",
        "a,b,sex,count\n1,0,F,1000\n1,0,M,500\n0,1,F,700\n1,1,M,500\n",
        "a,b\n" + "1,0\n" * 1500 + "0,1\n" * 700 + "1,1\n" * 500,
    ],
    ids=["clean", "excel", "printed", "r", "ticks", "floats", "strata", "people"],
)
def test_forms_of_one_table(saved, text):
    assert estimate(saved(text), "Mt")["estimate"] == pytest.approx(PETERSEN)


@pytest.mark.parametrize("heading", ["N", "n", "Count", "freq", "No."])
@pytest.mark.parametrize("order", [1, -1])
def test_row_numbers_are_no_counts(saved, heading, order):
    people = ["1,0"] * 1500 + ["0,1"] * 700 + ["1,1"] * 500
    rows = [f"{number},{marks}\n" for number, marks in enumerate(people, 101)][::order]
    assert estimate(saved(f"{heading},a,b\n" + "".join(rows)), "Mt")["estimate"] == pytest.approx(PETERSEN)


@pytest.mark.parametrize("number", [lambda row: 3 * row + row % 2, lambda row: row % 900 + 1], ids=["gaps", "restarts"])
def test_ids_under_the_heading_of_a_count_get_a_question(saved, number):
    rows = [f"{number(row)},{('1,0', '0,1', '1,1')[row % 3]}\n" for row in range(2700)]
    with pytest.raises(InputError, match="--count 'N'"):
        estimate(saved("N,a,b\n" + "".join(rows)))


def test_frames_and_parquet(saved, tmp_path):
    frame = pd.read_csv(saved(CLEAN)).astype({"a": bool, "count": float}).iloc[[2, 0, 1]]
    frame.to_parquet(tmp_path / "table.parquet")
    for table in (frame, tmp_path / "table.parquet"):
        assert estimate(table, "Mt")["estimate"] == pytest.approx(PETERSEN)


def test_spellings_of_a_label_are_one_stratum(saved):
    path = saved("a,b,Región,count\n1,0,Bogotá,1500\n0,1,BOGOTÁ ,700\n1,1,Bogotá,500\n", "utf-16")
    (stratum,) = estimate(path, "Mt", "región")["strata"]
    assert (stratum["stratum"], stratum["estimate"]) == ({"Región": "Bogotá"}, pytest.approx(PETERSEN))


def test_chosen_lists_and_counts(saved):
    path = saved("a,b,c,Anzahl\n1,0,0,1000\n1,0,1,500\n0,1,0,700\n1,1,1,500\n0,0,1,99\n")
    assert estimate(path, "Mt", lists=["a", "b"], count="Anzahl")["estimate"] == pytest.approx(PETERSEN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("700", "-700"), "row 3, column 'count'"),
        (CLEAN.replace("700", "70.5"), "row 3, column 'count'"),
        (CLEAN.replace("700", ""), "row 3, column 'count'"),
        ("a,b,count\n1,0,1.500\n0,1,7.000\n1,1,5.000\n", "without separators"),
        (CLEAN.replace("0,1,700", "0,2,700"), "row 3, column 'b'"),
        (CLEAN.replace("1,1,500", "1,,500"), "row 4, column 'b'"),
        (CLEAN + "0,0,12\n", "row 5 counts people who are on no list"),
        (CLEAN.replace("count", "Anzahl"), "--count 'Anzahl'"),
        ("a,count\n1,5\n", "1 named columns"),
        ("a,b,count\n", "no rows"),
        ("a,b,count\n1,1,0\n", "counts nobody"),
        ("", "empty"),
    ],
)
def test_bad_tables(saved, text, message):
    with pytest.raises(InputError, match=message):
        estimate(saved(text))


def linkcount(*arguments):
    script = "from linkcount.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, "estimate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_prints_json_without_heavy_imports(saved):
    done = linkcount(saved(CLEAN), "--model", "Mt", "--json")
    result = json.loads(done.stdout)
    assert result["estimate"] == pytest.approx(PETERSEN)
    assert {"lower", "upper", "model", "stderr", "deviance", "df", "aic", "bic"} <= result.keys()
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"scipy", "pandas", "numba", "pyarrow", "dask", "prefect"}


def test_the_command_prints_strata_and_refuses_an_unknown_column(saved):
    path = saved("a,b,sex,count\n1,0,F,150\n0,1,F,70\n1,1,F,50\n1,0,M,9\n0,1,M,7\n")
    lines = linkcount(path, "--by", "sex").stdout.splitlines()
    assert lines[-2].split()[:3] == ["F", "270", "476"]
    assert "No overlap" in lines[-1]
    refused = linkcount(path, "--by", "sexx")
    assert refused.returncode == 2
    assert "Did you mean 'sex'?" in refused.stderr
