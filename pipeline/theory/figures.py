"""Draw the table of each simulation as the paper's figure."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from linkcount.pipeline.core.plots import COLOURS, GREY, Line, Plot, write_png
from linkcount.pipeline.theory import gaussian
from linkcount.pipeline.theory.assignment import Rows

BLUE, ORANGE = COLOURS[:2]
NOISE = "c (noise over separation)"
METRICS = {
    "accuracy": "(a) Records with the right entity",
    "coverage": "(b) Coverage of 95% intervals",
    "size_accuracy": "(c) 1 − RMSE / K",
    "table_accuracy": "(d) 1 − sqrt(1 − R²) of the table",
}


def draw(name: str, rows: Rows, file: BinaryIO) -> None:
    plots = DRAWINGS[name](rows)
    write_png([plots[first : first + 2] for first in range(0, len(plots), 2)], file)


def _points(rows: Rows, x: str, y: str) -> list[tuple[float, float]]:
    return sorted((row[x], row[y]) for row in rows if row[y] is not None)


def _names(rows: Rows) -> list[Plot]:
    lines = [
        Line("upper bound", _points(rows, "namesakes", "upper"), GREY, dashed=True),
        Line("lower bound", _points(rows, "namesakes", "lower"), COLOURS[2]),
        Line("exact", _points(rows, "namesakes", "exact"), BLUE, dots=5, width=0),
        Line("simulated", _points(rows, "namesakes", "simulated"), ORANGE, dots=2.5, width=0),
    ]
    return [Plot("People who share a name", "Mean number assigned correctly", lines)]


def _assignment(rows: Rows) -> list[Plot]:
    levels = np.linspace(min(row["c"] for row in rows), max(row["c"] for row in rows), 200)
    lines = [
        Line("eq. 5", [(level, gaussian.accuracy(1, level)) for level in levels], GREY),
        Line("simulated", _points(rows, "c", "simulated"), BLUE, dots=3, width=0),
    ]
    return [Plot(NOISE, "Share assigned correctly", lines, y_range=(0, 1))]


def _gibbs(rows: Rows) -> list[Plot]:
    rows = sorted(rows, key=lambda row: -row["c"])
    boxes = []
    for x, row in enumerate(rows, 1):
        boxes += [
            Line(None, [(x, row["lowest"]), (x, row["highest"])], GREY),
            Line(None, [(x, row["lower_quartile"]), (x, row["upper_quartile"])], BLUE, width=10),
            Line(None, [(x - 0.3, row["median"]), (x + 0.3, row["median"])], ORANGE, width=2),
        ]
    labels = [f"{1 / row['c']:.2g}" for row in rows]
    scale = (0, max(row["highest"] for row in rows))
    return [Plot("1/c (separation over noise)", "Wrong adjacency entries", boxes, y_range=scale, x_labels=labels)]


def _population(rows: Rows) -> list[Plot]:
    plots = []
    for metric, title in METRICS.items():
        lines = []
        for centres, colour in (("known", BLUE), ("unknown", ORANGE)):
            points = _points([row for row in rows if row["centres"] == centres], "c", metric)
            lines.append(Line(f"centres {centres}", [(c, max(share, 0)) for c, share in points], colour, dots=2.5))
        plots.append(Plot(NOISE, "", lines, title, y_range=(0, 1)))
    return plots


DRAWINGS: dict[str, Callable[[Rows], list[Plot]]] = {
    "names": _names,
    "assignment": _assignment,
    "gibbs": _gibbs,
    "population": _population,
}
