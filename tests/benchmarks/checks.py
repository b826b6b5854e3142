"""How often the checks catch a spoilt list, and how often they raise a false alarm.

python tests/benchmarks/checks.py DIR --seed 1000 --shapes 40

Each seed draws a population, its fields, lists, noise and size. It is run once as it is, and once with sabotage.
"""

import argparse
import contextlib
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np

import linkcount
from linkcount.pipeline.simulation.sabotage import Sabotage

NAMES = ["first_name", "last_name"]
ADDRESS = ["house_number", "street", "city", "postcode"]
SHAPES = [
    ("households", [*NAMES, "sex", "birth_date", *ADDRESS], NAMES),
    ("households", [*NAMES, "sex", "birth_date", "city"], NAMES),
    ("households", [*NAMES, "birth_date", "postcode"], NAMES),
    ("households", [*NAMES, "sex", *ADDRESS], NAMES),
    ("conflict", ["name", "sex", "age", "death_date", "region", "district", "village"], ["name"]),
    (
        "conflict",
        ["given_names", "family_names", "sex", "age", "death_date", "village"],
        ["given_names", "family_names"],
    ),
]


def draw(seed):
    random = np.random.default_rng(seed)
    kind, fields, names = SHAPES[random.integers(len(SHAPES))]
    settings = {
        "kind": kind,
        "fields": fields,
        "seed": seed,
        "records": int(np.exp(random.uniform(np.log(2000), np.log(20_000)))),
        "capture": random.uniform(0.2, 0.7, random.integers(2, 6)).tolist(),
        "noise": random.uniform(0.3, 1.6),
        "duplicates": random.choice([0, 0.02, 0.15]),
    }
    source = "health" if kind == "households" else "ngo"
    some = random.choice(fields, random.integers(1, 4), replace=False).tolist()
    texts = [field for field in ("street", "city", "village", "district") if field in fields] or ["postcode"]
    sabotage = [
        Sabotage("garbled", source, names, random.uniform(0.2, 1)),
        Sabotage("sorted", source, some),
        Sabotage("sorted", source, names, random.uniform(0.2, 1)),
        Sabotage("mismapped", source, [str(random.choice(names)), texts[0]]),
    ][random.integers(4)]
    return settings, sabotage


def outcome(folder, **settings):
    study = linkcount.write_lists(folder / "lists", **settings)
    with contextlib.redirect_stderr(io.StringIO()):
        summary = linkcount.run(study, folder / "run", prefect=False)
    scores = linkcount.evaluate(folder / "run", study.with_name("truth.parquet"))
    population = summary["population"]
    people = scores["population_true"]
    return {
        "f1": round(scores["f1"], 3),
        "wrong": scores["false_match_rate"] > 0.075 or scores["missed_match_rate"] > 0.15,
        "failed": [check["name"] for check in summary["checks"] if not check["passed"]],
        "verdict": summary["limits"]["verdict"],
        "covers": population and population["lower"] <= people <= (population["upper"] or np.inf),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--shapes", type=int, default=40)
    asked = parser.parse_args()
    tally = Counter()
    for seed in range(asked.seed, asked.seed + asked.shapes):
        settings, sabotage = draw(seed)
        for name, spoilt in (("plain", None), ("spoilt", sabotage)):
            found = outcome(asked.folder / f"{seed}-{name}", **settings, sabotage=spoilt)
            print(seed, settings["kind"], len(settings["capture"]), spoilt, json.dumps(found), flush=True)
            quality = "wrong" if found["wrong"] else "sound" if found["f1"] >= 0.97 else "middling"
            tally[name, quality, "runs"] += 1
            tally[name, quality, "failed"] += bool(found["failed"])
            tally[name, quality, "links"] += found["verdict"] == "links"
            tally[name, quality, "missed"] += found["covers"] is False
    print("\n| Lists | Linkage | Runs | Failed a check | Verdict `links` | Gave an interval that missed |")
    print("|---|---|---|---|---|---|")
    for name, quality in sorted({key[:2] for key in tally}):
        counts = [str(tally[name, quality, column]) for column in ("runs", "failed", "links", "missed")]
        print(f"| {name} | {quality} | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
