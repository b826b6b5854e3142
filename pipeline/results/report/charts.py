"""The kinds of chart that figures are made of, in one style. pygal draws them as SVG that needs no script."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pygal
from pygal.style import Style

from linkcount.pipeline.core.plots import round_numbers
from linkcount.pipeline.results.report.language import number as localised
from linkcount.pipeline.results.report.wording import count, shortened

BLUE = "#1f62a8"
ORANGE = "#c8551b"
GREY = "#8793a1"
PALE = "#e3e7ec"
INK = "#1c2630"
WIDTH = 440  # narrow enough to read on a phone
HEIGHT = 280
ROW = 24
LONGEST_LABEL = 24

Chart = Any  # pygal has no type annotations
Point = tuple[float, float]
Interval = tuple[str, float, float | None, float | None]  # label, estimate, lower, upper

_RULES = f"""
& .axis .guide.line, & .axis .major.guide.line {{ stroke: {PALE}; stroke-dasharray: none }}
& .axis .line, & .axis .major.line {{ stroke: {GREY} }}
&.rows .axis.y .line {{ stroke: {PALE} !important }}
& .text-overlay .series text.value {{ text-anchor: start; fill: {INK} }}
& .rect {{ stroke: white; stroke-width: 0.5 }}
& .line.reactive {{ stroke-width: inherit }}
"""


def bars(labels: Sequence[str], lengths: Sequence[float], write: Callable[[float], str] = count) -> Chart:
    """A bar for each label, top to bottom, with its figure at its end."""
    names = [shortened(label, LONGEST_LABEL) for label in labels]
    room = WIDTH - 8 * max(map(len, names)) - 30
    figures = min(8 * max(len(write(length)) for length in lengths) + 12, room // 2)
    chart = _chart(pygal.HorizontalBar, [BLUE], ROW * len(names) + 16, x_labels=names[::-1], show_x_labels=False)
    chart.config(print_values=True, print_values_position="top", formatter=write, print_zeroes=True)
    chart.config(range=(0, (max(lengths) or 1) * room / (room - figures)))
    return chart.add(None, lengths[::-1])


def intervals(rows: Sequence[Interval], axis: str, reference: float | None = None, leading: int = 0) -> Chart:
    """A dot and a line for each row. The `leading` rows stand out, and a line without an upper end is dashed."""
    cut = [runs_off(row, rows) for row in rows]
    ends = [end for row, is_open in zip(rows, cut, strict=True) for end in row[1:][: 3 - is_open] if end is not None]
    low = min(ends)
    high = max(ends)
    high += 0.2 * (high - low or high) * any(cut)
    colours = [ORANGE if at < leading else BLUE for at in range(len(rows))]
    chart = _rows([row[0] for row in rows], [*colours, GREY], low, high, axis)
    for at, ((_, estimate, lower, upper), is_open) in enumerate(zip(rows, cut, strict=True)):
        line = [lower or estimate, estimate, high if is_open else upper or estimate]
        points = [{"value": (x, -at), "node": {"r": 4 * (step == 1)}} for step, x in enumerate(line)]
        chart.add(None, points, stroke_style={"width": 2, "dasharray": "5,3" * is_open})
    if reference is not None:
        _rule(chart, [(reference, 0.5), (reference, 0.5 - len(rows))])
    return chart


def runs_off(row: Interval, rows: Sequence[Interval]) -> bool:
    """Whether an interval has no upper end, or one so far out that it would squeeze the rest into a point."""
    return row[2] is not None and (row[3] is None or row[3] > 3 * max(other[1] for other in rows))


def dots(rows: Mapping[str, Sequence[float]], axis: str) -> Chart:
    """A row of dots for each label, coloured by their side of zero."""
    points = [(x, -at) for at, row in enumerate(rows.values()) for x in row]
    ends = [0, *(x for x, _ in points)]
    chart = _rows(list(rows), [BLUE, ORANGE], min(ends), max(ends), axis)
    chart.config(stroke=False, dots_size=4)
    chart.config.style.dot_opacity = ".6"
    return chart.add(None, [p for p in points if p[0] >= 0]).add(None, [p for p in points if p[0] < 0])


def histogram(groups: Mapping[str, Sequence[tuple[float, float, float]]], x_axis: str, y_axis: str) -> Chart:
    """Three groups of bins, each bin a count, a start and an end, on a logarithmic scale."""
    bins = [one for group in groups.values() for one in group]
    top = max(1, math.ceil(math.log10(max(size for size, _, _ in bins))))
    chart = _plane(pygal.Histogram, [GREY, ORANGE, BLUE], x_axis, y_axis, len(groups))
    floor = 0.4  # lifts a count of one off the axis
    chart.y_labels = [{"value": power + floor, "label": _brief(10**power)} for power in range(top + 1)]
    chart.x_labels = _ticks(min(one[1] for one in bins), max(one[2] for one in bins))
    for name, group in groups.items():
        chart.add(name, [(math.log10(max(size, 1)) + floor, start, end) for size, start, end in group])
    return chart


def rates(curves: Mapping[str, Sequence[Point]], marks: Sequence[float], x_axis: str, y_axis: str) -> Chart:
    """Two curves of shares on a logarithmic scale, with a rule at each of `marks`."""
    points = [point for curve in curves.values() for point in curve]
    least = max(-5, min(-2, math.floor(math.log10(min((y for _, y in points if y > 0), default=1)))))
    chart = _plane(pygal.XY, [ORANGE, BLUE, GREY, GREY], x_axis, y_axis, len(curves))
    chart.y_labels = [
        {"value": power - least, "label": localised(f"{10.0**power * 100:g}%")} for power in range(least, 1)
    ]
    ends = [*marks, *(x for x, _ in points)]
    chart.x_labels = _ticks(min(ends), max(ends))
    for name, curve in curves.items():
        line = [(x, math.log10(max(y, 10.0**least)) - least) for x, y in curve]
        chart.add(name, line, show_dots=False, stroke_style={"width": 2})
    for mark in marks:
        _rule(chart, [(mark, 0), (mark, -least)])
    return chart


def trend(estimates: Sequence[Sequence[float]], seen: Sequence[Point], names: Sequence[str], axis: str) -> Chart:
    """Each estimate is an x, a value and its interval. `names` are those of the estimates and of the people seen."""
    chart = _plane(pygal.XY, [BLUE, GREY, BLUE], axis, "", 3)
    top = max(upper for *_, upper in estimates)
    first, last = estimates[0][0], estimates[-1][0]
    chart.config(range=(0, top), xrange=(first - 0.3, last + 0.3), y_labels=_ticks(0, top, most=5), margin_right=24)
    every = math.ceil(len(estimates) / 8)
    chart.x_labels = [{"value": x, "label": f"{x:g}"} for x, *_ in estimates[::every]]
    chart.add(names[0], [(x, value) for x, value, *_ in estimates], stroke_style={"width": 2}, dots_size=3.5)
    chart.add(names[1], seen, stroke_style={"width": 2}, dots_size=3.5)
    bars = [point for x, _, lower, upper in estimates for point in ((x, lower), (x, upper), (x, None))]
    return chart.add(None, bars, show_dots=False, allow_interruptions=True, stroke_style={"width": 1.5})


def as_svg(chart: Chart, name: str) -> str:
    """`name` scopes the chart's styles, so it must be unique in its page."""
    chart.uuid = name
    css = [*chart.config.css, "inline:" + _RULES.replace("&", f"#chart-{name}")]
    return chart.render(css=css, disable_xml_declaration=True)


