import csv
import json
import shutil
import stat

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from linkcount.api.export import export
from linkcount.api.result import Result
from linkcount.api.run import run
from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.records import originals
from linkcount.pipeline.results.export import merge, records, writers
from linkcount.pipeline.results.export.majority_vote import MajorityVote
from linkcount.pipeline.results.export.spelling import iso_dates

RISKY = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1", "<r><t>x</t></r>", "{=1}", "https://example.org"]
HARMLESS = ["-12.5", "007", 'two\nlines, "quoted"', "李小龍"]


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_sheet(sheet):
    headings, *rows = sheet.values
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    """Three lists as people save them. The review's decisions join the three records of each number."""
    folder = tmp_path_factory.mktemp("messy")
    (folder / "a.csv").write_text(
        "Victims of 1985\n\nid;GIVEN;Family;Born;Sex;cause\n1;Jose;Perez;03/05/1970;M;shot\n;;;;;\n"
        "2;A;Lopez;1961;F;\n3;Luz;unknown;31/12/1950;f;fire\n"
    )
    (folder / "b.csv").write_text(
        "id,given,family,born,sex,entity_id\n1,José,Peres,1970-05-03,Male,x\n2,Ana,Lopez,1961,Female,y\n", "utf-8"
    )
    (folder / "c.csv").write_text("id,given,family,born,sex\n1,JOSE,Perez,1970-05-03,m\n2,,Lopez,1961-02-14,F\n")
    pairs = [f"{a},{at},{b},{at},match\n" for at in (1, 2) for a, b in ("ab", "bc")]
    (folder / "decisions.csv").write_text("source_a,record_id_a,source_b,record_id_b,decision\n" + "".join(pairs))
    lists = {name: {"path": f"{name}.csv", "id": "id"} for name in "abc"}
    lists["b"]["recode"] = {"sex": {"Male": "M", "Female": "F"}}
    fields = {"given": "given_name", "family": "family_name", "born": "date", "sex": "category"}
    study = {"lists": lists, "fields": fields, "linkage": {"decisions": "decisions.csv"}}
    run(make_study(study, str(folder)), folder / "run", prefect=False)
    return folder / "run"


def test_merged_rows_take_the_best_of_each_field(messy, tmp_path):
    export(messy, tmp_path)
    rows = {row["born"]: row for row in read_csv(tmp_path / "entities.csv")}
    shown = ("records", "in_a", "in_b", "given", "family", "sex", "differing_fields", "a.cause", "b.entity_id")
    assert {born: [row[key] for key in shown] for born, row in rows.items()} == {
        "1970-05-03": ["3", "1", "1", "José", "Perez", "M", "family", "shot", "x"],
        "1961-02-14": ["3", "1", "1", "Ana", "Lopez", "F", "given; born", "", "y"],
        "1950-12-31": ["1", "1", "0", "Luz", "", "F", "", "fire", ""],
    }
    first = read_csv(tmp_path / "records-a.csv")
    assert [(row["record_id"], row["Born"], row["Family"]) for row in first] == [
        ("1", "03/05/1970", "Perez"),
        ("2", "1961", "Lopez"),
        ("3", "31/12/1950", "unknown"),
    ]
    second = read_csv(tmp_path / "records-b.csv")[0]
    assert (second["entity_id"], second["entity_id_2"]) == (rows["1970-05-03"]["entity_id"], "x")


