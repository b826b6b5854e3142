"""Stata, SPSS, SAS, Feather and fixed-width files, and Polars frames."""

import datetime as dt
import gzip
import io
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.study_file import study_toml
from linkcount.pipeline.records.text_table import read_text_table
from tests.input.saving import study

FIELDS = {"name": "name", "born": "date", "sex": "category"}
EXPECTED = [("1", "19850315", "munoz", "female"), ("2", "19591231", "de la cruz", "male"), ("3", None, "pem", None)]
FRAME = pd.DataFrame(
    {
        "id": [1.0, 2.0, 3.0],
        "name": ["Muñoz", "de la Cruz", "Pem"],
        "born": [dt.date(1985, 3, 15), dt.date(1959, 12, 31), None],
        "sex": [1, 2, 9],
    }
)
LABELS = {"sex": {1: "Female", 2: "Male", 9: "Unknown"}}
WORDED = FRAME.assign(sex=["Female", "Male", None])


def columns(path, *names):
    return list(read_text_table(path, list(names)).to_pydict().values())


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.dta", lambda path: pyreadstat.write_dta(FRAME, path, variable_value_labels=LABELS)),
        ("a.sav", lambda path: pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS, row_compress=True)),
        ("a.zsav", lambda path: pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS, compress=True)),
        ("a.por", lambda path: pyreadstat.write_por(WORDED.replace("Muñoz", "Munoz"), path)),
        ("a.xpt", lambda path: pyreadstat.write_xport(WORDED, path)),
        ("no ending", lambda path: pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS)),
        ("a.feather", lambda path: WORDED.astype({"sex": "category"}).to_feather(path)),
        ("a.arrow", lambda path: pl.from_pandas(WORDED).write_ipc(path)),
        ("a.arrows", lambda path: pl.from_pandas(WORDED).write_ipc_stream(path)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_labels_and_dates_are_read_as_the_program_shows_them(prepare, write, tmp_path, name, save):
    save(str(tmp_path / name))
    content = (tmp_path / name).read_bytes()
    assert prepare(study(name, FIELDS, id="id")).records() == EXPECTED
    packed = write(f"{name}.gz", gzip.compress(content))
    assert prepare(study(packed, FIELDS, id="id"), task_bytes=1_500).records() == EXPECTED
    with pytest.raises(InputError, match="damaged"):
        prepare(study(write(name, content[:100]), FIELDS))


def test_a_file_that_pandas_saved_for_stata(prepare, tmp_path):
    frame = WORDED.astype({"sex": "category", "born": "datetime64[s]"})
    frame.to_stata(tmp_path / "a.dta", convert_dates={"born": "tc"}, version=118, write_index=False)
    assert prepare(infer_study([tmp_path / "a.dta"])).column("born") == [row[1] for row in EXPECTED]


def test_months_and_quarters_give_no_false_day(tmp_path):
    frame = pd.DataFrame({"day": [9205.0], "month": [302.0], "quarter": [-1.0], "far": [1e15]})
    formats = {"day": "%tdCCYY-NN-DD", "month": "%tm", "quarter": "%tq", "far": "%td"}
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), variable_format=formats)
    assert columns(tmp_path / "a.dta", *frame) == [["1985-03-15"], ["1985-03"], ["1959"], ["out of range"]]
    seconds = (dt.date(1985, 3, 1) - dt.date(1582, 10, 14)).total_seconds()
    frame = pd.DataFrame({"month": [seconds], "age": [99.0]})
    options = {"variable_format": {"month": "MOYR8"}, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), **options)
    assert columns(tmp_path / "a.sav", *frame) == [["1985-03"], [""]]


def test_sas_takes_its_labels_from_the_catalogue_beside_it(tmp_path):
    """The archive holds two rows and the labels of `sex`, written with the library ReadStat."""
    zipfile.ZipFile(Path(__file__).with_name("sas.zip")).extractall(tmp_path)
    assert columns(tmp_path, "name", "sex", "born") == [["Muñoz", "Pem"], ["Female", "Male"], ["1985-03-15", ""]]
    before = find_files(str(tmp_path))[0].identity()
    (tmp_path / "formats.sas7bcat").unlink()
    assert columns(tmp_path, "sex") == [["1", "2"]]
    assert find_files(str(tmp_path))[0].identity() != before


