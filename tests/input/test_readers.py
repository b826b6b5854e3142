import bz2
import csv
import datetime
import gzip
import json
import lzma
import random

import pyarrow as pa
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.originals import original_rows
from linkcount.pipeline.records.readers import json_lines
from linkcount.pipeline.records.text_table import read_text_table
from tests.input.saving import as_csv, as_ods, as_parquet, as_workbook, as_xls, as_zip

HEADER = ["rec_id", "family name", "Date of birth", "postcode"]
ROWS = [
    ["007", "Muñoz, José", "1985-03-15", "01252"],
    ["7", "Peña García", "1990-01-02", "90210"],
    ["x9", 'O\'Neil "Red"', "", "00042"],
]
FIELDS = {"family name": "family_name", "Date of birth": "date", "postcode": "code"}
EXPECTED = [
    ("007", "19850315", "munoz jose", "01252"),
    ("7", "19900102", "pena garcia", "90210"),
    ("x9", None, "oneil|red", "00042"),
]
SECRET = "Zyxwvut"


TABLE = [HEADER, *ROWS]
PLAIN = as_csv(TABLE)
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
TYPED = [[*row[:2], datetime.date.fromisoformat(row[2]) if row[2] else None, row[3]] for row in ROWS]
TYPED_TABLE = pa.table(list(zip(*TYPED, [None] * 4, strict=True)), HEADER)
FORMS = {
    "plain.csv": PLAIN,
    "semicolons.csv": as_csv(TABLE, delimiter=";"),
    "tabs.tsv": as_csv(TABLE, delimiter="\t"),
    "pipes.txt": as_csv(TABLE, delimiter="|"),
    "quoted.csv": as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "escaped.csv": as_csv(TABLE, doublequote=False, escapechar="\\"),
    "padded.csv": as_csv(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows.csv": as_csv(TABLE, lineterminator="\r\n").encode("cp1252") + b"\x1a",
    "old mac.csv": as_csv(TABLE, lineterminator="\r"),
    "doubled line ends.csv": as_csv(TABLE, lineterminator="\r\r\n"),
    "bom.csv": PLAIN.encode("utf-8-sig"),
    "unicode.txt": as_csv(TABLE, delimiter="\t").encode("utf-16"),
    "no last line end.csv": PLAIN.rstrip(),
    "title.csv": "Victims, 1985,,\n,,,\n" + PLAIN,
    "comments.csv": "# Exported: today\n\n" + PLAIN,
    "hint.csv": "sep=;\n" + as_csv(TABLE, delimiter=";"),
    "groups.csv": "Record,Person,,Place\n" + PLAIN,
    "gaps.csv": as_csv([HEADER, ROWS[0], [], ["  "], ROWS[1], [""] * 4, ROWS[2], [""] * 4, ["Total", "3", "", ""]]),
    "two rows.csv": "rec_id,Person,,postcode\n,family name,Date of birth,\n" + as_csv(ROWS),
    "two rows.xlsx": as_workbook({"a": [["Title"], ["rec_id", "Person", "", "postcode"], ["", *HEADER[1:3]], *TYPED]}),
    "fenced.csv": f"```csv\n{PLAIN}```\n",
    "carets.psv": as_csv(TABLE, delimiter="^"),
    "a.xls": as_xls(TABLE, from_1904=False),
    "a.ods": as_ods(TABLE),
    "units.csv": as_csv([HEADER, ["", "(in full)", "yyyy-mm-dd", "-"], *ROWS]),
    "footnotes.csv": PLAIN + '\nSource: the registry, 1999\n"* one is doubtful",,,\n',
    "joined.csv": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "trailing separator.csv": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "shouted.csv": as_csv(
        [
            [" REC_ID", "FAMILY_NAME ", "DateOf\nBirth", "Post Code"],
            *([f" {cell.upper()} " if at else f"{cell} " for at, cell in enumerate(row)] for row in ROWS),
        ]
    ),
    "reversed.csv": as_csv(row[::-1] for row in [HEADER, *ROWS]),
    "a.csv.gz": gzip.compress(PLAIN.encode()),
    "a.csv.bz2": bz2.compress(PLAIN.encode()),
    "a.csv.xz": lzma.compress(PLAIN.encode()),
    "a.csv.zst": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
    "a.zip": as_zip(
        {"1.csv": as_csv([HEADER, ROWS[0]]), "2.csv": as_csv([HEADER, *ROWS[1:]]), "__MACOSX/._1.csv": "x"}
    ),
    "a.jsonl": "".join(json.dumps(one) + "\n" for one in OBJECTS),
    "mixed.jsonl": "\n\n".join(json.dumps(one) for one in OBJECTS).replace('"7"', "7").replace(': ""', ": null"),
    "array.json": json.dumps(OBJECTS, indent=1),
    "a.parquet": as_parquet(TYPED_TABLE),
    "stamps.parquet": as_parquet(
        TYPED_TABLE.set_column(2, HEADER[2], TYPED_TABLE[2].cast("timestamp[ns]")), row_group_size=2
    ),
    "no ending": as_parquet(TYPED_TABLE),
    "a.parquet.zst": pa.compress(as_parquet(TYPED_TABLE), "zstd", asbytes=True),
    "a.parquet.gz": gzip.compress(as_parquet(TYPED_TABLE)),
    "a.xlsx.xz": lzma.compress(as_workbook({"a": [HEADER, *TYPED]})),
    "packed twice.zip": as_zip({"a.csv.gz": gzip.compress(PLAIN.encode())}),
    "parquet.zip": as_zip({"a.parquet": as_parquet(TYPED_TABLE)}),
    "workbook without an ending": as_workbook({"a": [HEADER, *TYPED]}),
    "stray cell.csv": as_csv([*([*row, "", "", ""] for row in TABLE), [""] * 6 + ["x"]]),
    "brackets [1].csv": PLAIN,
    "a.xlsx": as_workbook(
        {"Read me": [["Exported today"]], "People": [["Title"], [], HEADER, *TYPED], "Empty": []}, 2, 1
    ),
}


def study(path, fields=FIELDS, **settings):
    return {"lists": {"a": {"path": path, "id": "rec_id", **settings}}, "fields": fields}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(prepare, write, name):
    assert prepare(study(write(name, FORMS[name]))).records() == EXPECTED


def test_saving_a_file_another_way_changes_no_made_id(prepare, write):
    names = ["plain.csv", "windows.csv", "shouted.csv", "reversed.csv", "a.parquet", "a.xlsx", "mixed.jsonl"]
    ids = {tuple(prepare(study(write(name, FORMS[name]), id=None)).column("record_id")) for name in names}
    assert len(ids) == 1
    assert len(set(*ids)) == 3


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Иван Петров", "Мария Ошкун"]),
        ("cp1256", ["محمد علي", "فاطمة حسن"]),
        ("cp1252", ["Müller", "Weiß"]),
        ("cp1252", ["JOSÉ MARÍA MUÑOZ", "ÁNGEL PEÑA HERNÁNDEZ"]),
        ("cp1250", ["MICHAŁ WAŁĘSA", "GRAŻYNA ŚWIĄTEK"]),
        ("cp1253", ["ΓΕΩΡΓΙΟΣ ΠΑΠΑΔΟΠΟΥΛΟΣ", "ΕΛΕΝΗ ΝΙΚΟΛΑΟΥ"]),
        ("cp866", ["ИВАН ПЕТРОВ", "Мария Ошкун"]),
        ("cp874", ["สมชาย ใจดี", "สุดา แสงทอง"]),
        ("cp1252", ["José"]),
        ("gbk", ["王小明", "张伟"]),
    ],
)
def test_the_encoding_is_found_from_words_far_down_the_file(prepare, write, encoding, names):
    content = "rec_id,name\n" + "".join(f"{at},{'Smith' * 50}\n" for at in range(5_000))
    content += "".join(f"x{at},{name}\n" for at, name in enumerate(names))
    found, expected = (prepare(study(write("a.csv", content, one), {"name": "name"})) for one in (encoding, "utf-8"))
    assert found.column("name")[-2:] == expected.column("name")[-2:]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("mac-roman", "José Muñoz\nInés Hernández"),
        ("mac-roman", "Jürgen Müller\nKäthe Köhler"),
        ("cp850", "JOSÉ MUÑOZ\nINÉS HERNÁNDEZ"),
        ("cp737", "Γεώργιος Παπαδόπουλος\nΕλένη Νικολάου"),
    ],
)
def test_an_encoding_that_cannot_be_found_is_asked_for(prepare, write, encoding, names):
    content = f"name\n{names}\n"
    with pytest.raises(InputError, match=r"make no sense.*`encoding`"):
        prepare(study(write("a.csv", content, encoding), {"name": "name"}, id=None))
    told = prepare(study("a.csv", {"name": "name"}, id=None, encoding=encoding))
    assert told.records() == prepare(study(write("b.csv", content), {"name": "name"}, id=None)).records()


