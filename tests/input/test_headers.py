"""A row is a header only when that is sure. Until then its cells are personal data."""

import numpy as np
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.study_file import study_toml
from linkcount.pipeline.simulation.draw import name_table, weighted
from tests.input.saving import as_csv, as_workbook, study

RANDOM = np.random.default_rng(0)
GIVEN, FAMILY = (
    [name.title() for name in names[weighted(RANDOM, shares, 120)]]
    for names, shares in (name_table("female"), name_table("surnames"))
)
NAMES = [list(row) for row in zip(GIVEN, FAMILY, strict=True)]
PEOPLE = [[*row, f"19{at % 90 + 10}-0{at % 9 + 1}-1{at % 7}", "FM"[at % 2]] for at, row in enumerate(NAMES)]


def reader(path):
    return open_reader(find_files(path)[0], Source(path=path), [])


@pytest.mark.parametrize(
    "first",
    [
        ["Zyxwa", "Day", "1985-03-15", "F"],
        ["Zyxwa", "Last", "unknown", "F"],
        ["Ville", "Street", "1985-03-15", "M"],
        ["Zyxwa", "Quorlen", "", ""],
        ["Zyxwa", "Quorlen"],
        ["Zyxwa", "Day"],
        ["Zyxwa", "Given"],
        ["Nam", "Mi"],
        ["zyxwa", "quorlen"],
        ["Zyxwa Quorlen"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_first_record_is_kept_and_not_shown(prepare, write, capsys, first, ending):
    rows = [first, *{4: PEOPLE, 2: NAMES, 1: [[" ".join(row)] for row in NAMES]}[len(first)]]
    found = infer_study([write(f"a.{ending}", as_csv(rows) if ending == "csv" else as_workbook({"a": rows}))])
    outcome = prepare(found)
    assert outcome.prepared.records == {"a": 121}
    shown = study_toml(found, outcome.prepared) + "".join([*outcome.work.warnings, *capsys.readouterr()])
    assert not any(name in shown.replace(found.lists["a"].path, "") for name in first[:2])


@pytest.mark.parametrize(
    ("first", "below"),
    [
        ("Rose Cottage", "{at} High Street"),
        ("?", "{at}"),
        ("john_day", "mary_{name}"),
        ("old", "{age}"),
    ],
)
def test_one_odd_value_does_not_make_a_record_a_header(write, first, below):
    ages = ["young" if at % 9 == 5 else at for at in range(len(NAMES))]
    rows = [[name, below.format(at=at, name=name, age=ages[at])] for at, name in enumerate(FAMILY)]
    assert reader(write("a.csv", as_csv([["Quorlen", first], *rows]))).header_row == 0


def test_a_later_record_is_no_header_either(write):
    assert (
        reader(write("a.csv", as_csv([*PEOPLE[:2], ["Ville", "Street", "1985-03-15", "M"], *PEOPLE]))).header_row == 0
    )


@pytest.mark.parametrize(
    "header",
    [
        ["V1", "V2"],
        ["A", "B"],
        ["0", "1"],
        ["First", "Last"],
        ["nom", "prenom"],
        ["Ad", "Soyad"],
        ["Name", "Clan"],
        ["姓", "名"],
        ["p_gn", "p_fn"],
        ["Eesnimi", "Perenimi", "Sünniaeg", "Sugu"],
        ["Q7", "Q2", "Q11", "Q3"],
    ],
    ids=" ".join,
)
def test_a_header_is_known_by_its_words_or_by_the_values_below(write, header):
    assert reader(write("a.csv", as_csv([header, *(NAMES if len(header) == 2 else PEOPLE)]))).header == header


def test_the_study_can_say_what_the_file_cannot(prepare, write):
    path = write("a.csv", as_csv([["Rangi", "Whanau"], *NAMES]))
    assert reader(path).header == ["column 1", "column 2"]
    assert prepare(study(path, {"Rangi": "given_name"})).prepared.records == {"a": 120}
    assert prepare(study(path, {"column 1": "given_name"}, header_row=0)).prepared.records == {"a": 121}


@pytest.mark.parametrize("layout", ["{}{:<14}{:<14}{}{}\n", "{}{:_<14}{:_<14}{}{}\n"])
def test_fixed_width_without_a_header_is_refused_where_columns_touch(write, layout):
    content = "".join(layout.format(f"{at:05}", *row) for at, row in enumerate(PEOPLE))
    with pytest.raises(InputError, match=r"fixed width.*`widths`") as caught:
        infer_study([write("a.txt", content)])
    assert GIVEN[0] not in str(caught.value)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
def test_no_heading_can_steer_a_terminal(write, name):
    header = ["given\x1b[2J name", "sur\u202ename\x9b\x07"]
    forms = {
        "a.csv": as_csv([header, *NAMES]),
        "a.xlsx": as_workbook({"a": [header, *NAMES]}),
        "a.jsonl": '{"given\\u001b[2J name": "Ilka", "sur\\u202ename\\u009b\\u0007": "Orlen"}',
    }
    assert reader(write(name, forms[name])).header == ["given [2J name", "sur name"]