@pytest.mark.parametrize("ending", ["dta", "sav", "xport"])
def test_a_large_file_is_read_in_pieces(prepare, tmp_path, ending):
    frame = pd.DataFrame({"id": range(600), "name": [f"n{at}" for at in range(600)]})
    path = str(tmp_path / f"a.{ending.replace('xport', 'xpt')}")
    getattr(pyreadstat, f"write_{ending}")(frame, path)
    outcome = prepare(study(path, {"name": "name"}, id="id"), task_bytes=32_000)
    assert outcome.records() == [(str(at), f"n{at}") for at in range(600)]
    assert len(outcome.prepared.parts) > 3


ROWS = [["1", "Muñoz", "1985-03-15", "Female"], ["2", "de la Cruz", "1959-12-31", "Male"], ["3", "Pem", "", ""]]
HEADER = ["id", "name", "born", "sex"]


def lined_up(rows, layout="{:<4}{:<14}{:<12}{:<6}"):
    return "".join(layout.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        lined_up([HEADER, *ROWS]),
        lined_up([HEADER, ["--", "-" * 13, "-" * 11, "---"], *ROWS]).replace("\n", "\r\n"),
        lined_up([HEADER, *ROWS], "{:>3} {:>12}  {:>10}  {:>6}"),
        "\n".join(line.rstrip() for line in lined_up([HEADER, *ROWS]).splitlines()),
        lined_up([HEADER, *ROWS]).replace("ñoz ", "ñoz"),
    ],
    ids=["padded", "ruled", "right-aligned", "trimmed", "padded by bytes"],
)
def test_fixed_width_is_cut_at_the_gaps(prepare, write, content):
    outcome = prepare(study(write("a.txt", content), FIELDS, id="id"))
    assert outcome.records() == EXPECTED
    written = write("study.toml", study_toml(outcome.work.study, outcome.prepared))
    assert load_study(written).lists["a"].widths
    assert prepare(load_study(written)).records() == EXPECTED


def test_fixed_width_with_a_title_commas_and_no_header(prepare, write):
    rows = [[str(at), f"Orlen{'h' * (at % 3)}, Ilka", "1985-03-15", "FM"[at % 2]] for at in range(40)]
    titled = write("a.txt", "Admissions of the county hospital, 1985\n\n" + lined_up([HEADER, *rows]))
    assert columns(titled, *HEADER) == [list(column) for column in zip(*rows, strict=True)]
    found = infer_study([write("b.dat", lined_up(rows))])
    assert prepare(found).prepared.records == {"b": 40}
    assert "Orlen" not in study_toml(found)


def test_columns_that_touch_are_cut_by_the_given_widths(prepare, write):
    path = write("a.txt", lined_up(ROWS, "{}{:<10}{:<10}{:<6}"))
    names = {field: f"column {at}" for at, field in enumerate(FIELDS, 2)}
    assert prepare(study(path, FIELDS, id="column 1", columns=names, widths=[1, 10, 10, 6])).records() == EXPECTED


def test_a_late_value_across_a_gap_is_refused(prepare, write):
    content = lined_up([HEADER, *([str(at), "Pem", "1985-03-15", "F"] for at in range(999))] + [ROWS[0]] * 1_500)
    with pytest.raises(InputError, match=r"row 2,501: a value runs past place 4.*`widths`"):
        prepare(study(write("a.txt", content + "12345 Pem\n"), FIELDS))


def test_a_padded_csv_file_is_not_of_fixed_width(prepare, write):
    content = lined_up([HEADER, *ROWS], "{:<4}, {:<14}, {:<12}, {:<6}")
    assert prepare(study(write("a.csv", content), FIELDS, id="id")).records() == EXPECTED


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_frames(prepare, tmp_path, lazy):
    frame = pl.from_pandas(WORDED).with_columns(pl.col("sex").cast(pl.Categorical))
    frame = frame.lazy().filter(pl.col("id") > 0) if lazy else frame
    saved = infer_study({"a": frame}, Folder(str(tmp_path))).lists["a"].path
    assert prepare(study(saved, FIELDS, id="id")).records() == EXPECTED
    with pytest.raises(InputError, match="has no records"):
        infer_study({"a": frame.filter(pl.col("id") > 9)}, Folder(str(tmp_path)))


def test_a_feather_file_of_one_batch_is_read_in_blocks(prepare, write):
    table = pa.table({"name": [f"n{at}" for at in range(900)]})
    with pa.ipc.new_file(file := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    outcome = prepare(study(write("a.feather", file.getvalue()), {"name": "name"}), task_bytes=30_000)
    assert outcome.column("name") == table["name"].to_pylist()