def test_group_names_tell_whose_a_column_is(write):
    content = (
        "id,Person,,Mother,,Birth,\n,First name,Surname,First name,Town,Year,Place\n1,Pem,Orlen,Ilka,Leeds,1990,York\n"
    )
    names = ["id", "Person First name", "Surname", "Mother First name", "Mother Town", "Birth Year", "Birth Place"]
    assert list(read_text_table(write("a.csv", content), names).to_pylist()[0].values()) == (
        ["1", "Pem", "Orlen", "Ilka", "Leeds", "1990", "York"]
    )


@pytest.mark.parametrize("cell", ["x\\,y", "x\\", "\\N", 'x\\"y', "c:\\\\x"])
@pytest.mark.parametrize("dialect", [{}, {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}])
def test_a_backslash_is_text_unless_the_file_escapes_with_it(write, cell, dialect):
    rows = [["a", "b", "c"], ["1", cell, "z"], *[["2", "plain", "z"]] * 50, ["3", 'say "hi"', "z"]]
    assert read_text_table(write("a.csv", as_csv(rows, **dialect)), ["b"])["b"].to_pylist() == [r[1] for r in rows[1:]]


def test_rows_that_are_no_records_are_counted(prepare, write):
    outcome = prepare(study(write("a.csv", FORMS["gaps.csv"] + "8,,,\n")))
    quality = outcome.prepared.quality["a"]
    assert (quality.records, quality.empty_rows, quality.total_rows, quality.blank_records) == (4, 4, 1, 1)
    assert len(outcome.work.warnings) == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_file_cut_among_tasks_gives_the_rows_that_python_reads(prepare, write, seed):
    draw = random.Random(seed)
    cells = ["plain", "a,b", 'say "hi"', "two\nlines", '\n1,"x",y\n' * 30, "é\r\n", '"', ""]
    rows = [[str(at), f"n{at}", draw.choice(cells)] for at in range(400)]
    content = as_csv([["rec_id", "name", "note"], *rows], lineterminator=draw.choice(["\n", "\r\n"]))
    outcome = prepare(
        study(write("a.csv", content.replace(",plain", ",5'10\" tall")), {"name": "name"}), task_bytes=30_000
    )
    assert outcome.labels.count("read") > 8
    assert outcome.records() == [(row[0], row[1]) for row in rows]
    assert max(part.size for part in outcome.prepared.parts) <= 30_000 / 8

    write("a.csv", content + as_csv([["3", "again", ""]]))
    with pytest.raises(InputError, match="rows 5, 402 of"):
        prepare(study("a.csv", {"name": "name"}), task_bytes=30_000)


