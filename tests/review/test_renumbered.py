"""Decisions and entity ids are about records, whatever numbers a new extract gives them."""

import random
import shutil

import pytest

import linkcount
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.follow import Earlier, follow_decisions
from linkcount.pipeline.decisions.lists import Lists
from linkcount.pipeline.decisions.pairs import Decision
from linkcount.pipeline.register.follow import follow_records
from linkcount.pipeline.stages import prepare
from tests.formats.remake import read_rows, write_rows

TWINS = ("census", "007"), ("health", "twin")


def afresh(rows):
    return [row | {"rec_id": str(number)} for number, row in enumerate(rows, 1)]


def shuffled(rows):
    return afresh(random.Random(1).sample(rows, len(rows)))


CHANGES = {
    "shuffled": shuffled,
    "shifted": lambda rows: afresh(rows[:100] + rows[101:]),
    "in part": lambda rows: afresh(rows[:300] + rows[:299:-1]),
    "two swapped": lambda rows: afresh([rows[1], rows[0], *rows[2:]]),
    "new series": lambda rows: [row | {"rec_id": f"B{row['rec_id']}"} for row in rows],
    "shuffled, and all moved": lambda rows: [row | {"street": "Low Road", "postcode": ""} for row in shuffled(rows)],
}


class Extracts:
    """Prepares one list, with a column `was` that keeps each record's first id and is not compared."""

    def __init__(self, town, folder):
        self.folder = folder
        self.study = town.study()
        self.study.lists = {"census": self.study.lists["census"]}
        rows = afresh(read_rows(town.folder / "census.csv"))
        self.rows = [row | {"was": row["rec_id"]} for row in rows]
        self.count = 0

    def prepared(self, rows, **source):
        self.count += 1
        path = self.folder / f"{self.count}.csv"
        write_rows(path, rows)
        study = self.study.model_copy(deep=True)
        study.lists["census"] = study.lists["census"].model_copy(update={"path": str(path), **source})
        work = Work(study, Folder.at(self.folder / f"prepare-{self.count}"), Folder.at(self.folder / "tmp"), {})
        prepare.run(work)
        return work.folder

    def moves(self, before, after, buckets=3):
        work = Work(None, None, Folder.at(self.folder / "scratch"), {"prepare": self.prepared(after)})
        moves = follow_records(work, self.prepared(before), buckets)
        return {row["record_id"]: row["now"] for at in range(buckets) for row in moves.of(at).to_pylist()}

    def follow(self, pairs, before, after, stamped=True, with_earlier=False, **source):
        then = Lists.at(self.prepared(before, **source))
        known = then.known(("census", one) for pair in pairs for one in pair)
        decisions = []
        for row, pair in enumerate(pairs, 2):
            a, b = (known["census", one] for one in pair)
            marks = (a.fingerprint, b.fingerprint) if stamped else ("", "")
            decisions.append(Decision(a.record, b.record, "same", row, fingerprints=marks))
        now = Lists.at(self.prepared(after, **source))
        return follow_decisions(decisions, now, [Earlier(then, {})] * with_earlier)


@pytest.fixture
def extracts(town, tmp_path):
    return Extracts(town, tmp_path)


def ids_of(followed):
    return [
        tuple(end[1] if mark else None for end, mark in zip((one.a, one.b), one.fingerprints, strict=True))
        for one in followed.decisions
    ]


@pytest.mark.parametrize("change", CHANGES)
def test_every_record_is_followed_to_its_new_id_or_to_none(extracts, change):
    after = CHANGES[change](extracts.rows)
    truth = {row["was"]: row["rec_id"] for row in after}
    moves = extracts.moves(extracts.rows, after)
    found = {row["was"]: moves.get(row["was"], row["was"]) for row in extracts.rows}
    assert all(now in (truth.get(was), None) for was, now in found.items())
    assert sum(map(bool, found.values())) >= (0.85 if "moved" in change else 1) * len(after)


def test_corrected_records_keep_their_ids_and_a_stranger_does_not_take_one(extracts):
    before = extracts.rows
    after = [row | {"first_name": row["first_name"] + "e", "street": "Low Road"} for row in before]
    after[0] = before[0] | {
        "last_name": "Wed",
        "house_number": "1a",
        "street": "Far Way",
        "city": "Ur",
        "postcode": "9",
    }
    stranger = ["2", "Oru", "Venlet", before[1]["sex"], "1931-02-03", "1b", "Near Way", "Oz", "8", "new"]
    after[1] = dict(zip(before[1], stranger, strict=True))
    assert extracts.moves(before, after) == {"2": None}
    for with_earlier in (False, True):
        followed = extracts.follow([("1", "3"), ("2", "4")], before, after, with_earlier=with_earlier)
        assert ids_of(followed) == [("1", "3"), (None, "4")]
        assert [one.row for one in followed.unsure] == [3]


