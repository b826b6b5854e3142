"""Every Arrow type becomes the text that a person would read, or is refused by name."""

import datetime as dt
import re
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.records.originals import original_rows
from linkcount.pipeline.records.readers.column_text import as_text
from linkcount.pipeline.records.text_table import read_text_table
from tests.input.saving import as_ods, as_parquet, as_workbook, as_xls, study

WORDS = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=6)
SECONDS = st.datetimes(dt.datetime(1900, 1, 2), dt.datetime(2030, 1, 1)).map(lambda one: one.replace(microsecond=0))
MOMENTS = SECONDS | SECONDS.map(lambda one: one.replace(hour=0, minute=0, second=0))
UNITS = ("s", "ms", "us", "ns")


def clock(moment):
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def decimals(kind):
    numbers = st.integers(1 - 10 ** min(kind.precision, 20), 10 ** min(kind.precision, 20) - 1)
    return numbers.map(lambda one: Decimal(one).scaleb(-kind.scale)).map(lambda one: (one, f"{one.normalize():f}"))


def floats(width):
    def written(one):
        shortest = Decimal(str(np.dtype(f"f{width // 8}").type(one)))
        return str(int(one)) if one.is_integer() else f"{shortest:f}"

    return st.floats(-1024, 1024, width=width).map(lambda one: (one, written(one)))


# Each type, with its values and what they should read as.
LEAVES = {
    pa.null(): st.just((None, None)),
    pa.bool_(): st.booleans().map(lambda one: (one, "true" if one else "false")),
    **{
        pa.from_numpy_dtype(name): st.integers(np.iinfo(name).min, np.iinfo(name).max).map(lambda one: (one, str(one)))
        for name in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
    },
    **{kind: floats(kind.bit_width) for kind in (pa.float16(), pa.float32(), pa.float64())},
    **{
        kind: decimals(kind)
        for kind in (pa.decimal32(9, 2), pa.decimal64(12, -2), pa.decimal128(38, 10), pa.decimal256(50, 0))
    },
    **{kind: WORDS.map(lambda one: (one, one)) for kind in (pa.string(), pa.large_string(), pa.string_view())},
    **{kind: WORDS.map(lambda one: (one.encode(), one)) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())},
    pa.binary(24): WORDS.map(lambda one: (one.encode().ljust(24, b"\0"), one)),
    **{kind: st.dates().map(lambda one: (one, one.isoformat())) for kind in (pa.date32(), pa.date64())},
    **{pa.timestamp(unit): MOMENTS.map(lambda one: (one, clock(one))) for unit in UNITS},
    **{
        pa.timestamp("ms", zone): MOMENTS.map(lambda one: one.replace(tzinfo=dt.UTC)).map(
            lambda one, zone=zone: (one, clock(one.astimezone(ZoneInfo(zone))))
        )
        for zone in ("UTC", "America/Bogota", "Asia/Tokyo")
    },
    **{
        kind: SECONDS.map(lambda one: (one.time(), one.time().isoformat()))
        for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))
    },
    **{pa.duration(unit): st.integers(2, 9999).map(lambda n: (dt.timedelta(n), f"{n} days")) for unit in UNITS},
    pa.month_day_nano_interval(): st.just(((14, 3, 90 * 10**9), "14 months 3 days 0:01:30")),
}


def lists_of(kind, cells):
    def joined(items):
        return [value for value, _ in items], " ".join(text for _, text in items if text)

    items = cells | st.just((None, None))
    makers = (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    pairs = st.tuples(items, items).map(joined)
    return st.sampled_from(
        [
            *((make(kind), st.lists(items, max_size=3).map(joined)) for make in makers),
            (pa.list_(kind, 2), pairs),
            (pa.list_(pa.struct({"a": kind, "b": kind})), pairs.map(lambda two: ([tuple(two[0])], two[1]))),
            (pa.map_(pa.string(), kind), items.map(lambda one: ([("k", one[0])], f"k {one[1] or ''}".strip()))),
        ]
    )


@pytest.mark.parametrize("leaf", LEAVES, ids=str)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_every_type_reads_as_a_person_would_read_it(leaf, data):
    kind, cells = leaf, LEAVES[leaf]
    depth = data.draw(st.integers(0, 2))
    for _ in range(depth):
        kind, cells = data.draw(lists_of(kind, cells))
    values, expected = zip(*data.draw(st.lists(cells | st.just((None, None)), min_size=2, max_size=5)), strict=True)
    plain = pa.array(values, kind)
    forms = [plain, pa.DictionaryArray.from_arrays(pa.array(range(len(plain)), pa.int8()), plain)]
    if not depth and "view" not in str(kind):
        forms.append(pa.RunEndEncodedArray.from_arrays(range(1, len(plain) + 1), plain))
    for form in forms:
        table = pa.table({"x": pa.chunked_array([form[:1], form[1:]])})
        assert as_text(table)["x"].to_pylist() == list(expected)


def test_the_types_above_are_all_that_arrow_has():
    nested = ("LIST", "LARGE_LIST", "LIST_VIEW", "LARGE_LIST_VIEW", "FIXED_SIZE_LIST", "STRUCT", "MAP", "DICTIONARY")
    others = {*nested, "RUN_END_ENCODED", "SPARSE_UNION", "DENSE_UNION", "INTERVAL_MONTHS", "INTERVAL_DAY_TIME"}
    assert {one.name for one in pa.types.TypesEnum} - others == {pa.types.TypesEnum(one.id).name for one in LEAVES}


def test_extension_types_and_dates_past_the_calendar():
    known = uuid.UUID(int=5)
    table = pa.table(
        {
            "uuid": pa.array([known.bytes], pa.uuid()),
            "bool": pa.array([1], pa.bool8()),
            "json": pa.array(["[1]"], pa.json_()),
            "month": pa.array(pd.Series([pd.Period("1985-03")])),
            "far": pa.array([19_850_315], pa.date32()),
            "before": pa.array([-(10**11)], pa.timestamp("s")),
        }
    )
    expected = [str(known), "true", "[1]", "1985-03", "out of range", "out of range"]
    assert list(as_text(table).to_pylist()[0].values()) == expected


@pytest.mark.parametrize(
    "column",
    [
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]),
        pa.array([0], pa.timestamp("s", "No/Where")),
        pa.array([b"Mu\xf1oz"]).view(pa.string()),
        pa.array([[b"Mu\xf1oz"]]),
        pa.array([b"Mu\xf1oz"]).dictionary_encode(),
        pa.array(["Orlen".encode("utf-16-le")]),
    ],
    ids=lambda column: str(column.type),
)
def test_what_is_no_text_is_refused_by_name(column):
    with pytest.raises(InputError, match="column 'surname'"):
        as_text(pa.table({"surname": column}))


