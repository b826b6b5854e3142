"""Columns that are read in a stated way: calendars, phones, several values, places and ranges."""

import datetime

import jdatetime
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Derived, make_study
from linkcount.pipeline.records.cleaning.conventions import Conventions
from linkcount.pipeline.records.cleaning.normalise import Normaliser
from linkcount.pipeline.records.cleaning.recipes import make_field
from linkcount.pipeline.records.cleaning.values import Values


def read(kind, recipe, **columns):
    values = {name: Values.of(pa.array(cells, pa.string())) for name, cells in columns.items()}
    recipe = Derived(**recipe) if recipe else "x"
    return make_field(recipe, kind, values, Normaliser(Conventions({}), [])).encoded().to_pylist()


@pytest.mark.parametrize(
    ("calendar", "expected"),
    [
        ("solar-hijri", {"1357/11/22": "19790211", "۱۳۵۸/۰۲/۳۱": "19790521", "13571122": "19790211"}),
        ("solar-hijri", {"22 Bahman 1357": "19790211", "22 بهمن 1357": "19790211", "1357/07/31": None}),
        ("solar-hijri", {"1357": "19780000", "1357/00/00": "19780000", "1979-02-11": "19790211"}),
        ("solar-hijri", {"57/11/22": "19790211", "58/2/31": "19790521", "58/3/01": "19790522"}),
        ("lunar-hijri", {"1400-01-01": "19791121", "1 Muharram 1400": "19791121", "1400-13-01": None}),
        ("umm-al-qura", {"1445/09/01": "20240311", "1 رمضان 1445": "20240311", "1300/01/01": "18821112"}),
        ("buddhist", {"29/02/2543": "20000229", "29/02/2544": None, "2543": "20000000", "5 ธันวาคม 2470": "19271205"}),
        ("ethiopian", {"2000-01-01": "20070912", "1999-13-06": "20070911"}),
        ("stata", {"0": "19600101", "-1": "19591231", "3003.0": "19680322", "22mar1968": "19680322", ".": None}),
        ("sas", {"14610": "20000101", "99999999": None}),
        ("spss", {"13166064000": "20000101", "1.3166064e+10": "20000101"}),
        ("stata-clock", {"1262304000000": "20000101"}),
        ("r", {"10957": "20000101"}),
        ("unix", {"946684800": "20000101", "-1": "19691231"}),
        ("excel", {"36526": "20000101", "2000": "19050622"}),
    ],
)
def test_dates_of_other_calendars_and_programs(calendar, expected):
    assert read("date", {"column": "x", "calendar": calendar}, x=list(expected)) == list(expected.values())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.dates(datetime.date(1850, 1, 1), datetime.date(2050, 1, 1)), min_size=1, max_size=20))
def test_a_solar_date_comes_back_from_one_column_or_three(days):
    solar = [jdatetime.date.fromgregorian(date=day) for day in days]
    parts = {part: [str(getattr(one, part)) for one in solar] for part in ("year", "month", "day")}
    expected = [day.strftime("%Y%m%d") for day in days]
    assert read("date", {"column": "x", "calendar": "solar-hijri"}, x=list(map(str, solar))) == expected
    assert read("date", {part: part for part in parts} | {"calendar": "solar-hijri"}, **parts) == expected


@pytest.mark.parametrize(
    ("country_code", "number", "spellings"),
    [
        (
            None,
            "700221051",
            ["0700 221051", "+254 700 221051", "00254700221051", "+254 (0) 700-221-051", "700221051.0"],
        ),
        (254, "700221051", ["254700221051", "0700221051", "tel: +254700221051"]),
        (1, "2025550143", ["1-202-555-0143", "(202) 555-0143 ext. 12", "+1 202 555 0143"]),
        (7, "8125550143", ["8 (812) 555-01-43", "+7 812 555 01 43", "78125550143", "812 555 01 43"]),
        (91, "9123456789", ["91 91234 56789", "9123456789", "09123456789"]),
    ],
)
def test_a_phone_is_the_same_with_and_without_its_country(country_code, number, spellings):
    assert set(read("phone", {"column": "x", "country_code": country_code}, x=spellings)) == {number}


