import random

import pandas as pd
import pyarrow as pa
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Derived, load_study
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.inference import infer_study, sample
from tests.input.people import MEN, WOMEN, invented, population, recipes


@pytest.fixture(scope="module")
def people():
    return population(600)


@pytest.mark.parametrize(
    ("concept", "headings"),
    [
        ("given_name", ["FirstName", "FIRSTNAME", "first name", "Prénom", "Vorname", "Imię", "Имя", "gname"]),
        ("family_name", ["LAST_NAME", "lname_c1", "Apellido paterno", "Nom de famille", "Фамилия", "姓"]),
        ("date", ["DOB", "dateofbirth", "Fecha de nacimiento", "Geburtsdatum", "تاريخ الميلاد", "enlist_date"]),
        ("year", ["dob_year", "Geburtsjahr", "año_nac", "YOB"]),
        ("city", ["res_city_desc", "city name", "Municipio"]),
        ("house_number", ["street_number", "Hausnr."]),
        (None, ["V3", "q17b", "weight", "last_seen", "first_language"]),
    ],
)
def test_headings_in_several_languages(concept, headings):
    assert [meaning(heading).concept for heading in headings] == [concept] * len(headings)


def test_what_says_nothing_new_is_left_out(infer, people):
    count = len(people)
    twice = pd.concat([people, people[:50]], ignore_index=True)
    extras = twice.assign(
        id=range(count + 50),
        case=[f"C-{at + 100}" for at in range(count + 50)],
        token=[f"{at * 7919**3 % 10**12:x}" for at in range(count + 50)],
        cluster=twice.index % count,
        empty="",
        source="survey",
        copy=twice.town.str.upper(),
        gender=twice.sex.map({"F": 2, "M": 1}),
        full_name=twice.first_name + " " + twice.surname,
        address=twice.house_number + ", " + twice.street,
        initial=twice.first_name.str[0],
        birth_year=twice.dob.str[:4],
        age=2020 - twice.dob.str[:4].astype(int),
        remarks=["seen", "moved"] * (count // 2 + 25),
    )
    study = infer(a=extras)
    assert {field.replace("gender", "sex") for field in study.fields} == set(people.columns)
    assert study.lists["a"].id == "id"
    said = " ".join(study.notes)
    assert all(f"a.{column}" in said for column in set(extras.columns) - {"id", *study.fields})


def test_lists_in_two_languages_correspond(infer, people, prepare):
    other = people[200:]
    born = other.dob.str.split("-", expand=True)
    spanish = pd.DataFrame(
        {
            "Apellido": other.surname.str.upper(),
            "Nombre": other.first_name,
            "Sexo": other.sex.map({"F": "M", "M": "H"}),
            "Año nac.": born[0],
            "Mes nac.": born[1],
            "Día nac.": born[2],
            "Dirección": other.house_number + " " + other.street,
            "Teléfono": other.phone,
            "Nombre de la madre": other.first_name.to_numpy()[::-1],
        }
    )
    study = infer(a=people[:400], b=spanish)
    assert list(study.fields.values()) == ["given_name", "family_name", "date", "category", "phone", "text"]
    assert "Nombre de la madre" in " ".join(study.notes[-2:])
    outcome = prepare(study)
    assert [record[1:] for record in outcome.records("a")[200:]] == [
        record[1:] for record in outcome.records("b")[:200]
    ]


def test_columns_without_telling_headings_are_known_by_their_values(infer, people):
    order = list(people.columns[::-1])
    coded = people[200:].assign(sex=people.sex.map({"F": 0, "M": 1}))[order]
    a, b = (frame.set_axis([f"V{at}" for at in range(8)], axis=1) for frame in (people[:400], coded))
    study = infer(a=a, b=b)
    assert {recipes(study, "a")[field]: recipes(study, "b")[field] for field in study.fields} == {
        f"V{at}": f"V{7 - at}" for at in range(8)
    }
    kinds = {recipes(study, "a")[field]: kind for field, kind in study.fields.items()}
    assert [kinds[f"V{at}"] for at in (0, 1, 2, 3, 7)] == ["given_name", "family_name", "category", "date", "code"]


def test_given_names_of_an_unknown_language_are_known_by_the_sex_they_tell(infer, people):
    draw = random.Random(1)
    foreign = people.first_name.map({name: invented(draw, 4) for name in WOMEN + MEN})
    study = infer(a=pd.DataFrame({"x": people.surname, "y": foreign, "z": people.sex}))
    assert study.fields == {"y": "given_name", "x": "family_name", "z": "category"}


@pytest.mark.parametrize("form", ["{first_name} {surname}", "{surname}, {first_name}", "{surname} {first_name}"])
def test_a_name_in_one_column_meets_a_name_in_two(infer, people, prepare, form):
    whole = pd.DataFrame({"name": [form.format(**row) for row in people.to_dict("records")], "dob": people.dob})
    outcome = prepare(infer(a=people, b=whole))
    for field in ("first_name", "surname"):
        assert outcome.column(field, "a") == outcome.column(field, "b")


def test_two_surnames_stay_together(infer, people, prepare):
    second = people.surname.to_numpy()[::-1]
    a = pd.DataFrame({"nombres": people.first_name, "apellido1": people.surname, "apellido2": second})
    b = pd.DataFrame({"nombre completo": people.first_name + " " + people.surname + " " + second})
    c = pd.DataFrame({"nombres": people.first_name, "apellidos": people.surname + " " + second})
    for other in (b, c):
        study = infer(a=a, other=other)
        (field,) = [field for field in study.fields if study.fields[field] == "family_name"]
        outcome = prepare(study)
        assert outcome.column(field, "a") == outcome.column(field, "other")


def test_a_date_meets_a_year_and_an_age(infer, people):
    names, year = people[["first_name", "surname"]], people.dob.str[:4].astype(int)
    study = infer(a=people, b=names.assign(birth_year=year), c=names.assign(age=2010 - year, interviewed="2010-05-17"))
    assert study.fields["birth_year"] == "number"
    assert [recipes(study, name)["birth_year"] for name in "abc"] == [
        Derived(column="dob", part="year"),
        "birth_year",
        Derived(date="interviewed", age="age"),
    ]
    study = infer(a=people, b=names.assign(birth_year=year), c=people)
    assert (study.fields["dob"], recipes(study, "b")["dob"]) == ("date", Derived(year="birth_year"))


def test_a_column_about_the_record_and_not_the_person_is_left_out(infer, people):
    dated = [people.assign(entry_date=people.dob.sample(frac=1, random_state=seed).to_numpy()) for seed in (1, 2)]
    assert set(infer(a=dated[0], b=dated[1]).fields) == set(people.columns)


@pytest.mark.parametrize("other", ["employer", "depot"])
def test_the_address_of_a_workplace_does_not_stand_in_for_the_home(infer, people, other):
    work = people[["house_number", "street"]].sample(frac=1, random_state=1).reset_index(drop=True)
    payroll = people.rename(columns={column: f"mailing_{column}" for column in work}).join(work.add_prefix(f"{other}_"))
    found = recipes(infer(a=people, b=payroll), "b").values()
    assert {"mailing_house_number", "mailing_street"} <= set(found)
    assert not any(other in recipe for recipe in found)


def test_a_national_number_of_one_list_is_kept_if_it_finds_duplicates_there(infer, people):
    numbered = people.assign(ssn=people.phone.str[::-1])
    assert "ssn" not in infer(a=people, b=numbered).fields
    assert infer(a=people, b=pd.concat([numbered, numbered[:50]])).fields["ssn"] == "identifier"


def test_a_wide_list_of_events_is_compared_on_what_belongs_to_the_person(infer, people):
    draw = random.Random(2)
    events = pd.concat([people, people[:200]], ignore_index=True)
    events = events.rename(columns={"first_name": "author_name_first", "surname": "author_name_last"})
    events["badge"] = events.phone.str[:2:-1]
    for column in ("topic", "shelf", "batch", "desk", "series", "volume", "section", "agent_name_last"):
        events[column] = [invented(draw, 1) for _ in range(len(events))]
    events["team_name_last"] = events.author_name_last + "; " + events.agent_name_last
    fields = list(infer(a=events).fields)
    assert fields[0] == "author_name_first"
    assert set(fields) - {"team_name_last"} == set(events.columns[:9])


def test_a_folder_of_unlike_files_is_not_taken_for_one_list(write, tmp_path):
    write("all/a.csv", "first_name,surname,sex\nIlka,Dovrin,F\n")
    write("all/b.txt", "Nombre;Apellido;Sexo\nPem;Sarrow;H\n")
    with pytest.raises(InputError, match=r"shares few columns.*FOLDER/\*"):
        infer_study([str(tmp_path / "all")])


def test_the_order_of_lists_rows_and_columns_does_not_matter(infer, people):
    turned = people[::-1][people.columns[::-1]]
    one, other = infer(a=people, b=people[:300]), infer(b=turned[300:], a=turned)
    assert list(one.fields.items()) == list(other.fields.items())


def test_a_large_sorted_file_is_sampled_from_end_to_end(write, people, monkeypatch):
    monkeypatch.setattr(sample, "GLIMPSE_BYTES", 1_000)
    monkeypatch.setattr(sample, "MOST_ROWS", 160)
    path = write("a.csv", people.rename(columns={"sex": "z"}).sort_values("z").to_csv(index=False))
    assert not sample.take_sample("a", path).complete
    assert infer_study([path]).fields["z"] == "category"


def test_a_file_without_a_header_keeps_its_first_record(write, people, prepare):
    study = infer_study([write("a.csv", people.to_csv(index=False, header=False))])
    assert prepare(study).prepared.records == {"a": len(people)}
    assert people.surname[0] not in " ".join(study.notes)


def test_frames_of_every_kind_give_the_same_records(infer, people, prepare):
    import dask.dataframe as dd

    indexed = people.rename_axis("rec_id").assign(dob=pd.to_datetime(people.dob))
    mixed = indexed.assign(house_number=[int(one) if at % 2 else one for at, one in enumerate(people.house_number)])
    frames = {
        "pandas": mixed,
        "arrow": pa.Table.from_pandas(indexed, preserve_index=True),
        "dask/1": dd.from_pandas(indexed, 3),
    }
    outcome = prepare(infer(**frames))
    assert outcome.records("pandas") == outcome.records("arrow") == outcome.records("dask/1")
    assert outcome.column("record_id", "pandas")[:2] == ["0", "1"]


def test_lists_are_named_by_their_files(write):
    content = "name,sex\nIlka Dovrin,F\n"
    paths = [write(name, content) for name in ("2019/list.csv", "2020/list.csv", "wave.1.csv")]
    assert list(infer_study(paths).lists) == ["2019_list", "2020_list", "wave.1"]
    with pytest.raises(InputError, match="Two files would both be the list"):
        infer_study(paths[:1] * 2)
    with pytest.raises(InputError, match="21 lists; give 1 to 20"):
        infer_study([f"{at}.csv" for at in range(21)])
    with pytest.raises(InputError, match="no column that can be compared with another list"):
        infer_study([paths[0], write("other.csv", "colour,size\nred,3\n")])


@pytest.mark.slow
def test_the_public_sets_as_bare_files_give_the_records_of_their_studies(shared, prepare):
    paths = sorted(shared.glob("data/labelled/*/study.toml"))
    assert paths
    for path in paths:
        written = load_study(path)
        if "age" in written.fields:  # a study calls ranges of ages a category
            written.fields["age"] = "number"
        expected, found = prepare(written), prepare(infer_study([source.path for source in written.lists.values()]))
        kinds = {name: "code" if kind == "identifier" else kind for name, kind in found.prepared.fields.items()}
        assert kinds == expected.prepared.fields  # the studies call a national number a code
        assert found.records() == expected.records()