def test_bytes_are_text_or_refused_and_never_compared_as_hex(prepare, write, tmp_path):
    table = pa.table({"id": [b"\x00\xff", b"\x01\xfe"], "name": [b"Orlen", b"Mu\xf1oz"], "photo": [b"\x89\x00", None]})
    path = write("a.parquet", as_parquet(table))
    with pytest.raises(InputError, match=r"a\.parquet: column 'name' holds bytes.*`encoding`"):
        prepare(study(path, {"name": "name"}))
    outcome = prepare(study(path, {"name": "name"}, encoding="cp1252"))
    assert outcome.column("name") == ["orlen", "munoz"]
    assert next(original_rows(outcome.work.study, outcome.work.folder, "a"))[1]["photo"].to_pylist() == ["8900", None]

    table = table.set_column(1, "name", [[b"Orlen", "Muñoz".encode()]])
    outcome = prepare(study(write("a.parquet", as_parquet(table)), {"name": "name"}, id="id"))
    assert outcome.records() == [("00ff", "orlen"), ("01fe", "munoz")]

    frame = pd.DataFrame({"surname": [b"Mu\xf1oz", b"Orlen", "Pem", b"Pem"] * 5})
    with pytest.raises(InputError, match="column 'surname' holds bytes"):
        prepare(infer_study({"a": frame}, Folder(str(tmp_path / "inputs"))))


def test_decimal_codes_and_int96_dates(prepare, write):
    days = [dt.datetime(1985, 3, 15), dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)]
    table = pa.table({"zip": pa.array([10158, 0, 7], pa.decimal128(38, 10)), "born": days})
    path = write("a.parquet", as_parquet(table, use_deprecated_int96_timestamps=True, store_schema=False))
    outcome = prepare(study(path, {"zip": "code", "born": "date"}))
    assert outcome.column("zip") == ["10158", "0", "7"]
    assert outcome.column("born") == ["19850315", None, None]
    assert outcome.quality("born").impossible == 2


def test_a_number_among_a_frames_dates_stays_a_number():
    frame = pd.DataFrame({"born": [dt.datetime(1985, 3, 15), 1990, None]})
    assert read_text_table(frame, ["born"])["born"].to_pylist() == ["1985-03-15", "1990", ""]


@pytest.mark.parametrize("from_1904", [False, True])
@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_count_of_days_starts_at_the_workbooks_epoch(prepare, write, ending, from_1904):
    count = (dt.date(1985, 3, 15) - (dt.date(1904, 1, 1) if from_1904 else dt.date(1899, 12, 30))).days
    rows = [["name", "born"], ["Ilka", count], ["Pem", dt.date(1990, 1, 2) if ending == "xlsx" else "1990-01-02"]]
    if ending == "xlsx":
        content = as_workbook({"a": rows}, date_1904=from_1904)
    elif ending == "xls":
        content = as_xls(rows, from_1904)
    else:
        content = as_ods(rows, '<table:null-date table:date-value="1904-01-01"/>' * from_1904)
    assert prepare(study(write(f"a.{ending}", content), {"born": "date"})).column("born") == ["19850315", "19900102"]


def test_one_overlong_value_in_bare_files_is_refused_and_prose_is_left_out(prepare, write):
    names = [f"Orlen{chr(97 + at % 20)}" for at in range(60)]
    path = write("a.csv", {"surname": ["x" * 2_001, *names[1:]], "story": [f"{name} said " * 300 for name in names]})
    found = infer_study([path])
    assert list(found.fields) == ["surname"]
    with pytest.raises(InputError, match=re.escape("row 2: column 'surname' is longer than the limit of 2,000")):
        prepare(found)