def test_a_record_that_starts_like_a_total_is_kept(prepare, write):
    assert prepare(study(write("a.csv", PLAIN + "Total,Orlen,,\n"))).column("record_id")[-1] == "Total"


def test_apostrophes_are_never_taken_for_quotation_marks(write):
    content = "a;b;c\n'=1;'t Hart;x\n2;\"O'Neil; Pat\";y\n"
    assert read_text_table(write("a.csv", content), ["b"])["b"].to_pylist() == ["'t Hart", "O'Neil; Pat"]


def test_a_compressed_file_is_read_in_small_blocks(prepare, write):
    rows = [[str(at), f"n{at}", "x\ny"] for at in range(1_000)]
    path = write("a.csv.gz", gzip.compress(as_csv([["rec_id", "name", "note"], *rows]).encode()))
    outcome = prepare(study(path, {"name": "name"}), task_bytes=30_000)
    assert outcome.records() == [(row[0], row[1]) for row in rows]
    assert len(outcome.prepared.parts) > 4


def test_folders_globs_and_partitions(prepare, write):
    write("a/region=North/1.csv", "rec_id,name\n1,Ilka\n")
    write("a/region=South%20East/2.parquet", as_parquet(pa.table({"NAME": ["Pem"], "rec_id": [2.0]})))
    write("a/_SUCCESS", "")
    write("a/README.txt", "Two files")
    for path in ("a", "a/*/*"):
        records = prepare(study(path, {"name": "name", "region": "category"})).records()
        assert records == [("1", "ilka", "north"), ("2", "pem", "south east")]


