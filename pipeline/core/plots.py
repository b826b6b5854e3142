"""Grids of line plots as PNG. pygal draws them, as it does the report's charts, and resvg makes the pixels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

COLOURS = ("#1f62a8", "#c8551b", "#1d7046", "#8a4fa8", "#b3261e")
GREY = "#666666"
WIDTH = 440
HEIGHT = 330
FONT = "Roboto"  # comes with the install, since a server may have no font
_RULES = """inline:
.line.reactive { stroke-width: inherit !important }
.axis .guide.line { stroke: #e3e7ec !important; stroke-dasharray: none !important }
"""


@dataclass(frozen=True)
class Line:
    label: str | None  # None keeps it out of the legend
    points: Iterable[tuple[float, float]]
    colour: str = COLOURS[0]
    dots: float = 0  # their radius
    width: float = 1.5
    dashed: bool = False


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    lines: Sequence[Line]
    title: str | None = None
    y_range: tuple[float, float] | None = None
    x_labels: Sequence[str] | None = None  # for x = 1, 2, 3 and so on


def round_numbers(low: float, high: float, most: int = 7) -> list[float]:
    """Where an axis has its ticks. pygal's own go in steps of 4, 8 and 16."""
    least = (high - low) / most or 1
    power = 10 ** math.floor(math.log10(least))
    step = next(times * power for times in (1, 2, 2.5, 5, 10) if times * power >= least)
    return [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


def write_png(rows: Sequence[Sequence[Plot]], file: BinaryIO) -> None:
    import font_roboto
    import resvg_py

    plots = "".join(
        f'<g transform="translate({column * WIDTH} {row * HEIGHT})">{_svg(plot)}</g>'
        for row, plots in enumerate(rows)
        for column, plot in enumerate(plots)
    )
    size = f'width="{WIDTH * len(rows[0])}" height="{HEIGHT * len(rows)}"'
    page = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{plots}</svg>'
    fonts = [font_roboto.font_files[FONT]]
    file.write(resvg_py.svg_to_bytes(page, background="white", font_files=fonts, skip_system_fonts=True))


def _svg(plot: Plot) -> str:
    import pygal
    from pygal.style import Style

    lines = [(line, [(float(x), float(y)) for x, y in line.points]) for line in plot.lines]
    xs = [x for _, points in lines for x, _ in points] or [0]
    ys = plot.y_range or [y for _, points in lines for _, y in points] or [0]
    style = Style(
        **{f"{part}_font_size": 13 for part in ("label", "major_label", "title", "legend")},
        **dict.fromkeys(("background", "plot_background"), "white"),
        **dict.fromkeys(("opacity", "stroke_opacity"), "1"),
        font_family=FONT,
        colors=[line.colour for line in plot.lines],
    )
    chart = pygal.XY(style=style, width=WIDTH, height=HEIGHT, explicit_size=True, js=(), margin=12, spacing=8)
    chart.config(title=plot.title, x_title=plot.x_title, y_title=plot.y_title, truncate_label=-1, truncate_legend=-1)
    chart.config(show_legend=any(line.label for line in plot.lines))
    chart.config(legend_at_bottom=True, legend_at_bottom_columns=2, css=[*chart.config.css, _RULES])
    chart.config(range=(min(ys), max(ys)), y_labels=_ticks(min(ys), max(ys)), x_labels=_ticks(min(xs), max(xs)))
    if plot.x_labels:
        chart.x_labels = [{"value": at, "label": label} for at, label in enumerate(plot.x_labels, 1)]
    for line, points in lines:
        stroke = {"width": line.width, "dasharray": "5,3" * line.dashed}
        dots = {"show_dots": line.dots > 0, "dots_size": line.dots}
        chart.add(line.label, points, stroke=line.width > 0, stroke_style=stroke, **dots)
    return chart.render(disable_xml_declaration=True)


def _ticks(low: float, high: float) -> list[dict[str, Any]]:
    return [{"value": place, "label": f"{place:z,.8g}"} for place in round_numbers(low, high, most=6)]
