"""The work of reading follows the records: not the row groups, blank lines, stray cells or files."""

import gzip
import io
import struct
import tracemalloc

import pyarrow as pa
import pytest
import xlsxwriter

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.inference.sample import take_sample
from linkcount.pipeline.records.readers import lines, open_reader
from linkcount.pipeline.records.readers.base import Span
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.text_table import read_text_table
from tests.input.saving import as_ods, as_parquet, as_zip, study

NAME = {"name": "name"}


def test_small_row_groups_share_a_part(prepare, write):
    table = pa.table({"id": range(6_000), "name": [f"n{at % 7}" for at in range(6_000)]})
    outcome = prepare(study(write("a.parquet", as_parquet(table, row_group_size=3)), NAME, id="id"))
    assert outcome.column("name") == table["name"].to_pylist()
    assert len(outcome.prepared.parts) == 1


@pytest.mark.parametrize("blank", ["\n", " \r\n", ",\n", '"",""\n'])
def test_blank_lines_are_counted_and_take_no_memory(prepare, write, blank):
    content = "id,name\n1,Ilka\n" + blank * 3_000_000 + "2,Pem\n"
    listed = study(write("a.csv.gz", gzip.compress(content.encode(), 1)), NAME, id="id")
    outcome = prepare(listed, task_bytes=2**24)
    assert outcome.records() == [("1", "ilka"), ("2", "pem")]
    assert outcome.prepared.quality["a"].empty_rows == 3_000_000
    assert len(outcome.prepared.parts) == 1

    path = listed["lists"]["a"]["path"]
    reader = open_reader(find_files(path)[0], Source(path=path), [])
    tracemalloc.start()
    (rows,) = reader.rows(Span(), ["name"], 2**18)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows.numbers.tolist() == [2, 3_000_003]
    assert peak < 2**21


def test_blank_lines_past_the_limit_are_refused(prepare, write, monkeypatch):
    monkeypatch.setattr(lines, "MAX_EMPTY_ROWS", 1_000)
    with pytest.raises(InputError, match="over 1,000 empty rows"):
        prepare(study(write("a.csv", "name\nIlka" + "\n" * 1_002), NAME))


def with_stray_cells(*places):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Notes").write("A1", "Sent in May")
        sheet = book.add_worksheet("People")
        for row, cells in {1: ["id", "name", None, "sex"], 2: [1, "Ilka"], 9: [2, "Pem", None, "M"]}.items():
            sheet.write_row(row, 1, cells)
        for row, column in places:
            sheet.write(row, column, "x")
    return file.getvalue()


@pytest.mark.parametrize("place", [(1_048_575, 77), (1_048_575, 16_383)])
def test_a_stray_cell_costs_nothing_and_is_no_record(prepare, write, place):
    path = write("a.xlsx", with_stray_cells(place))
    outcome = prepare(study(path, NAME, id="id"))
    assert outcome.records() == [("1", "ilka"), ("2", "pem")]
    assert outcome.prepared.quality["a"].total_rows == 1
    assert read_text_table(path, ["sex"], row="row").to_pydict() == {"sex": ["", "M"], "row": [3, 10]}


FAR_ODS = as_ods(
    [
        ["name"],
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>',
        '<table:table-row><table:table-cell table:number-columns-repeated="77"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>',
    ]
)
FAR_XLSB = as_zip({"xl/worksheets/sheet1.bin": b"\x94\x01\x10" + struct.pack("<4I", 0, 1_048_575, 0, 77)})


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "a.xlsb"])
def test_a_sheet_that_cannot_be_drawn_together_is_refused(prepare, write, name):
    diagonal = ((at, at) for at in range(20, 3_000))
    content = {"a.ods": FAR_ODS, "a.xlsb": FAR_XLSB}.get(name) or with_stray_cells(*diagonal)
    with pytest.raises(InputError, match="nearly all of them empty"):
        prepare(study(write(name, content), NAME))


def test_small_files_share_a_task_and_a_part(prepare, write, tmp_path):
    for at in range(35):
        write(f"a/{at:02}.csv", f"id,name,born\n{at},n{at},{at % 28 + 1}/03/1990\n")
    fields = {"name": "name", "born": "date"}
    outcome = prepare(study("a", fields, id="id"))
    assert outcome.records() == [(str(at), f"199003{at % 28 + 1:02}", f"n{at}") for at in range(35)]
    assert outcome.labels.count("open files") == outcome.labels.count("read") == len(outcome.prepared.parts) == 1
    assert take_sample("a", str(tmp_path / "a")).complete

    write("a/30.csv", "id,name,born\n7,again,\n")
    with pytest.raises(InputError, match=r"row 2 of .*07\.csv and row 2 of .*30\.csv"):
        prepare(study("a", fields, id="id"))


def test_small_files_keep_their_own_order_of_day_and_month(prepare, write):
    write("a/1.csv", "born\n" + "25/12/1990\n" * 40 + "01/02/1990\n")
    write("a/2.csv", "born\n" + "12/25/1990\n" * 3 + "01/02/1990\n")
    dates = prepare(study("a", {"born": "date"})).column("born")
    assert (dates[40], dates[44]) == ("19900201", "19900102")
