"""How many people a refit moves, and whether error piles up over many runs with --previous.

python tests/benchmarks/steady.py DIR --records 150000 --nights 1 --added 1
"""

import argparse
from pathlib import Path

import pyarrow.parquet as pq

import linkcount


def entities(run):
    rows = linkcount.Result(run).entities()
    return set(
        rows.assign(record=rows["source"] + " " + rows["record_id"]).groupby("entity_id")["record"].agg(frozenset)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kind", default="households")
    parser.add_argument("--records", type=int, default=150_000)
    parser.add_argument("--nights", type=int, default=1)
    parser.add_argument("--added", type=int, default=1, help="records each night")
    asked = parser.parse_args()
    study = linkcount.write_lists(
        asked.folder, asked.kind, records=asked.records, noise=2 if asked.kind == "households" else 1
    )
    path = asked.folder / "census.parquet"
    whole = pq.read_table(path)
    runs = [asked.folder / f"night{night}" for night in range(asked.nights + 1)]
    for night, out in enumerate(runs):
        pq.write_table(whole.slice((asked.nights - night) * asked.added), path)
        linkcount.run(study, out, previous=runs[night - 1] if night else None, prefect=False)
    linkcount.run(study, asked.folder / "afresh", prefect=False)
    before = entities(runs[-2])
    for out in (runs[-1], asked.folder / "afresh"):
        scores = linkcount.evaluate(out, asked.folder / "truth.parquet")
        figures = {name: round(value, 4) for name, value in scores.items() if name == "f1" or "match_rate" in name}
        print(out.name, f"{len(before - entities(out)):,} entities changed", figures, scores["population_estimated"])


if __name__ == "__main__":
    main()
