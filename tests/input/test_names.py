"""Names as the world writes them: one cell at a time, and then with all the lists in view."""

import random
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.records.names.cutting import Cutter, KnownParts
from linkcount.pipeline.records.names.reading import WholeNames, read_names
from linkcount.pipeline.records.names.skeleton import skeletons
from linkcount.pipeline.records.names.spelling import Speller

CELLS = {
    "name": [
        ("Dr. Ilka Dovrin", "ilka dovrin"),
        ("Rev. Capt. Ilka Dovrin, PhD", "ilka dovrin"),
        ("DOVRIN, ILKA MS.", "ilka dovrin"),
        ("Bishop Dovrin", "bishop dovrin"),
        ("Tavi Dovrin, Jr.", "tavi dovrin jr"),
        ("DOVRIN II, Tavi", "tavi dovrin jr"),
        ("Sr. Tavi Dovrin", "tavi dovrin"),
        ("Tavi Senior", "tavi senior"),
        ("Junior Dovrin Filho", "junior dovrin jr"),
        ('Tavi Dovrin alias "El Pem"', "tavi dovrin|el pem dovrin"),
        ("Ilka Dovrin née Sarrow", "ilka dovrin|ilka sarrow"),
        ("Tavi Dovrin a.k.a. Pem Sarrow", "tavi dovrin|pem sarrow"),
        ("Tavi O'Dovrin (Sr)", "tavi odovrin sr"),
        ("NN masculino", ""),
        ("Persona sin identificar", ""),
        ("POR ESTABLECER", ""),
        ("Unknown male 12", ""),
        ("3 campesinos", ""),
        ("Unknown Dovrin", "dovrin"),
        ("Abdul Rahman bin Salem Al-Dovri", "abdulrahman salem dovri"),
        ("Abdul Dovrin", "abdul dovrin"),
        ("الشهيد عبد الرحمن بن سالم الدوري", "عبدالرحمن سالم دوري"),
        ("王秀英", "王 秀英"),
    ],
    "given_name": [
        ("Mrs", ""),
        ("Prince", "prince"),
        ("Sir Tavi", "tavi"),
        ("Al", "al"),
        ("Octavian (Tavi)", "octavian|tavi"),
        ("Abu Salem", "|abusalem"),
        ("Abd Allah", "abdullah"),
        ("秀 英", "秀英"),
    ],
    "family_name": [
        ("Dovrin Jr.", "dovrin jr"),
        ("Miss", "miss"),
        ("Dovrin (geb. Sarrow)", "dovrin|sarrow"),
        ("El-Dovri", "dovri"),
        ("Abu Dovri", "abudovri"),
    ],
}


@pytest.mark.parametrize("kind", CELLS)
def test_one_cell(kind):
    written = pa.array([cell for cell, _ in CELLS[kind]])
    together = read_names(written, text.words(written), kind).to_pylist()
    assert list(zip(written.to_pylist(), together, strict=True)) == CELLS[kind]
    alone = [read_names(written[k : k + 1], text.words(written[k : k + 1]), kind) for k in range(len(written))]
    assert pa.concat_arrays(alone).to_pylist() == together


def test_the_parts_of_one_cell():
    expected = {
        "DOVRIN, Octavian Pem (Tavi), Jr.": ["octavian pem|tavi", "octavian|tavi", "pem", "dovrin jr"],
        "Ilka van der Dovrin": ["ilka", "ilka", "", "van der dovrin"],
        "Abu Salem Dovri": ["|abusalem", "|abusalem", "", "dovri"],
        "欧阳秀英": ["秀英", "秀英", "", "欧阳"],
        "": ["", "", "", ""],
    }
    written = pa.array(list(expected))
    names = WholeNames.read(written, text.words(written))
    parts = [names.part(part).to_pylist() for part in ("given_name", "first_name", "middle_name", "family_name")]
    assert dict(zip(expected, map(list, zip(*parts, strict=True)), strict=True)) == expected


def test_any_text_is_read_without_a_fault():
    draw = random.Random(0)
    pieces = [*"(),|\"'[]«» \n", " jr", " alias ", "née ", "Mr ", "abu ", "王", "ال", "Ilka", " de ", "김", "unknown "]
    written = text.trim(pa.array(["".join(draw.choices(pieces, k=draw.randint(0, 8))) for _ in range(1000)]))
    whole = WholeNames.read(written, text.words(written))
    read = [read_names(written, text.words(written), kind) for kind in CELLS]
    for values in [*read, whole.part("given_name"), whole.part("family_name")]:
        assert not text.matches(values, r"^ | $|  |\| | \||\|$|\|\|").any()


SPELLINGS = {
    "Юрий": "Yuriy Iurii Jurij Yuri",
    "Щербаков": "Shcherbakov Scherbakoff",
    "Щербакова": "Shcherbakova",
    "Григорій": "Hryhorii Grigoriy",
    "Ευάγγελος": "Evangelos Evaggelos",
    "Χρήστος": "Christos Hristos",
    "محمد": "Mohammed Muhammad Mohamad",
    "محمود": "Mahmoud Mahmud",
    "حسين": "Hussein Husayn Hossein",
    "حسن": "Hassan Hasan",
    "الخطيب": "Khatib Alkhateeb",
    "رضا": "Reza Rida",
    "לוי": "Levi Levy",
    "लक्ष्मी": "Lakshmi Laxmi",
    "शर्मा": "Sharma",
    "이": "Lee Yi",
    "박": "Park Pak",
    "민준": "Minjun Minjoon",
    "秀英": "Xiuying",
    "曾": "Zeng",
}


