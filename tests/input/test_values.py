import datetime
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.conventions import Conventions
from linkcount.pipeline.records.cleaning.normalise import Normaliser
from linkcount.pipeline.records.cleaning.values import Values


def normalised(kind, values, **answers):
    return (
        Normaliser(Conventions(answers), [])(Values.of(pa.array(values, pa.string())), kind, "x").encoded().to_pylist()
    )


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("  Mary-Ann   O'Neil ", "mary ann oneil"),
        ("O’Neil", "oneil"),
        ("O´Neil", "oneil"),
        ("JOSÉ Muñoz", "jose munoz"),
        (unicodedata.normalize("NFD", "José Muñoz"), "jose munoz"),
        ("Weiß Łukasz Søren IŞIK Işık", "weiss lukasz soren isik isik"),
        ("Велмира ОШКУН", "велмира ошкун"),
        ("مُحَمَّد أحمد", "محمد احمد"),
        ("Οδυσσέας ΟΔΥΣΣΕΑΣ", "οδυσσεασ οδυσσεασ"),
        ("किरण", "किरण"),
        ("山田　太郎", "山田 太郎"),
        ("Ｔａｖｉ\u200b\u00a0Orlen", "tavi orlen"),
    ],
)
def test_names_keep_their_words_and_letters(raw, expected):
    assert normalised("name", [raw]) == [expected]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=12), max_size=6))
def test_folding_treats_each_value_alone_and_ignores_the_unicode_form(values):
    folded = text.words(pa.array(["sliced off", *values])[1:]).to_pylist()
    assert folded == [text.words(pa.array([unicodedata.normalize("NFD", one)]))[0].as_py() for one in values]
    assert all(one == " ".join(one.split(" ")).strip(" ") and "  " not in one for one in folded)


@pytest.mark.parametrize("kind", ["family_name", "date", "number", "category", "code", "text"])
def test_blanks_and_words_for_unknown_are_missing(kind):
    words = [None, "", "   ", "?", "-", "Unknown", "N/A", "#N/A", "#REF!", "desconocido", "НЕИЗВЕСТНО", "\\N", "None"]
    assert normalised(kind, words) == [None] * len(words)


def test_na_and_null_are_names_unless_the_list_writes_missing_so(clean):
    people = ["Kim", "Park", "Orlen"] * 5
    assert clean("family_name", ["Na", "Null", "N. A.", *people]).column("x")[:3] == ["na", "null", "n a"]
    assert clean("family_name", ["NA", "NULL", "nan", "Na", *people]).column("x")[:4] == [None, None, None, "na"]
    capitals = [name.upper() for name in people]
    assert clean("family_name", ["NA", "NULL", *capitals]).column("x")[:2] == ["na", "null"]
    assert clean("family_name", ["NA"] * 12 + capitals).column("x")[0] is None
    assert clean("text", ["Na", "Null", "Leeds"]).column("x") == [None, None, "leeds"]


def test_a_relationship_is_a_label_but_no_name():
    assert normalised("given_name", ["Baby Girl", "Daughter", "Baby"]) == [None, None, "baby"]
    assert normalised("family_name", ["Husband", "Anonymous"]) == ["husband", None]
    assert normalised("category", ["Daughter"]) == ["daughter"]


def test_a_list_can_name_its_own_words_for_missing(clean):
    outcome = clean("number", ["-9", "34", "ns"], missing=["-9", "NS"])
    assert outcome.column("x") == [None, "34", None]
    assert (outcome.quality("x").unknown, outcome.quality("x").impossible) == (2, 0)


@pytest.mark.parametrize(
    "raw",
    [
        *("1985-03-15", "1985/3/15", "19850315", "19850315.0", "15031985", "15.03.1985", "3/15/1985", "15/03/85"),
        *("15 March 1985", "Mar 15, 1985", "Friday, March 15th, 1985", "15MAR1985", "15-Mar-85", "15.III.1985"),
        *("15 de marzo de 1985", "15 марта 1985 г.", "1985年3月15日", "١٥/٠٣/١٩٨٥", "31121", "31121.5"),
        *("1985-03-15T23:30:00-05:00", "1985-03-15 00:00:00.000", "3/15/1985 12:00:00 AM", "19850315T101500Z"),
    ],
)
def test_spellings_of_a_date(raw):
    assert normalised("date", [raw]) == ["19850315"]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        *((raw, "19850000") for raw in ("1985", "1985.0", "1985-00-00", "1985-XX-XX", "??/??/1985", "ca. 1985")),
        *((raw, "19850300") for raw in ("1985-03", "03/1985", "March 1985", "198503", "1985-03-99", "19850300")),
        *((raw, "00000315") for raw in ("--03-15", "????-03-15", "15/03/0000")),
        ("Mar-15", "00000300"),
        ("0000-00-00", None),
    ],
)
def test_partial_dates_keep_their_known_parts(raw, expected):
    assert normalised("date", [raw]) == [expected]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(1890, 2110), st.integers(1, 14), st.integers(1, 33))