def test_a_list_whose_records_cannot_be_found_is_refused(extracts):
    after = [row | {"first_name": "", "last_name": row["last_name"][:2]} for row in shuffled(extracts.rows)]
    with pytest.raises(InputError, match="'census' were given out afresh"):
        extracts.moves(extracts.rows, after)


@pytest.mark.parametrize("with_earlier", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_decisions_follow_their_records_or_are_refused(extracts, change, with_earlier):
    after = CHANGES[change](extracts.rows)
    truth = {row["was"]: row["rec_id"] for row in after}
    pairs = [(str(at), str(at + 400)) for at in range(1, 200, 5)]
    followed = extracts.follow(pairs, extracts.rows, after, with_earlier=with_earlier)
    refused = {one.row - 2 for one in followed.unsure}
    for at, (pair, found) in enumerate(zip(pairs, ids_of(followed), strict=True)):
        assert found == tuple(map(truth.get, pair)) or (at in refused and None in found)
    assert len(refused) <= (15 if "moved" in change else 1 if change == "shifted" else 0)


def test_a_twin_who_moves_up_a_row_does_not_inherit_a_decision(extracts):
    first, second, *rest = extracts.rows
    before = afresh([*rest, first, second, second | {"first_name": "Twin"}])
    after = afresh([*before[:-2], before[-1]])
    pair = (before[-3]["rec_id"], before[-2]["rec_id"])
    assert ids_of(extracts.follow([pair], before, after, with_earlier=True)) == [(pair[0], None)]
    assert extracts.moves(before, after) == {pair[1]: None, before[-1]["rec_id"]: pair[1]}


def test_rows_that_no_run_has_used_are_read_in_the_ids_that_make_sense_of_them(extracts):
    copies = [row | {"first_name": "Copy", "was": f"{row['was']}c"} for row in extracts.rows[:5]]
    before = afresh(extracts.rows + copies)
    after = shuffled(before)
    old, new = ({row["was"]: row["rec_id"] for row in rows} for rows in (before, after))
    in_old, in_new = ([(ids[str(at)], ids[f"{at}c"]) for at in range(1, 6)] for ids in (old, new))
    for pairs in (in_old, in_new):
        assert ids_of(extracts.follow(pairs, before, after, stamped=False, with_earlier=True)) == in_new
    with pytest.raises(InputError, match=r"afresh.*row 2 "):
        extracts.follow([("10", "20")], before, after, stamped=False, with_earlier=True).refuse_unsure()


@pytest.mark.slow
@pytest.mark.parametrize("how", ["review", "by hand"])
def test_a_new_extract_keeps_decisions_and_entity_ids(town, tmp_path, how):
    town = type(town)(shutil.copytree(town.folder, tmp_path / "lists"))
    first = tmp_path / "first"
    linkage = {}
    if how == "review":
        town.run(first)
        linkcount.Review(first).decide(*TWINS, "different")
        linkcount.Review(first).decide(("census", "woman"), ("health", "wed"), "same")
    else:
        town.run_decided(first, ["census 007 health twin different", "census woman health wed same"])
        linkage = {"decisions": str(tmp_path / "decided.csv")}
    before = town.entities(first)
    now = {record: record for record in before}
    previous = first
    for month in range(1, 3 if how == "by hand" else 2):  # a second month starts from what the first remembers
        renamed = {}
        for name in ("census", "health"):
            rows = random.Random(month).sample(rows := read_rows(town.folder / f"{name}.csv"), len(rows))
            renamed |= {f"{name} {row['rec_id']}": f"{name} {at}" for at, row in enumerate(rows, 1)}
            write_rows(town.folder / f"{name}.csv", afresh(rows))
        now = {record: renamed.get(one, one) for record, one in now.items()}
        out = tmp_path / f"month{month}"
        summary = town.run(out, previous=previous, **linkage)
        previous = out
    entity = town.entities(out)
    assert summary["decisions"] == {"same": 1, "different": 1, "gone": 0, "followed": 2}
    assert entity[now["census woman"]] == entity[now["health wed"]]
    assert entity[now["census 007"]] != entity[now["health twin"]]
    assert sum(entity[now[record]] == before[record] for record in before) > 0.98 * len(before)
    assert summary["changes"]["records_removed"] == 0
    assert linkcount.Review(out).decide(*(now[" ".join(one)].split() for one in TWINS), "different") is None