def test_the_usual_latin_spellings_meet_their_word_and_no_other():
    rows = [text.words(pa.array([word, *latin.split()])) for word, latin in SPELLINGS.items()]
    speller = Speller.learn(Counter(pa.concat_arrays(rows).to_pylist()))
    respelt = [set(speller.respell(row, "given_name").to_pylist()) for row in rows]
    assert [forms for forms in respelt if len(forms) > 1] == []
    assert len(set.union(*respelt)) == len(SPELLINGS)


def test_a_spelling_goes_to_the_word_that_no_other_accounts_for():
    speller = Speller.learn(Counter({"عمر": 900, "عمار": 200, "omar": 900, "ammar": 200}))
    omar, ammar, *native = speller.respell(pa.array(["omar", "ammar", "عمر", "عمار"]), "given_name").to_pylist()
    assert [omar, ammar] == native
    assert omar != ammar


def test_a_skeleton_is_the_same_in_any_script():
    found = skeletons(text.words(pa.array(["Khaled al-Qasim", "خالد القاسم", "Халед Касим", "Tavi Dovrin"])))
    assert len(set(found.to_pylist()[:3])) == 1
    assert found[0] != found[3]


def invented(draw, count, letters="bdgklmnprstvz", vowels="aeiou"):
    return ["".join(draw.choice(letters) + draw.choice(vowels) for _ in range(3)) for _ in range(count)]


@pytest.mark.parametrize("forms", [["{0} {1}"], ["{1} {0}"], ["{0} {1}", "{1} {0}"], ["{0} {1}", "camarada {0} {1}"]])
def test_each_whole_name_is_cut_where_its_words_say(forms):
    draw = random.Random(1)
    pools = invented(draw, 60), invented(draw, 200)
    people = [[" ".join(draw.sample(pool, draw.randint(1, 2))) for pool in pools] for _ in range(1500)]
    known = KnownParts.of(*map(pa.array, zip(*people[:500], strict=True)))
    names = pa.array([draw.choice(forms).format(*person) for person in people[500:]])
    given, family = Cutter.learn(known, names).cut(names)
    cut = zip(given.to_pylist(), family.to_pylist(), people[500:], strict=True)
    assert sum([one, other] == person for one, other, person in cut) >= 980


def test_a_name_without_spaces_is_parted_by_known_parts():
    known = KnownParts.of(pa.array(["ilka", "tavi", "修"]), pa.array(["dovrin", "sarrow", "欧阳"]))
    names = pa.array(["dovrinilka", "tavisarrow", "欧阳修", "tavi", "taviorlen"])
    assert known.parted(names).to_pylist() == ["dovrin ilka", "tavi sarrow", "欧阳 修", "tavi", "taviorlen"]
    assert known.beside(names).parted(names)[-1].as_py() == "tavi orlen"


@pytest.fixture(scope="module")
def people():
    draw = random.Random(2)
    given, family, towns = (invented(draw, count, "bdgklmnprstvz", "aou") for count in (40, 150, 30))
    rows = [
        [*draw.sample(given, 2), draw.choice(family), f"{draw.randint(1930, 2005)}-03-{draw.randint(1, 28):02}"]
        for _ in range(400)
    ]
    return pd.DataFrame(rows, columns=["given", "father", "family", "dob"]).assign(town=draw.choices(towns, k=400))


def test_a_chain_in_another_script_under_an_unknown_heading_meets_the_parts(people, prepare, tmp_path):
    cyrillic = str.maketrans("bdgklmnprstvzaou", "бдгклмнпрствзаоу")
    a = people.rename(columns={"given": "first_name", "father": "father_name", "family": "surname"})
    b = people[["dob"]].assign(town=people.town, q7=(people.given + " " + people.father + " " + people.family))
    b["q7"] = b.q7.str.translate(cyrillic)
    outcome = prepare(infer_study({"a": a, "b": b}, Folder.at(tmp_path)))
    for field in ("first_name", "father_name", "surname"):
        assert outcome.column(field, "b") == outcome.column(field, "a") == a[field].tolist()


def test_columns_of_suffixes_and_further_names_join_the_name(people, prepare, tmp_path):
    a = people[["dob"]].assign(first_name=people.given, surname=people.family, nickname="Pem", maiden_name="Sarrow")
    a["suffix"] = ["Jr.", "Sr."] * 200
    b = people[["dob"]].assign(first_name=people.given, surname=people.family)
    outcome = prepare(infer_study({"a": a, "b": b}, Folder.at(tmp_path)))
    assert outcome.column("first_name", "a")[0] == f"{people.given[0]}|pem"
    assert outcome.column("surname", "a")[0] == f"{people.family[0]} jr|sarrow"