def _chart(kind: Any, colours: Sequence[str], height: int, **settings: Any) -> Chart:
    sizes = {f"{part}_font_size": 13 for part in ("label", "major_label", "value", "title", "legend")}
    style = Style(
        **sizes,
        **dict.fromkeys(("foreground", "foreground_strong"), INK),
        **dict.fromkeys(("background", "plot_background"), "white"),
        **dict.fromkeys(("opacity", "stroke_opacity"), "1"),
        font_family="system-ui, Helvetica, Arial, sans-serif",
        colors=tuple(colours),
    )
    plain = {"js": (), "explicit_size": True, "show_legend": False, "truncate_label": -1, "truncate_legend": -1}
    chart = kind(style=style, width=WIDTH, height=height, margin=6, spacing=8, **plain | settings)
    return chart.add_xml_filter(_without_tooltips)


def _plane(kind: Any, colours: Sequence[str], x_axis: str, y_axis: str, named: int) -> Chart:
    legend = {"show_legend": True, "legend_at_bottom": True, "legend_at_bottom_columns": named}
    return _chart(
        kind,
        colours,
        HEIGHT,
        x_title=x_axis,
        y_title=y_axis,
        margin_right=16,
        margin_top=10,
        margin_bottom=14,
        **legend,
    )


def _rows(labels: Sequence[str], colours: Sequence[str], low: float, high: float, axis: str) -> Chart:
    """An empty chart with a labelled row at each of y = 0, -1, -2 and so on."""
    margin = 0.03 * (high - low) or 1
    chart = _chart(pygal.XY, colours, ROW * len(labels) + 66, x_title=axis, margin_right=24, classes=(..., "rows"))
    chart.config(range=(0.5 - len(labels), 0.5), xrange=(low - margin, high + margin))
    chart.y_labels = [{"value": -at, "label": shortened(label, LONGEST_LABEL)} for at, label in enumerate(labels)]
    chart.x_labels = _ticks(low - margin, high + margin, most=4)
    return chart


def _rule(chart: Chart, ends: Sequence[Point]) -> None:
    chart.add(None, ends, show_dots=False, stroke_style={"width": 1, "dasharray": "3,3"})


def _ticks(low: float, high: float, most: int = 7) -> list[dict[str, Any]]:
    return [{"value": place, "label": _brief(place)} for place in round_numbers(low, high, most)]


def _brief(number: float) -> str:
    return localised(f"{number / 1e6:,.8g}M" if number >= 1e6 else f"{number:z,.8g}").replace("-", "−")


def _without_tooltips(root: Any) -> Any:
    """Drop what only pygal's script would use, and the comments, which hold the date and outside addresses."""
    for parent in list(root.iter()):
        for child in list(parent):
            if not isinstance(child.tag, str) or child.tag in ("script", "desc", "title"):
                parent.remove(child)
    return root