def test_a_code_of_no_country_is_refused():
    with pytest.raises(InputError, match="no country's calling code"):
        read("phone", {"column": "x", "country_code": 999}, x=["0700 221051"])


def test_several_values_are_cleaned_one_by_one_and_kept_once():
    cells = ["A@b.org; c@d.org", "c@d.org/C@D.org;", "N/A", "unknown; e@f.org"]
    assert read("code", {"column": "x", "separator": ";/"}, x=cells) == ["aborg|cdorg", "cdorg", None, "eforg"]
    columns = {"x": ["0700 221051", "", "0700 221051", ""], "y": ["+254711111111", "0711111111", "700221051", ""]}
    assert read("phone", {"any": ["x", "y"]}, **columns) == ["700221051|711111111", "711111111", "700221051", None]


def test_a_further_name_does_not_become_the_main_one():
    recipe = {"any": [{"column": "x", "part": "given_name"}, "y"]}
    found = read("given_name", recipe, x=["Dovrin, Ilka", "", ""], y=["Ili", "Pem", ""])
    assert found == ["ilka|ili", "|pem", None]


def test_a_place_in_one_column_or_two():
    place = "-1.312500 36.750000"
    cells = ["-1.3125, 36.75", "POINT(36.75 -1.3125)", "1°18'45\"S 36°45'E", "-1.3125 36.75 1650.2 4", "-1,3125; 36,75"]
    assert read("location", None, x=[*cells, "0.0 0.0", "95.1 3.2", "here"]) == [place] * 5 + [None] * 3
    columns = {"x": ["-1,3125", "S 1 18 45", "", "-0.000012"], "y": ["36,75", "36°45'E", "36.75", "0.5 W"]}
    found = read("location", {"latitude": "x", "longitude": "y"}, **columns)
    assert found == [place, place, None, "-0.000012 -0.500000"]


def test_ranges_of_ages():
    expected = {"40-49": "40..49", "40 – 49 years": "40..49", "de 40 a 49": "40..49", "65+": "65..125", "<5": "0..4"}
    expected |= {"over 64": "65..125", "7-7": "7", "c. 40": "40", "-4": "-4", "49-40": None, "adult": None}
    assert read("number", None, x=list(expected)) == list(expected.values())
    ends = {"x": ["40", "65", "", "7", ""], "y": ["49", "", "4", "7", ""]}
    assert read("number", {"low": "x", "high": "y"}, **ends) == ["40..49", "65..125", "0..4", "7", None]
    ages = {"x": ["2000-05-01"] * 3, "y": ["40-49", "3.5", "200"]}
    assert read("number", {"date": "x", "age": "y"}, **ages) == ["1951..1960", "1997", None]


@pytest.mark.parametrize(
    ("kind", "recipe", "message"),
    [
        ("date", {"any": ["a", "b"]}, "any cannot make a field of the kind 'date'"),
        ("number", {"latitude": "a", "longitude": "b"}, "cannot make a field of the kind 'number'"),
        ("code", {"column": "a", "country_code": 1}, "cannot make a field of the kind 'code'"),
        ("date", {"column": "a", "calendar": "solar"}, "Did you mean 'solar-hijri'"),
        ("date", {"year": "a", "calendar": "stata"}, "a count in one column"),
        ("location", {"latitude": "a"}, "or latitude and longitude"),
    ],
)
def test_a_reading_that_does_not_suit_its_field_is_refused(kind, recipe, message):
    with pytest.raises(InputError, match=message):
        make_study({"lists": {"a": {"path": "a.csv", "columns": {"x": recipe}}}, "fields": {"x": kind}})
