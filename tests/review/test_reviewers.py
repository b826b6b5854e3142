import json

import pytest

from linkcount import Review
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.pairs import Decision
from linkcount.pipeline.decisions.reviewers import agreement, settle
from tests.formats.remake import read_rows, write_rows
from tests.review.conftest import command


def said(text):
    """Such as "ana xy same", on records of one list."""
    rows = enumerate(map(str.split, text.split(",")), 2)
    return [Decision(("a", x), ("a", y), verdict, row, reviewer=who) for row, (who, (x, y), verdict) in rows]


@pytest.mark.parametrize(
    ("answers", "standing", "conflicts"),
    [
        ("ana xy same, ben yx same, ben xz unsure", [2, 3], []),
        ("ana xy same, ben xy same, eve xy different, eve uv same", [5], [2, 3, 4]),
        ("ana xy same, ana xy different", [3], []),
        ("ana xy same, ben xy different, final xy different", [4], []),
        ("ana xy same, ana yz same, ben xz different", [], [2, 3, 4]),
        ("ana xy same, final yz same, final xz different", [3, 4], [2]),
    ],
)
def test_only_answers_that_no_one_contradicts_stand(answers, standing, conflicts):
    settled = settle(said(answers))
    assert ([one.row for one in settled.standing], [one.row for one in settled.conflicts]) == (standing, conflicts)


def test_one_reviewers_own_contradiction_is_refused():
    with pytest.raises(InputError, match=r"rows 2, 3 .* row 4"):
        settle(said("ana xy same, ana yz same, ana xz different"))


def test_kappa_of_a_known_table():
    verdicts = [("same", "same")] * 4 + [("different", "different")] * 4 + [("same", "different")] * 2
    answers = [
        Decision(("a", str(at)), ("b", "1"), verdict, reviewer=who)
        for at, both in enumerate(verdicts)
        for who, verdict in zip("xy", both, strict=True)
    ]
    found = agreement(answers)
    assert (found["shared_pairs"], found["agreement"], found["kappa"]) == pytest.approx((10, 0.8, 0.6))


@pytest.mark.slow
def test_two_sheets_that_disagree_are_both_kept_until_someone_settles_it(town, out, tmp_path):
    command("review", out, "--export", tmp_path / "blank.csv")
    rows = [row for row in read_rows(tmp_path / "blank.csv") if "ilka" not in row["record_id_a"]][:4]
    for name, verdicts in (("one", "dddd"), ("other", "sddd")):
        (tmp_path / name).mkdir()
        filled = [row | {"decision": verdict} for row, verdict in zip(rows, verdicts, strict=True)]
        write_rows(tmp_path / name / "sheet.csv", filled)
        printed = command("review", out, "--import", tmp_path / name / "sheet.csv")
    assert "75.0% of the 4 shared" in printed
    assert "sheet.csv: different; sheet.csv (2): same" in printed
    assert town.run(out)["decisions"] == {"same": 0, "different": 3, "gone": 0, "conflicts": 1}
    (disputed,) = Review(out).conflicts()
    assert disputed.a not in [pair.a for pair in Review(out).pairs() if pair.b == disputed.b]
    assert disputed.a in [pair.a for pair in Review(out, "third").pairs() if pair.b == disputed.b]

    assert "1 same" in command("review", out, "--conflicts", keys="sq")
    found = json.loads(command("review", out, "--json"))
    assert (found["conflicts"], found["answers"]) == ([], {"sheet.csv": 4, "sheet.csv (2)": 4})
