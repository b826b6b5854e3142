"""Rules of the study that always or never join, on columns that are not compared."""

import random
import shutil
from collections import defaultdict
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import linkcount
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.settings import Linkage
from linkcount.pipeline.decisions.rules import forbids, never_columns
from linkcount.pipeline.entities import never
from tests.formats.remake import read_rows, write_rows

RULES = {"always": [["card"]], "never": [{"differ": "case"}, {"date": "admitted", "after": "died"}]}


@pytest.fixture(scope="module")
def ruled(town, tmp_path_factory):
    """Every fourth person has a card. The other columns are random, so the rules go against much of the evidence."""
    town = type(town)(shutil.copytree(town.folder, tmp_path_factory.mktemp("ruled") / "lists"))
    truth = town.truth()
    dice = random.Random(0)
    town.rows = {}
    for name, dated in (("census", "died"), ("health", "admitted"), ("tax", "unused")):
        rows = read_rows(town.folder / f"{name}.csv")
        for row in rows:
            person = int(truth.get(f"{name} {row['rec_id']}", 1))
            is_free = person % 4 == 2
            row["card"] = f"C-{person * 7919}" if person % 4 == 0 else ""
            row["card"] = "C-31337X" if row["rec_id"] in ("woman", "wed") else row["card"]
            row["case"] = dice.choice(["", "K713", "K958"]) * is_free
            row[dated] = dice.choice(["", "2020-03-15", "2021-06-30"]) * is_free
            town.rows[name, row["rec_id"]] = row
        write_rows(town.folder / f"{name}.csv", rows)
    return town


def is_barred(a, b):
    is_late = a.get("admitted") and b.get("died") and a["admitted"] > b["died"]
    return bool(is_late or (a["case"] and b["case"] and a["case"] != b["case"]))


@pytest.mark.slow
@pytest.mark.parametrize("small", [50, 1])
def test_rules_hold_in_the_entities_and_in_every_draw(ruled, undecided, tmp_path, monkeypatch, small):
    monkeypatch.setattr(never, "_SMALL", small)
    summary = ruled.run(tmp_path / "run", previous=undecided, **RULES)
    assert not [warning for warning in summary["warnings"] if "died" in warning]
    (path,) = linkcount.export(tmp_path / "run", draws=4)
    draws = read_rows(path)

    def entities(run):
        return {tuple(record.split()): entity for record, entity in ruled.entities(run).items()}

    def faults(entity):
        members = defaultdict(list)
        holders = defaultdict(set)
        for record, name in entity.items():
            row = ruled.rows[record[0], record[1].lstrip("'")]
            members[name].append(row)
            holders[row["card"]].add(name)
        barred = sum(is_barred(*pair) for rows in members.values() for pair in permutations(rows, 2))
        return barred, sum(len(names) > 1 for card, names in holders.items() if card)

    assert min(faults(entities(undecided))) > 2
    assert faults(entities(tmp_path / "run")) == (0, 0)
    for number in range(1, 5):
        assert faults({(row["source"], row["record_id"]): row[f"draw_{number}"] for row in draws}) == (0, 0)
    written = linkcount.load_study(tmp_path / "run" / "study.toml").linkage
    assert (written.always, written.never) == (RULES["always"], Linkage(**RULES).never)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ({"always": [["card"]], "never": [{"differ": "first_name"}]}, "under `never`"),
        ({"always": [["last_name", "birth_date"]]}, "free of duplicates"),
        (RULES, r"record \d+ of list 'census' .* a decision says"),
    ],
)
def test_rules_that_cannot_hold_are_refused(ruled, rules, why):
    decisions = ["census woman health wed different"] if rules == RULES else []
    with pytest.raises(InputError, match=why) as error:
        ruled.run_decided(ruled.folder / "refused", decisions, **rules)
    assert "31337" not in str(error.value)


def test_a_partial_date_is_after_another_only_if_it_must_be():
    admitted = ["20200316", "20200315", "20200300", "20200400", "20210000", "20201231", "00000401", None]
    died = ["20200315", "20200315", "20200315", "20200300", "20200000", "20200000", "20200315", "20200315"]
    table = pa.table(
        {"rule:admitted": pa.array(admitted).dictionary_encode(), "rule:died": pa.array(died).dictionary_encode()}
    )
    linkage = Linkage(never=RULES["never"][1:])
    barred = forbids(linkage.never[0], *never_columns(table, linkage).values())
    assert np.flatnonzero(barred).tolist() == [0, 3, 4]
