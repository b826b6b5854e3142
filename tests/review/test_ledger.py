import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.carry import with_decisions
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.pairs import Decision


def decision(number, verdict="same", **details):
    return Decision(("a", str(number)), ("b", str(number)), verdict, **details)


@pytest.mark.parametrize(
    ("encoding", "separator", "end"), [("utf-8", ",", "\n"), ("cp1252", ";", "\r\n"), ("utf-16", "\t", "\r\n")]
)
def test_a_persons_lines_stay_as_they_are(tmp_path, encoding, separator, end):
    table = [
        "# Décisions de l'équipe, vérifiées à la main",
        "Decision|Source A|Record id A|Source B|Record id B|note|Checked by",
        'y|a|007|b|=1|+44 20 7946 0000|"Zoë"',
        "",
        "d|a|8|b|9|née là-bas|",
    ]
    table, below = (end.join([*lines, ""]).replace("|", separator) for lines in (table, ["", "Note: kept since 2019"]))
    path = tmp_path / "ours.csv"
    path.write_bytes(content := (table + below).encode(encoding))
    ledger = Ledger.at(str(path))
    added = ledger.add(
        lambda _: [decision(at, note="a\rb", reviewer="Zoë", fingerprints=("x", "y")) for at in range(30)]
    )
    text = path.read_bytes().decode(encoding)
    assert text.startswith(table)
    assert text.endswith(below)
    assert [(one.a, one.note, one.reviewer, one.fingerprints) for one in ledger.read()[2:]] == [
        (one.a, "a\rb", "Zoë", ("x", "y")) for one in added
    ]
    assert all(map(ledger.take_back, added))
    assert path.read_bytes() == content


def test_edits_to_either_file_hold_when_a_run_with_a_previous_one_is_repeated(town, tmp_path):
    a, b = (Ledger.beside(Folder.at(tmp_path / name)) for name in "ab")

    def rerun():
        with_decisions(town.study(), b.folder, a.folder)
        return {(one.a[1], one.verdict) for one in b.read()}

    def edit(name, old, new):
        path = tmp_path / name / "decisions.csv"
        lines = [new + line[len(old) :] if line.startswith(old) else line for line in path.read_text().splitlines(True)]
        path.write_text("".join(line for line in lines if line.startswith(("a", "\ufeff"))))

    a.add(lambda _: [decision(1), decision(2), decision(3), decision(4)])
    assert len(rerun()) == 4
    edit("b", "a,id:1,", "")
    edit("a", "a,id:2,b,id:2,same", "a,id:2,b,id:2,different")
    edit("a", "a,id:3,", "")
    edit("b", "a,id:4,b,id:4,same", "a,id:4,b,id:4,different")
    a.add(lambda _: [decision(5)])
    assert rerun() == rerun() == {("2", "different"), ("4", "different"), ("5", "same")}

    a.add(lambda _: [decision(6)])
    b.add(lambda _: [decision(6, "different")])
    with pytest.raises(InputError, match=r"disagree.*row 6 of .*a/decisions.csv and row 5 of .*b/decisions.csv"):
        rerun()
