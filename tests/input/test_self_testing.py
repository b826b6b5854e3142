"""Inference under headings that say nothing, or mislead: the people on both lists have to decide."""

import datetime
from itertools import product

import jdatetime
import numpy as np
import pandas as pd
import pytest
from convertdate import coptic, islamic
from hijridate import Gregorian

from linkcount.pipeline.core.study import Derived, columns_of, load_study
from linkcount.pipeline.records.inference import infer_study, sample
from linkcount.pipeline.records.study_file import study_toml
from tests.input.people import halves, population, recipes, shuffled

NAMES = ["first_name", "surname"]
STATES = {"NC": "North Carolina", "ND": "North Dakota", "MA": "Massachusetts", "ME": "Maine", "TX": "Texas"}


def days_since(year, month, day, units=1):
    return lambda date: (date - datetime.date(year, month, day)).days * units


def written(parts):
    return "{}/{:02}/{:02}".format(*parts)


def ethiopian(date):
    year, month, day = coptic.from_gregorian(*date.timetuple()[:3])
    return written((year + 276, month, day))


CALENDARS = {
    "solar-hijri": lambda date: jdatetime.date.fromgregorian(date=date).strftime("%d.%m.%Y"),
    "lunar-hijri": lambda date: written(islamic.from_gregorian(*date.timetuple()[:3])),
    "umm-al-qura": lambda date: written(Gregorian.fromdate(date).to_hijri().datetuple()),
    "buddhist": lambda date: f"{date.day}/{date.month}/{date.year + 543}",
    "ethiopian": ethiopian,
    "stata": days_since(1960, 1, 1),
    "r": days_since(1970, 1, 1),
    "spss": days_since(1582, 10, 14, 86_400),
    "unix": days_since(1970, 1, 1, 86_400),
}


@pytest.fixture(scope="module")
def people():
    return population(900)


