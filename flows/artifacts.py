"""The artifacts of each stage, drawn from its summary. Counts and strata labels are the only data in them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from flows.charts import bar_chart
from pipeline.stages import Job

MOST_ROWS = 200
MOST_BARS = 24
COMMON_LEVEL = 0.02


@dataclass
class Artifact:
    key: str | None
    type: str
    data: Any
    description: str


def artifacts_of(stage: str, job: Job) -> Iterable[Artifact]:
    return BY_STAGE[stage](job) if stage in BY_STAGE else ()


def cluster_artifact(job: Job) -> Artifact:
    address = job.cluster.dashboard
    link = f"[{address}]({address})" if address else "none; `--dashboard` starts one"
    size = f"{job.cluster.workers} threads, with {job.cluster.task_bytes // 10**6:,} MB for each task."
    return _page("dask-cluster", "The Dask cluster", size, f"Dashboard: {link}")


def _blocking(job: Job) -> Iterator[Artifact]:
    rules = [(" + ".join(rule["rule"]), rule["pairs"]) for rule in job.summary["blocking"]["rules"]]
    yield _page(
        "blocking-prices",
        "The pairs that each blocking rule offers",
        _chart("Pairs by rule", [(rule, pairs, f"{pairs:,}") for rule, pairs in rules]),
        _table(["Rule", "Pairs"], [(rule, f"{pairs:,}") for rule, pairs in rules]),
    )


def _fit(job: Job) -> Iterator[Artifact]:
    fit = job.summary["fit"]
    ending = "converged" if fit["converged"] else "ran out of rounds"
    rounds = [(f"round {number}", change, f"{change:.3%}") for number, change in enumerate(fit["history"], 1)]
    yield _page(
        "em-convergence",
        f"EM {ending} after {fit['rounds']} rounds",
        _chart("Share of the matches that changed", rounds[:: -(-len(rounds) // MOST_BARS) or 1]),
    )
    levels = [(f"{field}: {row['level']}", row) for field, rows in fit["fields"].items() for row in rows]
    common = [
        (name, row["weight"], f"{row['weight']:.1f}") for name, row in levels if max(row["m"], row["u"]) >= COMMON_LEVEL
    ]
    yield _page(
        "field-weights",
        "The evidence that each level of agreement gives",
        _chart(f"Match weight in bits, of the levels that {COMMON_LEVEL:.0%} of matches or non-matches reach", common),
        _table(
            ["Level", "m", "u", "Weight"],
            [(name, f"{row['m']:.3g}", f"{row['u']:.3g}", f"{row['weight']:.2f}") for name, row in levels],
        ),
    )


def _tabulate(job: Job) -> Iterator[Artifact]:
    rates = {name.replace("_", " "): job.summary["linkage"][name] for name in ("false_match_rate", "missed_match_rate")}
    known = [(name, rate, f"{rate:.2%}") for name, rate in rates.items() if rate is not None]
    yield _page(
        "error-rates",
        "The linkage's error rates, estimated without labels",
        _chart("Share of record pairs", known),
        _table(["Rate", "Estimate"], [(name, figure) for name, _, figure in known]),
    )
    with job.folders["tabulate"].open("publish/table.csv") as file:
        header, *rows = islice(csv.reader(io.TextIOWrapper(file, "utf-8-sig", newline="")), MOST_ROWS + 2)
    yield _page("capture-table", "People by the lists that hold them", _table(header, rows))


def _estimate(job: Job) -> Iterator[Artifact]:
    if not (population := job.summary["population"]):
        yield _page("population-estimate", "The population could not be estimated", "The stage's log says why.")
        return
    level = f"{population['level']:.0%}"
    names = {"seen": "seen", "lower": f"lower {level} limit", "estimate": "estimate", "upper": f"upper {level} limit"}
    figures = [(name, population[key], _count(population[key])) for key, name in names.items() if population[key]]
    strata = [
        (", ".join(map(str, row["stratum"].values())), *(_count(row[key]) for key in names))
        for row in population.get("strata", ())
    ]
    total = ("everyone", *(_count(population[key]) for key in names))
    yield _page(
        "population-estimate",
        f"An estimated {population['estimate']:,.0f} people",
        _chart("People", figures),
        _table(["Stratum", *names.values()], [total, *strata]),
        f"Model: {_text(population['model'])}",
    )


def _changes(job: Job) -> Iterator[Artifact]:
    if changes := job.summary.get("changes"):
        counts = [(key, count) for key, count in changes.items() if key not in ("generation", "previous")]
        rows = [(key.replace("_", " "), f"{count:,}") for key, count in counts]
        yield _page("entity-changes", "Entities and records since the previous run", _table(["Change", "Count"], rows))


BY_STAGE: dict[str, Callable[[Job], Iterable[Artifact]]] = {
    "block": _blocking,
    "fit": _fit,
    "tabulate": _tabulate,
    "estimate": _estimate,
    "identify": _changes,
}


def _page(key: str, description: str, *paragraphs: str) -> Artifact:
    return Artifact(key, "markdown", "\n\n".join(filter(None, paragraphs)), description)


def _chart(title: str, bars: Sequence[tuple[str, float, str]]) -> str:
    return bar_chart(title, bars[:MOST_ROWS]) if bars else ""


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(_text, header), ["---"] * len(header), *(map(_text, row) for row in rows[:MOST_ROWS])]
    rest = f"\n\nThese are the first {MOST_ROWS} rows; the run's folder has them all." * (len(rows) > MOST_ROWS)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + rest


def _text(words: str) -> str:
    """Keep a user's label from being read as Markdown, which could load an image from an outside host."""
    return re.sub(r"[\\`*\[\]<>|~&!#$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(words.split()))


def _count(number: float | None) -> str:
    return "none" if number is None else f"{number:,.0f}"
