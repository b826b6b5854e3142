import json
import os
import random

import pyarrow as pa
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.stages import prepare as preparation


def lists(*names, **settings):
    return {name: {"path": f"{name}.csv", **settings.get(name, {})} for name in names}


def people(count, seed=0):
    draw = random.Random(seed)
    return ["".join(draw.choices("abcdefgh", k=9)) for _ in range(count)]


def test_parts_follow_the_contract(prepare, write):
    write("b.csv", "id,name,sex\n5,Ilka,F\n6,ILKA,\n")
    write("a.csv", "id,name,sex\n5,Pem,M\n")
    given = {"id": "id"}
    outcome = prepare(
        {"lists": lists("b", "a", a=given, b=given), "fields": {"name": "name"}, "population": {"by": ["sex"]}}
    )
    assert list(outcome.prepared.records.items()) == [("a", 1), ("b", 2)]
    table = outcome.work.folder.read_table(outcome.prepared.parts[1].file)
    words = pa.dictionary(pa.int32(), pa.string())
    assert table.schema == pa.schema(
        {"record_id": pa.string(), "uid": pa.uint64(), "field:name": words, "stratum:sex": words, "people": words}
    )
    assert table["field:name"].chunk(0).dictionary.to_pylist() == ["ilka"]
    assert outcome.column("stratum:sex") == ["M", "F", None]
    assert len(set(outcome.column("uid"))) == 3  # one id in two lists is two records
    assert "ilka" not in json.dumps(outcome.work.folder.read_json("prepared.json")).lower()


def test_made_ids_survive_new_rows_and_any_cutting(prepare, write):
    names = people(150) * 3 + ["Tavi Orlen"] * 200
    study = {"lists": lists("a"), "fields": {"name": "name"}}
    write("a.csv", {"name": names, "note": ["x"] * len(names)})
    before = prepare(study)
    assert len(set(before.column("record_id"))) == len(set(before.column("uid"))) == len(names)
    assert before.column("record_id")[-1].endswith("-200")

    random.Random(1).shuffle(names)
    write("a.csv", {"name": ["Newcomer", *names], "note": ["x"] * (len(names) + 1)})
    after = prepare(study, task_bytes=20_000)
    assert after.labels.count("check ids") > 1
    assert sorted(after.records()[1:]) == sorted(before.records())
    assert set(after.work.folder.names()) == {
        "prepared.json",
        "summary.json",
        *(part.file for part in after.prepared.parts),
    }


def test_an_id_repeated_in_two_files_names_both(prepare, write):
    write("a/1.csv", "id,name\n11,Ilka\n12,Pem\n")
    write("a/2.csv", "id,name\n12,Oru\n")
    with pytest.raises(InputError, match=r"row 3 of \S+1\.csv and row 2 of \S+2\.csv"):
        prepare({"lists": {"a": {"path": "a", "id": "id"}}, "fields": {"name": "name"}})


def test_a_column_that_one_list_lacks_is_missing_there(prepare, write):
    write("a.csv", "name,phone\nIlka,12\n")
    write("b.csv", "name,phones\nPem,13\n")
    study = {"lists": lists("a", "b"), "fields": {"name": "name", "phone": "code"}}
    outcome = prepare(study)
    assert outcome.column("phone") == ["12", None]
    assert "no column 'phone' (did you mean 'phones'?)" in outcome.work.warnings[0]
    assert not prepare(study | {"lists": lists("a", "b", b={"columns": {"phone": []}})}).work.warnings
    with pytest.raises(InputError, match=r"Correct `columns\.phone`"):
        prepare(study | {"lists": lists("a", "b", b={"columns": {"phone": "tel"}})})
    with pytest.raises(InputError, match="No list has a column for 'sex'"):
        prepare(study | {"population": {"by": ["sex"]}})


def test_fields_made_from_other_columns(prepare, write):
    write(
        "a.csv",
        "first,last,whole,y,m,d,seen,age\n"
        'Ana Luz,Orlen,"ORLEN, Ana Luz",1985,March,15,2020-06-01,35\n'
        "unknown,Sarrow,Pem van Sarrow,1990,2,30,2020,0\n"
        "Oru,,Oru,,13,7,,40\n",
    )
    columns = {
        "name": ["first", "last"],
        "born": {"year": "y", "month": "m", "day": "d"},
        "cohort": {"date": "seen", "age": "age"},
        "given": {"column": "whole", "part": "given_name"},
        "family": {"column": "whole", "part": "family_name"},
        "wave": {"column": "seen", "part": "month"},
    }
    kinds = dict(zip(columns, ["name", "date", "number", "given_name", "family_name", "number"], strict=True))
    outcome = prepare(
        {"lists": lists("a", a={"columns": columns}), "fields": kinds, "population": {"by": ["born:year"]}}
    )
    assert outcome.column("name") == ["ana luz orlen", "sarrow", "oru"]
    assert outcome.column("born") == ["19850315", "19900200", "00000007"]
    assert outcome.quality("born").impossible == 2
    assert outcome.column("cohort") == ["1985", "2020", None]
    assert outcome.column("given") == ["ana luz", "pem", "oru"]
    assert outcome.column("family") == ["orlen", "van sarrow", None]
    assert outcome.column("wave") == ["6", None, None]
    assert outcome.column("stratum:born:year") == ["1985", "1990", None]