def same_people_agree(outcome, field):
    """`halves` puts the last half of one list first in the other."""
    a, b = (outcome.column(field, name) for name in "ab")
    return a[len(a) // 2 :] == b[: len(a) // 2] and None not in a + b


@pytest.mark.parametrize(("calendar", "heading"), [*product(CALENDARS, ["zxq"]), ("stata", "dob"), ("buddhist", "dob")])
def test_the_calendar_is_the_one_in_which_people_agree(infer, prepare, people, calendar, heading):
    a, b = halves(people[[*NAMES, "town", "dob"]])
    dates = b.pop("dob").map(datetime.date.fromisoformat)
    study = infer(a=a, b=b.assign(**{heading: dates.map(CALENDARS[calendar]).astype(str)}))
    assert recipes(study, "b")["dob"] == Derived(column=heading, calendar=calendar)
    assert same_people_agree(prepare(study), "dob")


def test_every_list_of_day_numbers_is_read_as_the_one_list_of_dates(infer, people):
    dated = people[[*NAMES, "dob"]]
    counted = people[NAMES].assign(zxq=people.dob.map(datetime.date.fromisoformat).map(CALENDARS["stata"]))
    study = infer(a=dated[:300], b=counted, c=counted[100:], d=counted[200:])
    assert [recipes(study, name)["dob"] for name in "bcd"] == [Derived(column="zxq", calendar="stata")] * 3


def test_recent_days_of_stata_are_not_taken_for_those_of_excel(infer, people):
    recent = people[NAMES].assign(died=pd.Timestamp("2010-01-01") + pd.to_timedelta(people.index * 3, "D"))
    a, b = halves(recent)
    study = infer(a=a.assign(died=(a.died - pd.Timestamp("1960-01-01")).dt.days), b=b)
    assert [recipes(study, name)["died"] for name in "ab"] == [Derived(column="died", calendar="stata"), "died"]


def test_a_year_or_three_columns_have_a_calendar_too(infer, prepare, people):
    a, b = halves(people[[*NAMES, "town", "dob"]])
    solar = [jdatetime.date.fromgregorian(date=datetime.date.fromisoformat(one)) for one in b.dob]
    parts = {part: [getattr(one, part) for one in solar] for part in ("year", "month", "day")}
    assert same_people_agree(prepare(infer(a=a, b=b.drop(columns="dob").assign(**parts))), "dob")
    a, b = (one.assign(dob=one.dob.str[:4].astype(int)).rename(columns={"dob": "birth_year"}) for one in (a, b))
    assert same_people_agree(prepare(infer(a=a, b=b.assign(birth_year=b.birth_year + 543))), "birth_year")


def test_the_order_of_ambiguous_dates_is_the_one_in_which_people_agree(infer, prepare, people):
    died = pd.Timestamp("2001-01-01") + pd.to_timedelta(people.index * 37 % 6_000, "D")
    a, b = halves(people[NAMES].assign(died=died.where(died.day <= 20, died - pd.Timedelta(days=11))))
    for order, form in (("day-first", "%d/%m/%y"), ("year-first", "%y/%m/%d")):
        study = infer(a=a, b=b.assign(died=b.died.dt.strftime(form)))
        assert study.lists["b"].dates == order
        assert same_people_agree(prepare(study), "died")


def test_a_solar_date_gives_its_gregorian_year_to_a_list_of_years(infer, people):
    a, b = halves(people[[*NAMES, "dob"]])
    a["dob"] = a.dob.map(datetime.date.fromisoformat).map(CALENDARS["solar-hijri"])
    study = infer(a=a, b=b[NAMES].assign(birth_year=b.dob.str[:4]))
    assert recipes(study, "a")["birth_year"] == Derived(column="dob", part="year", calendar="solar-hijri")


def test_a_bare_year_meets_its_date(infer, people):
    a, b = halves(people[[*NAMES, "dob"]])
    study = infer(a=a, b=b[NAMES].assign(zxq=b.dob.str[:4]))
    assert (study.fields["dob"], recipes(study, "b")["dob"]) == ("date", "zxq")


def test_one_list_shows_its_calendar_by_its_days(infer, people):
    dates = (pd.to_datetime(people.dob) + pd.to_timedelta(people.index % 4, "D")).dt.date  # some are the 31st
    medieval = dates.map(lambda date: f"{date.year - 600}-{date:%m-%d}")
    for calendar, column in [(name, dates.map(CALENDARS[name])) for name in ("solar-hijri", "umm-al-qura", "buddhist")]:
        assert recipes(infer(a=people.assign(dob=column)), "a")["dob"].calendar == calendar
    parts = people.dob.str.split("-", expand=True).astype(int).set_axis(["year", "month", "day"], axis=1)
    study = infer(a=people.drop(columns="dob").join(parts.assign(year=parts.year + 543)))
    assert recipes(study, "a")["date"].calendar == "buddhist"
    assert recipes(infer(a=people.assign(dob=medieval)), "a")["dob"] == "dob"


@pytest.mark.parametrize("headings", [("phone", "phone"), ("qa", "zb")])
@pytest.mark.parametrize(("home", "abroad"), [("0", "+254 "), ("0", "254"), ("8 ", "+7 9"), ("", "1-2")])
def test_phones_meet_with_and_without_their_country(infer, prepare, people, headings, home, abroad):
    number = people.phone.str[1:]
    extra = abroad[-1] if abroad[0] in "1+" and abroad[-1] != " " else ""  # these countries' numbers have ten digits
    a = halves(people[NAMES].assign(**{headings[0]: home + extra + number}))[0]
    b = halves(people[NAMES].assign(**{headings[1]: abroad + number}))[1]
    study = infer(a=a, b=b)
    assert study.fields[headings[0]] == "phone"
    assert same_people_agree(prepare(study), headings[0])


def holds_the_same_people(outcome, field):
    a, b = ([set((cell or "").split("|")) for cell in outcome.column(field, name)] for name in "ab")
    return all(one & other for one, other in zip(a[len(a) // 2 :], b, strict=False))


@pytest.mark.parametrize("separator", ["; ", "|", ", ", " / "])
def test_a_cell_is_parted_where_its_values_agree_one_by_one(infer, prepare, people, separator):
    a, b = halves(people[NAMES].assign(qq="K" + people.phone))
    other = shuffled(b.qq).str.replace("K", "L")
    b["qq"] = b.qq.where(b.index % 2 == 0, other + separator + b.qq)
    assert holds_the_same_people(prepare(infer(a=a, b=b)), "qq")


def test_an_address_is_not_parted_into_its_street_and_its_town(infer, people):
    a, b = halves(people[NAMES].assign(address=people.house_number + " " + people.street + "; " + people.town))
    b["address"] = b.address.where(b.index % 3 > 0, shuffled(b.address).str.split(";").str[0] + "; " + people.town)
    study = infer(a=a, b=b)
    assert [recipes(study, name)["address"] for name in "ab"] == ["address"] * 2


@pytest.mark.parametrize("in_both", [False, True])
def test_values_spread_over_columns_make_one_field(infer, prepare, people, in_both):
    both = people[NAMES].assign(qa=people.phone, qb=shuffled(people.phone).str[::-1])
    a, b = halves(both)
    swapped = b.index % 3 == 0
    b.loc[swapped, ["qa", "qb"]] = b.loc[swapped, ["qb", "qa"]].to_numpy()
    study = infer(a=a if in_both else a.drop(columns="qb"), b=b)
    (field,) = set(study.fields) - set(NAMES)
    assert set(columns_of(recipes(study, "b")[field])) == {"qa", "qb"}
    assert holds_the_same_people(prepare(study), field)


def test_places_are_found_in_any_order_and_in_one_column_or_two(infer, prepare, people):
    north, east = np.random.default_rng(0).uniform([10, 30], [12, 33], (len(people), 2)).round(5).T
    named = people[NAMES].assign(lat=north, lng=east)
    turned = people[NAMES].assign(q1=east, q2=north)
    joined = people[NAMES].assign(q3=[f"POINT({x} {y})" for x, y in zip(east, north, strict=True)])
    for other in (turned, joined):
        study = infer(a=halves(named)[0], b=halves(other)[1])
        (field,) = [field for field, kind in study.fields.items() if kind == "location"]
        assert same_people_agree(prepare(study), field)


def test_ranges_meet_ages(infer, people):
    age = 2010 - people.dob.str[:4].astype(int)
    bands = (age // 10 * 10).astype(str) + "-" + (age // 10 * 10 + 9).astype(str)
    study = infer(a=halves(people[NAMES].assign(qa=age))[0], b=halves(people[NAMES].assign(zb=bands))[1])
    assert (study.fields["qa"], recipes(study, "b")["qa"]) == ("number", "zb")


def test_a_quantity_drifts_and_a_code_is_mistyped(infer, people):
    random = np.random.default_rng(1)
    a, b = halves(people[NAMES].assign(**{name: random.integers(2100, 9000, len(people)) for name in ("qa", "qb")}))
    b["qa"] += random.integers(-60, 60, len(b))
    b["qb"] += (random.random(len(b)) < 0.3) * 10 ** random.integers(0, 3, len(b))
    assert [infer(a=a, b=b).fields[name] for name in ("qa", "qb")] == ["number", "code"]


def test_columns_that_are_alike_but_unrelated_are_not_matched(infer, people):
    random = np.random.default_rng(2)
    size = random.integers(1, 60, len(people))
    a, b = (
        people[NAMES].assign(
            **{f"{name}_coin": random.integers(0, 2, len(people)), f"{name}_roll": random.integers(1, 7, len(people))},
            **{f"{name}_size": size + random.integers(-9, 9, len(people)), "batch": random.integers(1, 9, len(people))},
        )
        for name in ("qq", "zz")
    )
    study = infer(a=halves(a)[0], b=halves(b)[1])
    assert list(study.fields) == NAMES
    reasons = {column: note.split(")")[0] for note in study.notes if "Left" in note for column in note[:-1].split()}
    assert "differs between" in reasons["b.batch"]
    assert all("no other list" in reason for column, reason in reasons.items() if "_" in column)


def test_lists_in_two_scripts_show_their_sure_matches(infer, people):
    cyrillic = str.maketrans("abdegiklmnoprstuvzhjcyf", "абдегиклмнопрстувзхйкиф")
    a, b = halves(people[[*NAMES, "street", "dob"]])
    a["street"] = b["street"] = people.street.str.removesuffix(" Road")
    b[[*NAMES, "street"]] = b[[*NAMES, "street"]].map(lambda cell: cell.lower().translate(cyrillic))
    b["dob"] = b.dob.map(datetime.date.fromisoformat).map(CALENDARS["r"])
    found = recipes(infer(a=a, b=b.rename(columns={"street": "qa", "dob": "qb"})), "b")
    assert (found["street"], found["dob"]) == ("qa", Derived(column="qb", calendar="r"))


def test_headings_that_have_changed_places_are_put_right(infer, people):
    a, b = halves(people)
    study = infer(a=a, b=b.rename(columns={"street": "town", "town": "street"}))
    assert {recipes(study, "a")[field]: recipes(study, "b")[field] for field in study.fields}.items() >= {
        ("street", "town"),
        ("town", "street"),
    }


def test_every_unused_column_is_named_once(infer, people):
    random = np.random.default_rng(3)
    a, b = halves(people)
    a = a.assign(**{f"q{letter}": random.random(len(a)).round(2) for letter in "abcdefghijklmnop"})
    b = b.drop(columns="dob").assign(age=2010 - b.dob.str[:4].astype(int), interviewed="2010-05-17")
    study = infer(a=a, b=b)
    listed = [one.strip(",.") for note in study.notes if "Left out" in note for one in note.split("): ")[1].split()]
    used = [f"{name}.{one}" for name in "ab" for recipe in recipes(study, name).values() for one in columns_of(recipe)]
    assert sorted(listed + used) == sorted([*("a." + a.columns), *("b." + b.columns)])


def test_categories_are_matched_by_their_people_and_the_rare_ones_by_their_letters(infer, prepare, people):
    state = pd.Series(list(STATES)[:4] * (len(people) // 4))
    state[[0, len(people) - 1]] = "TX"  # these two are on one list each
    a, b = halves(people[NAMES].assign(qa=state))
    b = b.assign(qa=b.qa.map(STATES)).rename(columns={"qa": "zb"})
    outcome = prepare(infer(a=a, b=b))
    assert same_people_agree(outcome, "qa")
    assert outcome.column("qa", "b")[-1] == "tx"


def test_coarser_labels_swapped_numbers_and_a_word_for_unknown_are_learnt(infer, prepare, people):
    force = pd.Series(["army", "police", "rebels", "militia"] * (len(people) // 4))
    a, b = halves(people[NAMES].assign(qa=force, qb=people.sex.map({"F": 1, "M": 2})))
    b["qa"] = b.qa.map({"army": "devlet", "police": "devlet", "rebels": "isyanci", "militia": "milis"})
    b["qb"] = 3 - b.qb
    outcome = prepare(infer(a=a, b=b))
    assert same_people_agree(outcome, "qa")
    assert same_people_agree(outcome, "qb")
    is_open = b.index % 3 == 0
    outcome = prepare(infer(a=a, b=b.assign(qa=b.qa.mask(is_open, "belirsiz"))))
    assert [label is None for label in outcome.column("qa", "b")] == is_open.tolist()


def test_the_written_study_gives_the_same_records(infer, prepare, people, write):
    a, b = halves(people[[*NAMES, "dob", "phone"]].assign(lat=people.index / 99, lon=7.5 + people.index / 77))
    b["dob"] = b.dob.map(datetime.date.fromisoformat).map(CALENDARS["stata"])
    study = infer(a=a, b=b.assign(phone="254" + b.phone.str[1:], mobile=shuffled(b.phone)))
    first = prepare(study)
    again = prepare(load_study(write("study.toml", study_toml(study, first.prepared))))
    assert again.work.study.roles == first.prepared.roles
    assert again.records() == first.records()
    assert holds_the_same_people(again, "phone")


@pytest.mark.slow
def test_the_people_of_a_small_list_are_sought_in_a_large_one(write, monkeypatch):
    monkeypatch.setattr(sample, "GLIMPSE_BYTES", 1_000)
    monkeypatch.setattr(sample, "MOST_ROWS", 400)
    many = population(10_000)[[*NAMES, "street", "dob"]]
    few = many[::50].assign(dob=many.dob[::50].map(datetime.date.fromisoformat).map(CALENDARS["r"]))
    large = write("a.csv", many.sort_values("surname").to_csv(index=False))
    few.rename(columns={"dob": "zxq"}).to_parquet(small := large.replace("a.csv", "b.parquet"), index=False)
    assert recipes(infer_study([large, small]), "b")["dob"] == Derived(column="zxq", calendar="r")