def test_a_text_file_in_a_folder_is_read_or_refused_and_never_dropped(prepare, write):
    write("a/1.csv", "name,sex\nIlka,F\n")
    write("a/2.txt", "name\tsex\nPem\tM\n")
    assert prepare(study("a", {"name": "name"}, id=None)).column("name") == ["ilka", "pem"]
    write("a/3.txt", "Sent in May\nby the registry\n")
    with pytest.raises(InputError, match=r"3\.txt has none of the list's columns"):
        prepare(study("a", {"name": "name"}, id=None))


def test_a_list_on_an_object_store(prepare):
    import fsspec

    fsspec.filesystem("memory").pipe({"/lists/a/1.csv": PLAIN.encode(), "/lists/b.parquet": FORMS["a.parquet"]})
    assert (
        prepare(study("memory://lists/a")).records() == prepare(study("memory://lists/b.parquet")).records() == EXPECTED
    )


def test_nested_values_and_long_numbers(prepare, write):
    objects = [{"rec_id": 12345678901234567891 + at, "name": {"given": ["Ana", "Luz"]}} for at in range(2)]
    fields = {"name.given": "given_name"}
    records = prepare(study(write("a.jsonl", "\n".join(map(json.dumps, objects))), fields)).records()
    assert records == [("12345678901234567891", "ana luz"), ("12345678901234567892", "ana luz")]
    table = pa.Table.from_pylist([{"rec_id": 5e12, "name": {"given": "Ana", "family": "Orlen"}}])
    assert prepare(study(write("a.parquet", as_parquet(table)), fields)).records() == [("5000000000000", "ana")]


def test_json_keys_come_from_the_top_of_the_file(prepare, write):
    lines = [json.dumps({"name": "x" * 1_000})] * 4_200 + [json.dumps({"name": "Pem", "sex": "M"})]
    with pytest.raises(InputError, match="has no column 'sex'"):
        prepare(study(write("a.jsonl", "\n".join(lines)), {"sex": "category"}, id=None))
    assert (
        prepare(study(write("a.jsonl", "\n".join(lines[200:])), {"sex": "category"}, id=None)).column("sex")[-1] == "m"
    )


def test_blank_and_repeated_headings_are_named_by_position(write):
    names = ["name (column 1)", "column 2", "name (column 3)"]
    assert read_text_table(write("a.csv", "name,,name\nIlka,7,Orlen\n"), names).to_pylist() == [
        dict(zip(names, ["Ilka", "7", "Orlen"], strict=True))
    ]


def test_an_encoding_that_is_not_unicode_is_named(prepare, write):
    assert "cp1252" in " ".join(prepare(study(write("a.csv", FORMS["windows.csv"]))).prepared.notes)


def test_several_sheets_of_records_need_a_choice(prepare, write):
    path = write("a.xlsx", as_workbook({"2019": [HEADER, *TYPED[:1]], "2020": [HEADER, *TYPED[1:]]}))
    with pytest.raises(InputError, match=r"several sheets: 2019, 2020.*`sheet`"):
        prepare(study(path))
    assert prepare(study(path, sheet="2020")).records() == prepare(study(path + "#2020")).records() == EXPECTED[1:]


