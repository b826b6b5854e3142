"""The artifacts of each stage, drawn from its summary. Counts and strata labels are the only data in them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.results.report import charts, figures, strata
from linkcount.pipeline.results.report.figures import Figure
from linkcount.pipeline.results.report.overlaps import Overlaps, read_table
from linkcount.pipeline.results.report.wording import bits, count, level, rate, span
from linkcount.pipeline.runner.stages import Job

MOST_ROWS = 200
MOST_BARS = 16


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
    link = f"[{address}]({address})" if address else "none; `--dashboard` starts one, if bokeh is installed"
    size = f"{job.cluster.workers} threads, with {job.cluster.task_bytes // 10**6:,} MB for each task."
    return _page("dask-cluster", "The Dask cluster", size, f"Dashboard: {link}")


def _blocking(job: Job) -> Iterator[Artifact]:
    rules = enumerate(job.summary["blocking"]["rules"], 1)
    rows = [(str(number), " + ".join(rule["rule"]), count(rule["pairs"])) for number, rule in rules]
    yield _page(
        "blocking-prices",
        "The pairs that each blocking rule offers",
        _image(figures.blocking(job.summary)),
        _table(["Rule", "Fields", "Pairs"], rows),
    )


def _fit(job: Job) -> Iterator[Artifact]:
    fit = job.summary["fit"]
    ending = "converged" if fit["converged"] else "ran out of rounds"
    shown = list(enumerate(fit["history"], 1))[:: -(len(fit["history"]) // MOST_BARS + 1)][::-1]  # the last included
    chart = shown and charts.bars([f"Round {at}" for at, _ in shown], [change for _, change in shown], "{:.3%}".format)
    rounds = (
        Figure("rounds", "Change in each round", "The share of the matches that changed.", chart) if shown else None
    )
    yield _page("em-convergence", f"EM {ending} after {fit['rounds']} rounds", _image(rounds))
    levels = [
        (field, row["level"], f"{row['m']:.3g}", f"{row['u']:.3g}", bits(row["weight"]))
        for field, rows in fit["fields"].items()
        for row in rows
    ]
    yield _page(
        "field-weights",
        "The evidence that each level of agreement gives",
        _image(figures.field_weights(job.summary)),
        _table(["Field", "Level", "m", "u", "Weight"], levels),
    )


def _checks(job: Job) -> Iterator[Artifact]:
    rows = [(one["name"], "passed" if one["passed"] else "FAILED", one["message"]) for one in job.summary["checks"]]
    yield _page("checks", "Checks that do not rest on the model", _table(["Check", "Result", "Finding"], rows))


def _tabulate(job: Job) -> Iterator[Artifact]:
    linkage = job.summary["linkage"]
    rows = [
        ("False matches", rate(linkage["false_match_rate"])),
        ("Missed matches", rate(linkage["missed_match_rate"])),
    ]
    yield _page(
        "error-rates",
        "The linkage's error rates, estimated without labels",
        _table(["Rate", "Estimate"], rows),
        _image(figures.error_curves(job.summary)),
    )
    lists = list(Prepared.read(job.folders["prepare"]).records)
    table = read_table(job.folders["tabulate"] / "publish", lists)
    cells = [[str(cell) for cell in row.values()] for row in table.slice(0, MOST_ROWS + 1).to_pylist()]
    yield _page(
        "capture-table",
        "People by the lists that hold them",
        _image(figures.overlaps(Overlaps.of(table, lists))),
        _table(table.column_names, cells),
    )


def _estimate(job: Job) -> Iterator[Artifact]:
    if not (population := job.summary["population"]):
        yield _page("population-estimate", "The population could not be estimated", "The stage's log says why.")
        return
    parts = [("Everyone", population), *((strata.label(row), row) for row in population.get("strata", ()))]
    rows = [(name, count(row["seen"]), count(row["estimate"]), span(row["lower"], row["upper"])) for name, row in parts]
    yield _page(
        "population-estimate",
        f"An estimated {count(population['estimate'])} people",
        _image(figures.estimate(job.summary)),
        _table(["Stratum", "Seen", "Estimate", f"{level(population['level'])} interval"], rows),
        f"Model: {plain(population['model'])}",
    )


def _changes(job: Job) -> Iterator[Artifact]:
    if changes := job.summary.get("changes"):
        rows = [
            (key.replace("_", " "), count(changes[key])) for key in changes if key not in ("generation", "previous")
        ]
        yield _page("entity-changes", "Entities and records since the previous run", _table(["Change", "Count"], rows))


BY_STAGE: dict[str, Callable[[Job], Iterable[Artifact]]] = {
    "block": _blocking,
    "fit": _fit,
    "check": _checks,
    "tabulate": _tabulate,
    "estimate": _estimate,
    "identify": _changes,
}


def _page(key: str, description: str, *paragraphs: str) -> Artifact:
    return Artifact(key, "markdown", "\n\n".join(filter(None, paragraphs)), description)


def _image(figure: Figure | None) -> str:
    if not figure:
        return ""
    return f"**{plain(figure.title)}**\n\n![{figure.name}]({figure.data_url})\n\n{plain(figure.caption)}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(plain, header), ["---"] * len(header), *(map(plain, row) for row in rows[:MOST_ROWS])]
    rest = f"\n\nThese are the first {MOST_ROWS} rows; the run's folder has them all." * (len(rows) > MOST_ROWS)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + rest


def plain(words: str) -> str:
    """Keep a user's label from being read as Markdown, which could load an image from an outside host."""
    return re.sub(r"[\\`*\[\]<>|~&!#$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(words.split()))