def test_rows_keep_their_entities_however_the_work_is_cut(runs, tmp_path, monkeypatch):
    result = Result(runs("usual"))
    whole = result.merged()
    monkeypatch.setattr(records, "JOINED_AT_ONCE", 500)
    monkeypatch.setattr(merge, "BUCKET_BYTES", 60_000)
    monkeypatch.setattr(originals, "BLOCK_BYTES", 2_000)
    export(runs("usual"), tmp_path)
    entities = result.entities().set_index(["source", "record_id"])["entity_id"]
    for at, name in enumerate(["police", "morgue", "press"]):
        rows, given = pd.read_csv(tmp_path / f"records-{name}.csv"), pd.read_parquet(runs("usual") / f"../{at}.parquet")
        pd.testing.assert_frame_equal(rows[given.columns], given)
        assert rows["entity_id"].tolist() == entities[name][given["id"]].tolist()
    merged = pd.read_csv(tmp_path / "entities.csv").sort_values("entity_id", ignore_index=True)
    pd.testing.assert_frame_equal(merged, whole)
    table = result.table().set_index(["morgue", "police", "press", "region"])["count"]
    held = [(merged[f"in_{name}"] > 0).astype(int) for name in ("morgue", "police", "press")]
    assert merged.groupby([*held, "region"]).size().to_dict() == table.to_dict()
    assert not list(runs("usual").glob("stages/export-*"))
    assert stat.S_IMODE((tmp_path / "entities.csv").stat().st_mode) == 0o600


def test_a_workbook_holds_what_the_csv_files_hold(runs, tmp_path):
    outcome = CliRunner().invoke(app, ["export", str(runs("weak")), "--out", str(tmp_path), "--format", "xlsx"])
    assert outcome.stdout.split() == [str(tmp_path / "export.xlsx")]
    export(runs("weak"), tmp_path)
    workbook = openpyxl.load_workbook(tmp_path / "export.xlsx")
    assert workbook.sheetnames == ["entities", "records-a", "records-b"]
    for sheet in workbook:
        cells = [{key: "" if cell is None else str(cell) for key, cell in row.items()} for row in read_sheet(sheet)]
        assert cells == read_csv(tmp_path / f"{sheet.title}.csv")


def test_text_stays_text(tmp_path):
    folder, table = Folder.at(tmp_path), pa.table({"=heading": RISKY + HARMLESS})
    writers.write_csv(folder, "a.csv", [table[:3], table[3:]])
    guarded = [f"'{value}" for value in RISKY[:5]]
    assert [row["'=heading"] for row in read_csv(tmp_path / "a.csv")] == guarded + RISKY[5:] + HARMLESS
    with writers.open_workbook(folder, "a.xlsx", ["a"], folder) as workbook:
        writers.write_sheet(workbook, "a", [table[:3], table[3:]])
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "a.xlsx")["a"]]
    assert [(cell.data_type, cell.value, cell.hyperlink) for cell in cells] == [
        ("s", value, None) for value in ["=heading", *RISKY, *HARMLESS]
    ]


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_hostile_names_stay_in_the_folder(runs, tmp_path, file_format):
    written = export(runs("hostile"), tmp_path / "out", file_format=file_format)
    assert sorted(written) == sorted(str(path) for path in tmp_path.rglob("*") if path.is_file())
    assert {path.parent.name for path in tmp_path.rglob("*.*")} == {"out"}


def test_names_that_would_collide_are_numbered():
    assert writers.safe_names(["a/b", "A:b", "x" * 40, "x" * 41], 31) == ["a_b", "A_b_2", "x" * 28, "x" * 28 + "_2"]


def test_too_many_rows_for_excel_are_refused_before_any_list_is_read(tmp_path):
    summary = {"stages": {}, "records": {"a": 600_000, "b": 600_000}, "entities": 1_048_576}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(InputError, match=r"1,048,576 rows.*Export as CSV"):
        export(tmp_path, file_format="xlsx")


def test_long_cells_and_many_columns_are_refused_before_a_workbook_is_begun(run_lists, tmp_path, monkeypatch):
    rows = [{"id": "1", "given": "Ilka", "story": "short"}, {"id": "2", "given": "Pem", "story": "x" * 32_768}]
    run = run_lists(tmp_path, {"a": rows}, {"given": "given_name"})
    monkeypatch.delattr(writers, "open_workbook")
    with pytest.raises(InputError, match="record 2: column 'story'"):
        export(run, file_format="xlsx")
    width = Result(run).merged().shape[1]
    monkeypatch.setattr(writers, "EXCEL_COLUMNS", width - 1)
    with pytest.raises(InputError, match=f"would take {width} columns"):
        export(run, file_format="xlsx")


