import tomllib

import pandas as pd
import pytest

from linkcount.api.init import init
from linkcount.api.run import run

pytestmark = pytest.mark.slow


def entities(folder):
    table = pd.read_parquet(folder / "entities.parquet")
    return {frozenset(zip(group.source, group.record_id, strict=True)) for _, group in table.groupby("entity_id")}


@pytest.fixture
def files(shared):
    return [shared / "data/labelled/multilink_dup" / f"file{number}.csv" for number in (1, 2, 3)]


def test_the_printed_study_gives_the_result_of_the_bare_files(files, tmp_path):
    printed = init(files)
    assert "# 287 records" in printed
    assert printed.count(" pairs, ") == len(tomllib.loads(printed)["blocking"]["rules"]) > 0
    (tmp_path / "study.toml").write_text(printed)
    run(tmp_path / "study.toml", tmp_path / "printed", prefect=False)
    run(files, tmp_path / "bare", prefect=False)
    assert entities(tmp_path / "printed") == entities(tmp_path / "bare")
    assert len(entities(tmp_path / "bare")) < 800


def test_saving_the_lists_in_other_forms_changes_no_entity(files, tmp_path):
    one, two, three = (pd.read_csv(file, dtype=str) for file in files)
    saved = [tmp_path / name for name in ("file1.xlsx", "file2.csv.gz", "file3.jsonl")]
    one.assign(sex=one.sex.map({"m": "Male", "f": "Female"})).to_excel(saved[0], index=False, startrow=2)
    shouted = two.iloc[::-1, ::-1].rename(columns=str.upper).assign(GNAME=" " + two.gname.str.upper())
    shouted.to_csv(saved[1], sep=";", index=False, na_rep="Unknown", encoding="utf-16")
    three.to_json(saved[2], orient="records", lines=True)
    run(files, tmp_path / "clean", prefect=False)
    run(saved, tmp_path / "saved", prefect=False)
    assert entities(tmp_path / "saved") == entities(tmp_path / "clean")


def test_an_ambiguous_list_still_gets_a_study_that_names_the_setting():
    printed = init({"a": pd.DataFrame({"name": ["Ilka Dovrin", "Pem Sarrow"], "dob": ["01/02/1990", "03/04/1991"]})})
    assert printed.startswith("# TO MEND FIRST")
    assert "day-first" in printed
    assert tomllib.loads(printed)["lists"]["a"]["path"] == "a.parquet"
