import csv
import io
import random
import shutil
import stat

import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.carry import with_decisions
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.pairs import Decision, read_decisions
from linkcount.pipeline.folders.series import Series
from linkcount.pipeline.records.text_table import read_text_table
from linkcount.pipeline.results.review.session import Review
from tests.formats.remake import read_rows, write_rows
from tests.review.conftest import command

ILKA, ONE, OTHER = ("census", "=ilka"), ("tax", "1E5"), ("tax", "0012")
TWINS = ("census", "007"), ("health", "twin")


def test_two_close_candidates_both_go_to_review(out):
    pairs = Review(out).pairs(1000)
    contested = [pair for pair in pairs if pair.a == ILKA]
    assert {pair.b for pair in contested} == {ONE, OTHER}
    assert all(0.2 < pair.probability < 0.8 and pair.rivals == 1 for pair in contested)
    assert ("street", "Tanner Street", "Tanner Street") in contested[0].lines()
    doubt = [min(pair.probability, 1 - pair.probability) for pair in pairs]
    assert sum(doubt[:5]) > sum(doubt[-5:])


def test_each_answer_is_saved_and_can_be_taken_back(out):
    first, second, third, fourth, *_ = Review(out).pairs()
    said = command("review", out, keys="dxsbun")  # the input ends as if the terminal had closed
    assert "0 same, 1 different, 1 unsure" in said
    saved = read_decisions(out / "decisions.csv")
    assert [(one.a, one.b, one.verdict) for one in saved] == [
        (first.a, first.b, "different"),
        (second.a, second.b, "unsure"),
    ]
    left = [(pair.a, pair.b) for pair in Review(out).pairs()]
    assert (third.a, third.b) in left
    assert (fourth.a, fourth.b) in left
    assert not {(first.a, first.b), (second.a, second.b)} & set(left)


