import tomllib

import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import load_study, make_study
from linkcount.pipeline.records.study_file import study_toml

GOOD = '[lists.a]\npath = "a.csv"\n[fields]\nname = "name"\n'


def test_paths_are_relative_to_the_study(write, tmp_path):
    more = '[lists.b]\npath = "s3://lists/b"\n[linkage]\ndecisions = "../decided.csv"\n'
    study = load_study(write("deep/study.toml", GOOD + more, "utf-8-sig"))
    assert [source.path for source in study.lists.values()] == [f"{tmp_path}/deep/a.csv", "s3://lists/b"]
    assert study.linkage.decisions == f"{tmp_path}/decided.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD.replace("path", "pth"), r"unknown key lists\.a\.pth\. Did you mean 'path'\?"),
        (GOOD.replace("[fields]", "[feilds]"), "Did you mean 'fields'"),
        (GOOD + "[blocking]\nrule = []\n", r"blocking\.rule\. Did you mean 'rules'"),
        (GOOD + "[population]\nmodle = 'Mt'\n", "Did you mean 'model'"),
        (
            GOOD + "[lists.a.columns]\nname = { colum = 'x', part = 'year' }\n",
            r"columns\.name\.colum\. Did you mean 'column'",
        ),
        (GOOD + "[lists.a.columns]\nname = { age = 'x' }\n", "or date and age"),
        (GOOD + "[lists.a.columns]\nname = 3\n", r"lists\.a\.columns\.name: "),
        (GOOD + "[lists.a.columns]\nnmae = 'x'\n", "'nmae' is not a field. Did you mean 'name'"),
        (GOOD.replace('"name"', '"givenname"'), r"fields\.name cannot be 'givenname'\. Did you mean 'given_name'"),
        (GOOD.replace('path = "a.csv"', ""), r"lists\.a\.path is required"),
        (GOOD.replace("lists.a", "lists.count"), "cannot be called 'count'"),
        (GOOD + "".join(f"[lists.l{at}]\npath = 'x'\n" for at in range(20)), "21 lists, and the limit is 20"),
        (GOOD + "".join(f"f{at} = 'code'\n" for at in range(100)), "101 fields, and the limit is 100"),
        (GOOD + "oops\n", "not valid TOML.*line 5"),
    ],
)
def test_mistakes_in_a_study_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        load_study(write("study.toml", content))


def test_any_text_survives_being_written_out():
    odd = 'a "b"\\ \n\x7f é 𠮷]'
    source = {"path": "/x", "separator": "\t", "columns": {odd: {"year": odd}}, "recode": {odd: {odd: ""}}}
    study = make_study({"lists": {odd: source}, "fields": {odd: "date"}, "blocking": {"rules": [[odd], [odd, odd]]}})
    study.notes = [f"{odd}\n[lists.injected]"]
    assert make_study(tomllib.loads(study_toml(study))).model_dump() == study.model_dump()


def test_the_written_study_holds_the_choices_and_gives_the_same_records(prepare, write):
    write("a.csv", "born,sex\n1990-02-01,F\n1991-03-04,M\n1992-03-04,M\n")
    write("b.csv", "Títle\nborn;sex\n01/02/1990;Mujer\n25/12/1990;Hombre\n", "cp1252")
    lists = {name: {"path": f"{name}.csv"} for name in "ab"}
    first = prepare({"lists": lists, "fields": {"born": "date", "sex": "category"}, "population": {"by": ["sex"]}})
    study = load_study(write("again.toml", study_toml(first.work.study, first.prepared)))
    source = study.lists["b"]
    assert (source.separator, source.header_row, source.dates) == (";", 2, "day-first")
    assert source.recode == {"sex": {"hombre": "M", "mujer": "F"}}
    second = prepare(study)
    assert second.records() == first.records()
    assert second.column("stratum:sex") == first.column("stratum:sex")