def test_a_date_is_possible_exactly_when_the_calendar_has_it(year, month, day):
    try:
        expected = int(datetime.date(year, month, day).strftime("%Y%m%d"))
    except ValueError:
        expected = None
    spellings = [f"{year}-{month}-{day}", f"{year}{month:02}{day:02}", f"{day}.{month}.{year}"]
    for spelling in spellings[:: 1 if expected else 2]:
        assert normalised("date", [spelling], dates="day-first") == [expected and str(expected)]


def test_impossible_dates_become_missing_and_are_counted(clean):
    outcome = clean("date", ["1990-13-01", "1990-02-30", "1992-02-29", "", "1990"])
    assert outcome.column("x") == [None, None, "19920229", None, "19900000"]
    assert outcome.quality("x").model_dump() == {"missing": 3, "unknown": 0, "impossible": 2, "partial": 1}


def test_a_column_that_holds_no_dates_is_refused(clean):
    with pytest.raises(InputError, match="30 of the 30 values of 'x' cannot be read as a date"):
        clean("date", ["Tavi"] * 30)


def test_other_dates_of_the_column_settle_day_or_month_first(clean):
    assert clean("date", ["01/02/1990", "25/12/1990"]).column("x") == ["19900201", "19901225"]
    assert clean("date", ["01/02/1990", "12/25/1990"]).column("x") == ["19900102", "19901225"]
    assert clean("date", ["01/02/1990"], dates="month-first").column("x") == ["19900102"]


@pytest.mark.parametrize("values", [["01/02/1990", "03/04/1991"], ["01/02/1990", "25/12/1990", "12/25/1990"]])
def test_ambiguous_dates_are_refused_naming_the_setting(clean, values):
    with pytest.raises(InputError, match=r"column 'x'.*ambiguous.*dates = \"day-first\"") as caught:
        clean("date", values)
    assert "1990" not in str(caught.value)


def test_a_few_mistyped_dates_neither_stop_the_run_nor_become_other_dates(clean):
    outcome = clean("date", ["20Z3R31", "10|2|03", "2007R04", *["19850315"] * 300], task_bytes=40_000)
    assert outcome.column("x")[:4] == [None, None, None, "19850315"]
    assert (outcome.quality("x").impossible, outcome.work.warnings) == (3, [])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1021990", "25121990"], ["19900201", "19901225"]),
        (["85-Mar-15", "12-Mar-14"], ["19850315", "20120314"]),
        (["15-Mar-85", "12-Mar-14"], ["19850315", "20140312"]),
        (["010203", "850315"], ["20010203", "19850315"]),
        (["200103", "198512"], ["20010300", "19851200"]),
        (["1985", "31121", "31122"], ["19050607", "19850315", "19850316"]),
        (["1985", "1986", "31121"], ["19850000", "19860000", None]),
    ],
)
def test_a_column_decides_what_its_bare_numbers_mean(values, expected):
    assert normalised("date", values) == expected


def test_evidence_at_the_end_of_a_file_decides_for_its_start(clean):
    outcome = clean("date", ["01/02/1990"] * 300 + ["12/25/1990"], task_bytes=40_000)
    assert set(outcome.column("x")) == {"19900102", "19901225"}
    assert "read again" in outcome.labels
    assert outcome.prepared.choices["a"]["dates"] == "month-first"


def test_each_file_of_a_list_may_have_its_own_order(prepare, write):
    write("a/uk.csv", "born,sex\n01/02/1990,f\n" + "25/12/1990,f\n" * 30)
    write("a/us.csv", "born,sex\n01/02/1991,f\n" + "12/25/1991,f\n" * 3)
    born = prepare({"lists": {"a": {"path": "a"}}, "fields": {"born": "date"}}).column("born")
    assert set(born) == {"19900201", "19901225", "19910102", "19911225"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["007", "7.0", "+7", "7 years", "７", "0.7e1"], ["7"] * 6),
        (["12,50", "1.234,5", "1.234", "1 234"], ["12.5", "1234.5", "1234", "1234"]),
        (["12.50", "1,234.5", "1,234", ".5"], ["12.5", "1234.5", "1234", "0.5"]),
        (["-3", "−3", "(3)", "3-", "-0.0", "100", "100.0"], ["-3"] * 4 + ["0", "100", "100"]),
        (["inf", "3 months", "1.2.3", "12345678901234567890"], [None, None, None, "12345678901234567890"]),
    ],
)
def test_numbers(values, expected):
    assert normalised("number", values) == expected


def test_an_ambiguous_decimal_mark_is_refused_naming_the_setting(clean):
    with pytest.raises(InputError, match="decimal = "):
        clean("number", ["1,234", "5"])
    assert clean("number", ["1,234", "5"], decimal=",").column("x") == ["1.234", "5"]


def test_codes_stay_text_and_categories_keep_their_signs():
    assert normalised("code", ["01252", "rh12 3LY", "555-01.02", "1252.0", "1e5", "ND"]) == (
        ["01252", "rh123ly", "5550102", "1252", "1e5", "nd"]
    )
    assert normalised("category", ["A+", "A-", "<18", "06", "6.0", " Male."]) == ["a+", "a", "<18", "6", "6", "male"]
