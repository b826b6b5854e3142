"""Draw the table of each simulation as the paper's figure."""

from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from matplotlib.figure import Figure

from linkcount.pipeline.theory import gaussian
from linkcount.pipeline.theory.assignment import Rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE = "#1f6fb4"
ORANGE = "#d9600f"
GREY = "#666666"
NOISE = "c (noise over separation)"
METRICS = {
    "accuracy": "(a) Records with the right entity",
    "coverage": "(b) Coverage of 95% intervals",
    "size_accuracy": "(c) 1 − RMSE / K",
    "table_accuracy": "(d) 1 − √(1 − R²) of the table",
}


def draw(name: str, rows: Rows, file: BinaryIO) -> None:
    figure = Figure(figsize=(7.2, 5.2) if name == "population" else (4.8, 3.2), layout="constrained")
    DRAWINGS[name](figure, rows)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, format="png", dpi=100, metadata={"Software": None})


def _line(axes: "Axes", rows: Rows, x: str, y: str, style: str, colour: str, label: str) -> None:
    points = np.array(sorted((row[x], row[y] if row[y] is not None else np.nan) for row in rows))
    axes.plot(*points.T, style, color=colour, label=label, markersize=7 if style == "x" else 4)


def _names(figure: Figure, rows: Rows) -> None:
    axes = figure.add_subplot(xlabel="People who share a name", ylabel="Mean number assigned correctly")
    _line(axes, rows, "namesakes", "upper", "--", GREY, "upper bound")
    _line(axes, rows, "namesakes", "lower", "-", GREY, "lower bound")
    _line(axes, rows, "namesakes", "exact", "o", BLUE, "exact")
    _line(axes, rows, "namesakes", "simulated", "x", ORANGE, "simulated")
    axes.legend(frameon=False)


def _assignment(figure: Figure, rows: Rows) -> None:
    axes = figure.add_subplot(xlabel=NOISE, ylabel="Share assigned correctly", ylim=(0, 1.04))
    levels = np.linspace(min(row["c"] for row in rows), max(row["c"] for row in rows), 200)
    axes.plot(levels, [gaussian.accuracy(1, level) for level in levels], color=GREY, label="eq. 5")
    _line(axes, rows, "c", "simulated", "o", BLUE, "simulated")
    axes.legend(frameon=False)


def _gibbs(figure: Figure, rows: Rows) -> None:
    axes = figure.add_subplot(xlabel="1/c (separation over noise)", ylabel="Wrong adjacency entries")
    parts = {"whislo": "lowest", "q1": "lower_quartile", "med": "median", "q3": "upper_quartile", "whishi": "highest"}
    boxes = [
        {"label": f"{1 / row['c']:.2g}"} | {part: row[column] for part, column in parts.items()}
        for row in sorted(rows, key=lambda row: -row["c"])
    ]
    axes.bxp(boxes, showfliers=False, medianprops={"color": BLUE})
    axes.set_ylim(bottom=0)


def _population(figure: Figure, rows: Rows) -> None:
    for axes, (metric, title) in zip(figure.subplots(2, 2, sharex=True).flat, METRICS.items(), strict=True):
        for centres, style, colour in [("known", "o-", BLUE), ("unknown", "s--", ORANGE)]:
            some = [row for row in rows if row["centres"] == centres]
            _line(axes, some, "c", metric, style, colour, f"centres {centres}")
        axes.set_ylim(-0.04, 1.04)
        axes.set_title(title, fontsize=10, loc="left")
    figure.axes[0].legend(frameon=False)
    figure.supxlabel(NOISE, fontsize=10)


DRAWINGS: dict[str, Callable[[Figure, Rows], None]] = {
    "names": _names,
    "assignment": _assignment,
    "gibbs": _gibbs,
    "population": _population,
}