def test_an_earlier_export_is_kept_unless_asked(runs, tmp_path):
    (tmp_path / "entities.csv").write_text("edited by hand")
    with pytest.raises(InputError, match="--overwrite"):
        export(runs("weak"), tmp_path)
    assert (tmp_path / "entities.csv").read_text() == "edited by hand"
    export(runs("weak"), tmp_path, overwrite=True)
    assert len(read_csv(tmp_path / "entities.csv")) == Result(runs("weak")).summary["entities"]


def test_a_changed_list_is_refused_and_nothing_is_written(runs, run_lists, tmp_path):
    lists = {name: pd.read_parquet(runs("weak") / f"../{at}.parquet") for at, name in enumerate("ab")}
    folder = run_lists(tmp_path, {name: frame.to_dict("records") for name, frame in lists.items()})
    lists["b"][::-1].to_parquet(tmp_path / "1.parquet")
    with pytest.raises(InputError, match="'b' has changed"):
        export(folder)
    assert not (folder / "export").exists()
    shutil.rmtree(folder / "stages")
    with pytest.raises(InputError, match="has been removed"):
        export(folder)


def test_lasting_ids_are_exported(runs, tmp_path):
    lists = {name: pd.read_parquet(runs("weak") / f"../{at}.parquet") for at, name in enumerate("ab")}
    run(lists, tmp_path / "first", prefect=False)
    copies = {f"copy{at}": lists["a"] for at in range(3)}  # some of them would now name the entity
    run(lists | copies, tmp_path / "second", previous=tmp_path / "first", prefect=False)
    before, after = (Result(tmp_path / name).records("a") for name in ("first", "second"))
    pd.testing.assert_frame_equal(before, after)
    assert "Since the previous run" in (tmp_path / "second/report.html").read_text()


def test_several_values_are_exported_as_they_were_written(tmp_path):
    (tmp_path / "a.csv").write_text('mail,other\n"Ilka@x.org; ID@y.org",\n,Pem@x.org\nOru@x.org,OV@y.org\n', "utf-8")
    recipe = {"any": [{"column": "mail", "separator": ";"}, "other"]}
    study = {
        "lists": {"a": {"path": "a.csv", "header_row": 1, "columns": {"mail": recipe}}},
        "fields": {"mail": "code"},
    }
    run(make_study(study, str(tmp_path)), tmp_path / "run", prefect=False)
    export(tmp_path / "run", tmp_path / "out")
    found = {row["mail"] for row in read_csv(tmp_path / "out/entities.csv")}
    assert found == {"Ilka@x.org; ID@y.org", "Pem@x.org", "Oru@x.org; OV@y.org"}


def test_partial_dates():
    dates = pa.array(["19700503", "19700500", "19700000", "19700003", "00000503", None])
    assert iso_dates(dates).to_pylist() == ["1970-05-03", "1970-05", "1970", "1970-??-03", "????-05-03", None]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=1, max_size=6), min_size=1, max_size=6))
def test_the_ballot_agrees_with_counting_by_hand(entities):
    values = pa.array([value for entity in entities for value in entity], pa.string())
    winners, differ = MajorityVote(np.repeat(np.arange(len(entities)), list(map(len, entities)))).winners(values)
    votes = [[value for value in entity if value] for entity in entities]
    assert values.take(winners).to_pylist() == [max(cast, key=cast.count, default=None) for cast in votes]
    assert differ.tolist() == [len(set(cast)) > 1 for cast in votes]


def test_parquet_holds_the_rows_of_the_csv_files(messy, tmp_path):
    files = zip(export(messy, tmp_path, file_format="parquet"), export(messy, tmp_path), strict=True)
    for parquet, text in files:
        rows = pq.read_table(parquet).to_pylist()
        assert [{key: "" if cell is None else str(cell) for key, cell in row.items()} for row in rows] == read_csv(text)
    assert pq.read_table(tmp_path / "entities.parquet")["records"].type == pa.int64()
