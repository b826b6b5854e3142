"""Store what a release wrote and answered: `python tests/formats/remake.py COMMIT ARCHIVE`.

The commit is installed in a temporary folder; `--command` names an installed `linkcount` of that commit instead.
"""

import argparse
import csv
import json
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import tomli_w

from linkcount import write_lists

PLACEHOLDER = "@FOLDER@"  # stands for the absolute path in the files that hold one
WITH_PATHS = ("study.toml", "prepared.json")
UNCOMPARED = "remark"


def read_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_study(folder):
    """Three lists with every kind of field, and strata. One has no id column, and one is free of duplicates."""
    fields = ["first_name", "last_name", "sex", "birth_date", "city", "postcode"]
    path = write_lists(folder, records=450, noise=4, duplicates=0, fields=fields, file_format="csv", seed=3)
    person = {(row["source"], row["rec_id"]): int(row["entity"]) for row in read_rows(folder / "truth.csv")}
    study = tomllib.loads(path.read_text())
    rng = np.random.default_rng(0)
    census = read_rows(folder / "census.csv")
    names = [f"{row['first_name']} {row['last_name']}" for row in census]
    for name in study["lists"]:
        rows = read_rows(folder / f"{name}.csv")
        for row in rows:
            own = np.random.default_rng(person[name, row["rec_id"]])
            extra = {"contact": own.choice(names), "number": f"{own.integers(10**8):08}"}
            extra["height"] = str(own.integers(150, 195) + rng.integers(-1, 2))
            row |= {key: value if rng.random() < 0.3 else "" for key, value in extra.items()}
            row[UNCOMPARED] = f"card {row['rec_id']}"
        write_rows(folder / f"{name}.csv", rows)
    study["fields"] |= {"contact": "name", "number": "identifier", "height": "number"}
    study["lists"]["health"]["duplicates"] = False
    del study["lists"]["tax"]["id"]
    study["population"] = {"by": ["sex"]}
    path.write_text(tomli_w.dumps(study))
    return person


def record(folder, command):
    """Run, review and run again, then ask every command that reads a run."""

    def ask(*arguments):
        done = subprocess.run([command, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        return json.loads(done.stdout) if "--json" in arguments else None

    person = write_study(folder)
    ask("run", "study.toml", "--out", "run", "--no-prefect")
    ask("export", "run", "--out", "first")
    truth = [
        {"source": name, "rec_id": row.get("record_id", row["rec_id"]), "entity": person[name, row["rec_id"]]}
        for name in ("census", "health", "tax")
        for row in read_rows(folder / "first" / f"records-{name}.csv")
    ]
    write_rows(folder / "truth.csv", truth)
    write_rows(folder / "filled.csv", decisions_from(truth))
    ask("review", "run", "--import", "filled.csv")
    ask("run", "study.toml", "--out", "run", "--no-prefect", "--previous", "run")

    ask("review", "run", "--export", "answers/sheet.csv")
    ask("export", "run", "--out", "answers/export")
    pairs = [list(row.values())[:4] for row in decisions_from(truth)[::3]]
    pairs += [
        [row[key].removeprefix("id:") for key in list(row)[-4:]] for row in read_rows(folder / "answers/sheet.csv")
    ]
    answers = {
        "estimate": ask("estimate", "run", "--json"),
        "estimate_pooled": ask("estimate", "run", "--model", "Mt", "--pooled", "--json"),
        "evaluate": ask("evaluate", "run", "truth.csv", "--tails", "answers", "--json"),
        "explain": [{"pair": pair, "answer": ask("explain", "run", *pair, "--json")} for pair in pairs[:6]],
    }
    (folder / "answers" / "answers.json").write_text(json.dumps(answers))


def decisions_from(truth):
    """Three of each verdict. They go against the truth, so that only a decision that binds can explain the result."""
    census, tax = (
        {row["entity"]: row["rec_id"] for row in truth if row["source"] == name} for name in ("census", "tax")
    )
    others = {row["entity"] for row in truth if row["source"] == "health"}
    both = [one for one in census if one in tax]
    alone = [[one for one in own if one not in both and one not in others] for own in (census, tax)]
    chosen = [(a, b, "same") for a, b in zip(alone[0][:3], alone[1][:3], strict=True)]
    chosen += [(one, one, verdict) for one, verdict in zip(both, ["different"] * 3 + ["unsure"] * 3, strict=False)]
    return [
        {"source_a": "census", "record_id_a": census[a], "source_b": "tax", "record_id_b": tax[b], "decision": verdict}
        for a, b, verdict in chosen
    ]


def pack(folder, archive):
    def anonymous(member):
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    kept = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.parent.name != "first"]
    with tarfile.open(archive, "w:xz") as tar:
        for path in kept:
            if path.name in WITH_PATHS:
                path.write_text(path.read_text().replace(str(folder), PLACEHOLDER))
            assert str(folder).encode() not in path.read_bytes(), path
            if path.suffix != ".png":
                tar.add(path, path.relative_to(folder), filter=anonymous)


def install(commit, folder):
    source = folder / "source"
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[2], source], check=True)
    subprocess.run(["git", "checkout", "-q", commit], cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "-c", "constraints.txt", "."], cwd=source, check=True)
    return folder / "venv/bin/linkcount"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("archive")
    parser.add_argument("--command")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary).resolve()
        record(place / "study", given.command or install(given.commit, place))
        pack(place / "study", given.archive)
