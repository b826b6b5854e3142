import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from linkcount.api.run import run
from linkcount.cli.main import app
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.simulation.lists import write_lists

HOME = ["12", "Quarry Lane", "Norbury", "40417"]
ELSEWHERE = ["903", "Heron Walk", "Port Ansel", "77120"]
# Invented people, planted among generated ones. The tax list is free of duplicates.
PLANTED = {
    "census": {
        "007": ["Mira", "Brelk", "F", "1990-04-12", *HOME],
        "woman": ["Susanne", "Ostrava", "F", "1964-01-16", "5", "Mill Row", "Eastwick", "31001"],
        "=ilka": ["=Ilka\x1b[2J[bold]", "Dovrin", "F", "1971-09-03", "44", "Tanner Street", "Lowell", "52210"],
        "pem": ["Pem", "Sarrow", "M", "1958-11-23", "8", "Kiln Road", "Ardent", "61002"],
    },
    "health": {
        "twin": ["Mirra", "Brelk", "F", "1990-04-12", *HOME],
        "wed": ["Karen", "Quillfeather", "F", "1975-11-10", *ELSEWHERE],
    },
    "tax": {
        "vague": ["M", "Brelk", "F", "1990-04-12", *HOME],
        "1E5": ["=Ilka\x1b[2J[bold]", "Dovrin", "F", "1971-09-03", "45", "Tanner Street", "Lowell", "52210"],
        "0012": ["=Ilka\x1b[2J[bold]", "Dovrin", "F", "1971-09-03", "46", "Tanner Street", "Lowell", "52210"],
    },
}


def command(*words, keys=""):
    result = CliRunner().invoke(app, list(map(str, words)), input="".join(f"{key}\n" for key in keys))
    assert result.exit_code == 0, result.exception
    return result.output


@dataclass
class Town:
    folder: Path

    def study(self, **linkage):
        study = load_study(self.folder / "study.toml")
        study.lists["tax"].duplicates = False
        study.blocking.rules = [["first_name", "last_name"], ["birth_date"], ["postcode", "house_number"]]
        study.linkage = type(study.linkage)(**linkage)
        return study

    def run(self, out, previous=None, **linkage):
        return run(self.study(**linkage), out, previous=previous, prefect=False, workers=1)

    def run_decided(self, out, rows, **linkage):
        """`rows` read like "census 007 health twin different"."""
        path = out.parent / "decided.csv"
        header = "source_a record_id_a source_b record_id_b decision"
        path.write_text("".join(",".join(row.split()) + "\n" for row in [header, *rows]))
        return self.run(out, decisions=str(path), **linkage)

    @staticmethod
    def entities(out):
        rows = pq.read_table(out / "entities.parquet").to_pylist()
        return {f"{row['source']} {row['record_id']}": row["entity_id"] for row in rows}

    def truth(self):
        with open(self.folder / "truth.csv") as file:
            return {f"{row['source']} {row['rec_id']}": row["entity"] for row in csv.DictReader(file)}


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    write_lists(folder, records=2000, seed=5, noise=2, duplicates=0, file_format="csv")
    for name, people in PLANTED.items():
        with open(folder / f"{name}.csv", "a", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([key, *values] for key, values in people.items())
    return Town(folder)


@pytest.fixture(scope="session")
def undecided(town, tmp_path_factory):
    out = tmp_path_factory.mktemp("undecided") / "run"
    town.run(out)
    return out


@pytest.fixture
def out(undecided, tmp_path):
    """A finished run that a test may change."""
    return shutil.copytree(undecided, tmp_path / "run")
