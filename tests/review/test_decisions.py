import random
from collections import defaultdict
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.pairs import COLUMNS, read_decisions
from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.results.review.explain import explain
from linkcount.pipeline.stages import resolve as resolve


def test_twins_part_and_a_woman_under_two_surnames_is_joined(town, out):
    before = town.entities(out)
    assert before["census 007"] == before["health twin"] == before["tax vague"]
    assert before["census woman"] != before["health wed"]
    rows = ["census 007 health twin different", "health wed census woman same", "census woman health wed yes"]
    summary = town.run_decided(out, rows)
    after = town.entities(out)
    assert after["census 007"] != after["health twin"], "the vague record must not bridge them"
    assert after["tax vague"] in (after["census 007"], after["health twin"])
    assert after["census woman"] == after["health wed"]
    assert summary["decisions"] == {"same": 1, "different": 1, "gone": 0}
    assert summary["reused"] == ["prepare", "pilot", "block", "compare"]
    links = [link for link in pq.read_table(out / "links.parquet").to_pylist() if link["record_id_a"] == "007"]
    assert [(link["decision"], link["probability"]) for link in links if link["record_id_b"] == "twin"] == [
        ("non-link", pytest.approx(0))
    ]
    wed = explain(out, "census", "woman", "health", "wed")
    assert (wed["offered_by"], wed["decided"], wed["region"]) == ([], "same", "link")

    town.run_decided(out, rows[:1])
    assert town.entities(out)["census woman"] != town.entities(out)["health wed"], "an edit must not be reused past"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("largest", "linkage"), [(10**5, {}), (2, {}), (10**5, {"false_match_rate": 0.001, "fit": "blocked"})]
)
def test_any_consistent_decisions_hold(town, out, monkeypatch, largest, linkage):
    """The decisions follow a made-up truth that splits people and joins strangers, against all the evidence."""
    monkeypatch.setattr(resolve, "partition_links", partial(resolve.partition_links, largest=largest))
    dice, people = random.Random(largest), defaultdict(list)
    for record, person in town.truth().items():
        people[person].append(record)
    groups = [records for records in people.values() if len(records) > 1]
    dice.shuffle(groups)
    same, different = [], []
    for one, other in zip(groups[:150], groups[150:300], strict=True):
        same += [(one[0], other[0]), (other[0], other[-1])]  # only the last of a group can be on the tax list
        different += [(one[0], one[-1])]
    rows = [f"{a} {b} same" for a, b in same] + [f"{b} {a} different" for a, b in different]
    summary = town.run_decided(out, rows, **linkage)
    entity = town.entities(out)
    assert any("chained" in warning for warning in summary["warnings"]) == (largest == 2)
    assert all(entity[a] == entity[b] for a, b in same)
    assert all(entity[a] != entity[b] for a, b in different)
    taxed = [name for record, name in entity.items() if record.startswith("tax")]
    assert len(taxed) == len(set(taxed))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["census 007 health twin same", "health twin census 007 different"], "row 2 of .* different people by row 3"),
        (
            ["census 007 tax 1E5 s", "census pem health wed s", "tax 1E5 health twin s", "census 007 health twin d"],
            "rows 2, 4 of .* different people by row 5",
        ),
        (["tax 1E5 tax 0012 same"], "'tax' is declared free of duplicates.* row 2 "),
        (["tax 1E5 census pem same", "census pem tax 0012 same"], "free of duplicates.* rows 2, 3 "),
        (["census pem census pem different"], "Row 2 .* differs from itself"),
        (["census pem health wed Sarrow"], "Row 2 .* must be same, different"),
    ],
)
def test_bad_decisions_are_refused_by_row(town, out, rows, message):
    before = (out / "summary.json").read_text()
    with pytest.raises(InputError, match=message) as error:
        town.run_decided(out, rows)
    said = str(error.value).replace(str(out.parent), "")
    assert not [word for word in ("007", "twin", "1E5", "pem", "Sarrow", "Brelk") if word in said]
    assert (out / "summary.json").read_text() == before


def test_a_record_that_is_gone_is_a_warning_and_still_joins_the_others(town, out):
    rows = ["census woman tax left same", "tax left health wed same", "tax left tax 1E5 same", "old 1 census pem d"]
    summary = town.run_decided(out, rows)
    [warning] = [warning for warning in summary["warnings"] if "on no list" in warning]
    assert "rows 2, 3, 4, 5 of" in warning
    assert "left" not in warning.replace(str(out.parent), "")
    entity = town.entities(out)
    assert entity["census woman"] == entity["health wed"] == entity["tax 1E5"]


def test_a_missing_file_is_an_error(town, out):
    with pytest.raises(InputError, match="no such file"):
        town.run(out, decisions=str(out / "mistyped.csv"))


@pytest.mark.slow
def test_labels_inform_the_fit_without_inflating_the_matches(town, out):
    def fit():
        return read_summary(Folder.at(out))["fit"]

    def m_of_other_name():
        return next(level["m"] for level in fit()["fields"]["first_name"] if level["level"] == "different")

    matches, m, truth = fit()["expected_matches"], m_of_other_name(), town.truth()
    links = pq.read_table(out / "links.parquet").to_pylist()
    sure = [
        f"{one['source_a']} {one['record_id_a']} {one['source_b']} {one['record_id_b']}"
        for one in links
        if one["weight"] > 25
    ]
    assert len(sure) > matches / 3
    town.run_decided(out, [f"{pair} same" for pair in sure if "=" not in pair and pair.count("tax") < 2])
    assert fit()["expected_matches"] == pytest.approx(matches, rel=0.01)

    # Now say that people who share a home but not a given name are one person.
    homes = defaultdict(dict)
    for name in ("census", "health"):
        for line in (town.folder / f"{name}.csv").read_text().replace('"', "").splitlines()[1:]:
            record, *_, house, _, _, postcode = line.split(",")
            if house and postcode and f"{name} {record}" in truth:
                homes[house, postcode][name] = f"{name} {record}"
    kin = [list(home.values()) for home in homes.values() if len({truth[record] for record in home.values()}) == 2]
    town.run_decided(out, [f"{a} {b} same" for a, b in kin[:60]])
    assert m_of_other_name() > m + 0.03


def test_a_frame_may_hold_numbers_and_booleans():
    table = pa.table([["a", "a"], [7, 8], ["b", "b"], ["id:007", "9"], [True, None]], COLUMNS)
    assert [(one.a, one.b, one.verdict) for one in read_decisions(table)] == [(("a", "7"), ("b", "007"), "same")]