BAD = {
    "long row.csv": (PLAIN + f"4,{SECRET},x,y,z\n", "row 5 has 5 cells where the header has 4"),
    "short row.csv": ("Title\n" + PLAIN + f"\n4,{SECRET}\n", "row 7 has 2 cells"),
    "open quote.csv": (as_csv([HEADER, ROWS[1]]) + f'4,x,,"{SECRET}\n5,y,,1\n', "row 3: a quotation mark"),
    "two stray quotes.csv": (PLAIN + f'4,"{SECRET},,1\n5,"y,,1\n', "row 5: a quotation mark"),
    "blank id.csv": (PLAIN + f",{SECRET},,\n", "'rec_id' is blank in row 5"),
    "repeated id.csv": (PLAIN + f"{SECRET},a,,\n\n{SECRET} ,b,,\n", "list 'a'.*'rec_id'.*rows 5, 7 of"),
    "long value.csv": (PLAIN + f"4,{SECRET * 400},,\n", "row 5: column 'family name' is longer than the limit"),
    "wide.csv": (",".join(f"c{at}" for at in range(2_001)) + "\n", "2,001 columns, and the limit is 2,000"),
    "no header.csv": (f"1,{SECRET},1990-01-01,1\n2,b,1990-01-02,2\n", "seems to have no header"),
    "twice.csv": (
        f"rec_id,postcode,Postcode ,family name,Date of birth\n1,2,3,{SECRET},\n".replace("Postcode", "postcode"),
        "could be",
    ),
    "empty.csv": ("", "is empty"),
    "header only.csv": (as_csv([HEADER]), "has no records"),
    "cut.csv.gz": (gzip.compress(PLAIN.encode())[:-12], "damaged"),
    "plain.csv.gz": (SECRET + PLAIN, "damaged"),
    "cut.parquet": (FORMS["a.parquet"][:-20], "damaged"),
    "text.xlsx": (SECRET + PLAIN, "not a workbook"),
    "binary.csv": (FORMS["a.xlsx"], "is not text"),
    "broken.jsonl": (FORMS["a.jsonl"] + f'{{"rec_id": "{SECRET}\n', "row 4 is not valid JSON"),
    "r.rds": (SECRET, "cannot read .rds files"),
    "by name.json": (json.dumps({SECRET: {"born": 1990}, "Pem": {"born": 1991}}), "is one JSON object"),
    "deflate64.zip": (as_zip({"a.csv": PLAIN}).replace(b"\x14\0\0\0\0\0", b"\x14\0\0\0\x09\0"), "Deflate64"),
    "password.zip": (as_zip({"a.csv": PLAIN}).replace(b"\x14\0\0\0\0\0", b"\x14\0\x01\0\0\0"), "has a password"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_by_position_and_never_by_value(prepare, write, name):
    content, message = BAD[name]
    with pytest.raises(InputError, match=message) as caught:
        prepare(study(write(name, content)))
    assert SECRET not in str(caught.value)
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_row_or_an_array_past_its_limit_is_refused(prepare, write, monkeypatch):
    with pytest.raises(InputError, match=r"row 5: .*limit of 16 MB"):
        prepare(study(write("a.csv.gz", gzip.compress(PLAIN.encode() + b"x" * 2**25, 1))), task_bytes=2**26)
    monkeypatch.setattr(json_lines, "MAX_ARRAY_BYTES", 100)
    with pytest.raises(InputError, match="one JSON array of over"):
        prepare(study(write("a.json", FORMS["array.json"])))


def test_a_wrong_encoding_setting_is_refused(prepare, write):
    with pytest.raises(InputError, match=r"is not utf-8 text\. Set `encoding`"):
        prepare(study(write("a.csv", FORMS["windows.csv"]), encoding="utf-8"))


def test_original_rows_come_back_beside_their_ids(prepare, write):
    write("a/1.csv", FORMS["gaps.csv"])
    write("a/2.csv", "family name,note\n,only a note\n")
    outcome = prepare(study("a", id=None))
    blocks = list(original_rows(outcome.work.study, outcome.work.folder, "a"))
    assert [one for ids, _ in blocks for one in ids.to_pylist()] == outcome.column("record_id")
    rows = [list(row.values()) for row in pa.concat_tables(table for _, table in blocks).to_pylist()]
    assert rows == [*([*row, None] for row in ROWS), [None, "", None, None, "only a note"]]

    write("a/2.csv", "family name,note\nOrlen,\n")
    with pytest.raises(InputError, match="has changed since the run"):
        next(original_rows(outcome.work.study, outcome.work.folder, "a"))


def test_small_tables_are_read_as_given(write):
    table = read_text_table(write("a.csv", FORMS["gaps.csv"]), ["REC_ID"], ("note",), row="row")
    assert table.to_pydict() == {"REC_ID": ["007", "7", "x9"], "note": ["", "", ""], "row": [2, 5, 7]}
    assert read_text_table(pa.table({"n": [1.0, None]}), ["n"]).to_pydict() == {"n": ["1", ""]}
    with pytest.raises(InputError, match="no column 'entity'"):
        read_text_table(pa.table({"n": [1]}), ["entity"])