@pytest.mark.parametrize(
    ("names", "date"),
    [
        (("dob_year", "dob_mon", "dob_day"), "birth_date"),
        (("by", "bm", "bd"), "birth_date"),
        (("año", "mes", "día"), "date"),
        (("q1", "q2", "q3"), "date"),
    ],
)
def test_three_numbers_that_are_one_date_become_one_field(prepare, write, names, date):
    rows = range(12 * 28)
    write(
        "a.csv",
        dict(
            zip(
                names,
                ([1950 + at % 40 for at in rows], [1 + at % 12 for at in rows], [1 + at // 12 for at in rows]),
                strict=True,
            )
        ),
    )
    outcome = prepare({"lists": lists("a"), "fields": dict.fromkeys(names, "number"), "population": {"by": [names[0]]}})
    assert outcome.prepared.fields == {date: "date"}
    assert outcome.prepared.aliases == dict(zip(names, (f"{date}:year", f"{date}:month", f"{date}:day"), strict=True))
    assert outcome.column(date)[13] == "19630202"
    assert outcome.column(f"stratum:{names[0]}")[13] == "1963"


@pytest.mark.parametrize("names", [("birth_year", "death_month", "death_day"), ("year", "children", "rooms")])
def test_unrelated_numbers_stay_apart(prepare, write, names):
    write("a.csv", dict(zip(names, ([1950, 1960], [1, 2], [3, 4]), strict=True)))
    fields = prepare({"lists": lists("a"), "fields": dict.fromkeys(names, "number")}).prepared.fields
    assert list(fields) == sorted(names)


@pytest.mark.parametrize(
    "codes",
    [
        ("Male", "female"),
        ("H", "M"),
        ("hombre", "MUJER"),
        ("M", "K"),
        ("1", "2"),
        ("1", "0"),
        ("2", "1"),
        ("V", "M"),
        ("E", "K"),
    ],
)
def test_codings_of_sex_are_brought_together(prepare, write, codes):
    names = people(40)
    write("a.csv", {"name": names, "sex": ["M", "F"] * 20})
    write("b.csv", {"name": names[:30], "sex": codes * 15})
    study = {"lists": lists("a", "b"), "fields": {"name": "name", "sex": "category"}, "population": {"by": ["sex"]}}
    outcome = prepare(study)
    assert outcome.column("sex") == ["m", "f"] * 35
    assert outcome.column("stratum:sex") == ["M", "F"] * 35


def test_any_coding_is_learnt_from_the_people_on_both_lists(prepare, write):
    names = people(60)
    write("a.csv", {"name": names, "region": ["North", "South", "East"] * 20})
    write("b.csv", {"name": names[:30], "region": [7, 3, 5] * 10})
    write("c.csv", {"name": people(30, seed=1), "region": ["x1", "x2", "x3"] * 10})
    study = {"lists": lists("a", "b", "c"), "fields": {"name": "name", "region": "category"}}
    outcome = prepare(study)
    assert outcome.column("region", "b") == ["north", "south", "east"] * 10
    assert outcome.column("region", "c") == ["x1", "x2", "x3"] * 10
    assert ["List 'c'" in warning and "recode.region" in warning for warning in outcome.work.warnings] == [True]

    recode = {"recode": {"region": {"X1": "North", "X2": "South", "x3": ""}}}
    outcome = prepare(study | {"lists": lists("a", "b", "c", c=recode), "population": {"by": ["region"]}})
    assert outcome.column("region", "c")[:3] == ["north", "south", None]
    assert outcome.column("stratum:region", "c")[:3] == ["North", "South", None]


def test_leading_zeros_that_a_spreadsheet_dropped_come_back(prepare, write):
    write("a.csv", "postcode,house\n01252,7\n90210,07\n10001,120\n")
    write("b.csv", "postcode,house\n1252,7\n90210,12\n")
    outcome = prepare({"lists": lists("a", "b"), "fields": {"postcode": "code", "house": "code"}})
    assert outcome.column("postcode", "b") == ["01252", "90210"]
    assert outcome.column("house", "b") == ["7", "12"]


def test_the_fingerprint_follows_what_the_output_depends_on(write, tmp_path):
    path = write("a.csv", "name\nIlka\n")
    content = {"lists": lists("a"), "fields": {"name": "name"}}

    def fingerprint(**changes):
        return json.dumps(preparation.inputs(make_study(content | changes, str(tmp_path))))

    first = fingerprint()
    os.utime(path, (0, 0))
    assert first == fingerprint(blocking={"rules": [["name"]]}, lists=lists("a", a={"duplicates": False}))
    assert first not in (fingerprint(fields={"name": "text"}), fingerprint(population={"by": ["name"]}))
    write("a.csv", "name\nIlke\n")
    os.utime(path, (0, 0))
    assert fingerprint() != first
