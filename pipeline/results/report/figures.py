"""A run's figures, each drawn from its summary. A function returns None where the run has nothing to draw."""

import math
import os
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from linkcount.pipeline.results.report import charts, strata, wording
from linkcount.pipeline.results.report.methods import is_blocked
from linkcount.pipeline.results.report.overlaps import Overlaps

Summary = dict[str, Any]
MOST_ROWS = 15
MOST_MODELS = 10
MOST_FIELDS = 30
SEEN_LEVEL = 0.001  # rarer levels have weights that rest on the prior
ODDS_AXIS = "Log odds of a match, in bits"
SOURCES = {"sampling": "Sampling", "model_choice": "Choice of model", "linkage": "Linkage error"}


@dataclass(frozen=True)
class Figure:
    """A chart with its words. A notebook displays it."""

    name: str
    title: str
    caption: str
    chart: charts.Chart = field(repr=False)  # pygal's; change it before the first use of `svg`

    @cached_property
    def svg(self) -> str:
        return charts.as_svg(self.chart, self.name)

    @property
    def data_url(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the chart as an SVG file."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


def all_figures(summary: Summary, table: Overlaps) -> dict[str, Figure]:
    drawers = (estimate, models, by_stratum, uncertainty, field_weights, weight_histogram, error_curves, accuracy)
    drawn = [overlaps(table), *(draw(summary) for draw in drawers), blocking(summary)]
    return {figure.name: figure for figure in drawn if figure}


def overlaps(table: Overlaps) -> Figure | None:
    if len(table.lists) < 2:
        return None
    shown = table.people[:MOST_ROWS].tolist()
    rest = table.people[MOST_ROWS:]
    caption = "People as linked, by exactly which lists hold them."
    if len(rest):
        others = wording.counted(len(rest), "rarer combination")
        caption += f" Not drawn: {wording.counted(rest.sum(), 'person', 'people')} in {others}."
    chart = charts.bars([table.label(history) for history in range(len(shown))], shown)
    return Figure("overlaps", "Who is on which list", f"{caption} {table.legend}".strip(), chart)


def estimate(summary: Summary) -> Figure | None:
    if not (population := summary["population"]):
        return None
    rows = [_interval("Estimate", population)]
    if population.get("uncorrected"):
        rows.append(_interval("Links taken as certain", population["uncorrected"]))
    rows += [
        (f"{share} of matches unseen", figure, None, None)
        for share, figure in population.get("if_matches_invisible", {}).items()
        if figure
    ]
    caption = (
        f"The estimate and its {wording.level(population['level'])} interval; the same without the correction for "
        "linkage error; and the estimate if further matches were invisible to any linkage."
    )
    chart = charts.intervals(rows, "People", population["estimate"], leading=1)
    return Figure("estimate", "How linkage moves the estimate", caption + _open_ends(rows), chart)


def models(summary: Summary) -> Figure | None:
    if not (whole := strata.with_models(summary["population"])):
        return None
    shown = [model for model in whole["models"] if model["estimate"] is not None][:MOST_MODELS]
    rows = [_interval("Reported", whole), *(_interval(f"Model {at}", model) for at, model in enumerate(shown, 1))]
    where = f" in the largest stratum ({wording.shortened(strata.label(whole), 40)})" if "stratum" in whole else ""
    caption = "The best supported models. Each one's own interval leaves out the doubt about the choice of model."
    chart = charts.intervals(rows, "People", whole["estimate"], leading=1)
    return Figure("models", f"How far the models disagree{where}", caption + _open_ends(rows), chart)


def by_stratum(summary: Summary) -> Figure | None:
    named, _ = strata.named_and_others(summary["population"])
    estimated = [stratum for stratum in named if stratum["estimate"] is not None]
    if not (rows := [_interval(strata.label(stratum), stratum) for stratum in estimated[:MOST_ROWS]]):
        return None
    which = f"The {MOST_ROWS} strata with most people seen" if len(estimated) > MOST_ROWS else "Each stratum's estimate"
    caption = f"{which}, with {wording.level(summary['population']['level'])} intervals."
    return Figure("strata", "Estimates by stratum", caption + _open_ends(rows), charts.intervals(rows, "People"))


def uncertainty(summary: Summary) -> Figure | None:
    if not (population := summary["population"]):
        return None
    shares = [population["width_shares"][source] for source in SOURCES]
    chart = charts.bars(list(SOURCES.values()), shares, "{:.0%}".format)
    return Figure("uncertainty", "What makes the interval wide", "Shares of the interval's squared width.", chart)


def common_weights(levels: list[dict[str, Any]]) -> list[float]:
    return [level["weight"] for level in levels if max(level["m"], level["u"]) >= SEEN_LEVEL]


def field_weights(summary: Summary) -> Figure | None:
    weights = {name: found for name, levels in summary["fit"]["fields"].items() if (found := common_weights(levels))}
    if not weights:
        return None
    strongest = sorted(weights, key=lambda name: -max(weights[name]))[:MOST_FIELDS]
    caption = (
        f"A dot for each level of agreement that at least {wording.share(SEEN_LEVEL)} of matches or non-matches reach. "
        "Right of zero it speaks for a match, and each bit doubles the odds."
    ) + f" These are the {MOST_FIELDS} strongest fields." * (len(weights) > MOST_FIELDS)
    chart = charts.dots({name: weights[name] for name in strongest}, "Match weight, in bits")
    return Figure("field_weights", "What agreement on each field is worth", caption, chart)


def weight_histogram(summary: Summary) -> Figure | None:
    curves = summary["fit"]["curves"]
    regions = summary["fit"]["regions"]
    if not (odds := curves["log_odds"]):
        return None
    review = regions["review"]
    link = regions["link"]
    # The bins are about equally wide, and none lies across a threshold.
    width = max(1.0, (odds[-1] - odds[0]) / 40)
    middle = (link - review) / max(1, round((link - review) / width))
    grids = {"Non-link": (review, width), "Review": (review, middle), "Link": (link, width)}
    pairs: dict[str, Counter[int]] = {region: Counter() for region in grids}
    for place, size in zip(odds, curves["pairs"], strict=True):
        region = "Link" if place >= link else "Review" if place >= review else "Non-link"
        origin, step = grids[region]
        pairs[region][math.floor((place - origin) / step)] += size
    groups = {
        region: [(size, origin + at * step, origin + (at + 1) * step) for at, size in pairs[region].items()]
        for region, (origin, step) in grids.items()
    }
    totals = {region: wording.count(sizes.total()) for region, sizes in pairs.items()}
    caption = (
        f"Compared pairs, each judged alone: about {totals['Link']} links from {wording.bits(link)} bits up, "
        f"{totals['Review']} to review, and {totals['Non-link']} non-links under {wording.bits(review)} bits. "
        "The outermost bars also hold all pairs beyond them."
    )
    chart = charts.histogram(groups, ODDS_AXIS, "Pairs (log scale)")
    return Figure("weight_histogram", "How well matches stand apart", caption, chart)


def error_curves(summary: Summary) -> Figure | None:
    curves = summary["fit"]["curves"]
    regions = summary["fit"]["regions"]
    if len(curves["log_odds"]) < 2 or summary["fit"]["expected_matches"] < 1:
        return None
    names = {"False matches": "false_match_rate", "Missed matches": "missed_match_rate"}
    lines: dict[str, list[charts.Point]] = {name: [] for name in names}
    for at, odds in enumerate(curves["log_odds"]):
        before = curves["log_odds"][max(at - 1, 0)]
        for name, key in names.items():  # across a stretch without pairs, the rates stay as they are
            lines[name] += [(before + 0.5, curves[key][at])] * (odds - before > 0.5) + [(odds, curves[key][at])]
    caption = (
        "Estimated rates if every pair above a threshold were linked; dashes mark the review region. The reported "
        "rates differ, since they describe whole entities. A rate too small for the scale lies on its floor."
    )
    chart = charts.rates(lines, [regions["review"], regions["link"]], "Threshold, in bits", "Rate (log scale)")
    return Figure("error_curves", "The errors at each threshold", caption, chart)


def accuracy(summary: Summary) -> Figure | None:
    if not (limits := summary.get("limits")):
        return None
    cases = {
        "Flawless records": "accuracy_ceiling",
        "These records": "accuracy_with_noise",
        "Ten times the people": "accuracy_at_ten_times",
        "Linking nothing": "accuracy_without_links",
    }
    chart = charts.bars(list(cases), [limits[key] for key in cases.values()], wording.share)
    caption = "The share of records that the best method could give to the right person with these fields."
    return Figure("accuracy", "The best accuracy within reach", caption, chart)


def blocking(summary: Summary) -> Figure | None:
    if not is_blocked(summary):
        return None
    rules = summary["blocking"]["rules"][:MOST_FIELDS]
    chart = charts.bars([f"Rule {at}" for at in range(1, len(rules) + 1)], [rule["pairs"] for rule in rules])
    return Figure("blocking", "Pairs that each rule offers", "A pair that several rules offer is compared once.", chart)


def _interval(label: str, figures: dict[str, Any]) -> charts.Interval:
    return label, figures["estimate"], figures.get("lower"), figures.get("upper")


def _open_ends(rows: list[charts.Interval]) -> str:
    return " A dashed interval goes on past the edge." * any(charts.runs_off(row, rows) for row in rows)