def test_escapes_and_markup_in_values_stay_text(out, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    for said in (command("review", out, keys="n" * 100), command("explain", out, *ILKA, *ONE)):
        assert r"=Ilka\x1b[2J[bold]" in said
        assert "\x1b" not in said


def test_a_contradiction_is_not_saved(out):
    review = Review(out)
    review.decide(ILKA, ONE, "same")
    with pytest.raises(InputError, match=r"free of duplicates.*this answer"):
        review.decide(ILKA, OTHER, "same")
    with pytest.raises(InputError, match="two records of the run"):
        review.decide(ILKA, ("tax", "12000"), "same")
    assert review.decide(ONE, ILKA, "same") is None
    assert len(review.ledger.read()) == 1


def test_a_sheet_survives_a_spreadsheet(out, tmp_path):
    sheet = tmp_path / "sheet.csv"
    command("review", out, "--export", sheet)
    rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]

    def retyped(cell):
        try:
            return f"{float(cell):g}"
        except ValueError:
            return cell

    for row in rows:
        if "ilka" in row["record_id_a"]:
            row |= {"decision": " Same" if row["house_number 2"] == "46" else "D", "note": "née Dovrin; asked"}
    with open(sheet, "w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(map(retyped, row.values()) for row in rows[::-1])])
    assert "Added 2 new" in command("review", out, "--import", sheet)
    assert "Added 0 new" in command("review", out, "--import", sheet)
    saved = {(one.a, one.b): (one.verdict, one.note) for one in read_decisions(out / "decisions.csv")}
    assert saved == {(ILKA, OTHER): ("same", "née Dovrin; asked"), (ILKA, ONE): ("different", "née Dovrin; asked")}
    with pytest.raises(InputError, match="may hold decisions"):
        Review(out).export(sheet)


def test_a_carriage_return_in_a_value_stays_in_its_cell(out, tmp_path):
    review = Review(out)
    pair = review.pairs(1)[0]
    pair.values[0]["street"] = "Low Road\r=1+1"
    review.write(tmp_path / "sheet.csv", [pair])
    (row,) = read_rows(tmp_path / "sheet.csv")
    assert row["street 1"] == "Low Road\r=1+1"
    write_rows(tmp_path / "sheet.csv", [row | {"decision": "unsure"}])
    assert review.read_back(tmp_path / "sheet.csv") == 1


def test_a_workbook_holds_text_and_a_clash_imports_nothing(out, tmp_path):
    review = Review(out)
    count = review.export(tmp_path / "sheet.xlsx")
    assert review.read_back(tmp_path / "sheet.xlsx") == 0
    columns = ["source_a", "record_id_a", "source_b", "record_id_b", "first_name 1"]
    table = read_text_table(tmp_path / "sheet.xlsx", columns)
    assert len(table) == count
    assert any(name.startswith("=Ilka") for name in table["first_name 1"].to_pylist())
    review.decide(ILKA, ONE, "same")
    with pytest.raises(InputError, match="contradict"):
        review.read_back(table.append_column("decision", [["different"] * count]))
    assert len(review.ledger.read()) == 1


def test_a_file_kept_by_hand_keeps_its_rows_columns_and_mode(town, out, tmp_path):
    path = tmp_path / "ours.csv"
    path.write_text("Checked by;Decision;Source A;Record id A;Source B;Record id B\nZoë;same;census;=ilka;tax;1E5\n")
    path.chmod(0o660)
    town.run(out, decisions=str(path))
    Review(out).decide(*TWINS, "different")
    assert [(one.a, one.b) for one in read_decisions(path)] == [(ILKA, ONE), TWINS]
    assert read_text_table(path, ["Checked by"])["Checked by"].to_pylist() == ["Zoë", ""]
    assert stat.S_IMODE(path.stat().st_mode) == 0o660


@pytest.mark.slow
def test_decisions_reach_later_runs_and_outlive_earlier_ones(town, out, tmp_path):
    Review(out).decide(*TWINS, "different")
    saved = (out / "decisions.csv").read_bytes()
    assert town.run(out)["decisions"]["different"] == 1
    assert (out / "decisions.csv").read_bytes() == saved
    later = tmp_path / "later"
    town.run(later, previous=out)
    shutil.rmtree(out)
    later = later.rename(tmp_path / "moved")
    Review(later).decide(ILKA, OTHER, "same")
    town.run(later)
    entity = town.entities(later)
    assert entity["census 007"] != entity["health twin"]
    assert entity["census =ilka"] == entity["tax 0012"]


def test_scheduled_runs_share_one_file_that_pruning_spares(town, out, tmp_path):
    series = Series(Folder.at(tmp_path))
    series.point_to(Folder.at(out.rename(tmp_path / "2027-01-01T000000Z")))
    Review(tmp_path / "latest").decide(*TWINS, "different")
    study = with_decisions(town.study(), series.new_run(), series.latest())
    assert study.linkage.decisions == str(tmp_path / "decisions.csv")
    assert len(Ledger.at(study.linkage.decisions).read()) == 1


def test_decisions_that_the_study_passes_over_are_pointed_out(town, out, tmp_path, capsys):
    Review(out).decide(*TWINS, "different")
    (tmp_path / "other.csv").write_text("source_a,record_id_a,source_b,record_id_b,decision\n")
    assert town.run(out, decisions=str(tmp_path / "other.csv"))["decisions"]["different"] == 0
    assert "1 decision(s) in" in capsys.readouterr().err


def test_a_list_that_has_changed_is_shown_as_compared(out):
    study = out / "study.toml"
    study.write_text(study.read_text().replace("tax.csv", "moved.csv"))
    pair = next(pair for pair in Review(out).pairs() if pair.a == ILKA)
    assert ("street", "Tanner Street", "tanner street") in pair.lines()


@pytest.mark.parametrize("seed", range(25))
def test_any_names_and_ids_are_read_as_they_were_written(seed, tmp_path):
    dice, ledger = random.Random(seed), Ledger.at(str(tmp_path / "decisions.csv"))

    def word():
        return "".join(
            dice.choices(["0", "7", "é", "id:", ",", ";", '"', "'", "a\\b", "=", "-", "a\nb", "a b", "|"], k=3)
        )

    made = [Decision((word(), word()), (word(), word()), "same", note=f"a{word()}") for _ in range(4)]
    for decision in made:
        ledger.add(lambda _, decision=decision: [decision])
    assert [(one.a, one.b, one.note) for one in ledger.read()] == [(one.a, one.b, one.note) for one in made]
