"""A run's figures, each drawn from its summary. A function returns None where the run has nothing to draw."""

import math
import os
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from linkcount.pipeline.results.report import charts, strata, tables, wording
from linkcount.pipeline.results.report.language import _
from linkcount.pipeline.results.report.methods import is_blocked
from linkcount.pipeline.results.report.overlaps import Overlaps

Summary = dict[str, Any]
MOST_ROWS = 15
MOST_MODELS = 10
MOST_FIELDS = 30
SEEN_LEVEL = 0.001  # rarer levels have weights that rest on the prior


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
    drawn = [overlaps(table), *(draw(summary) for draw in drawers), blocking(summary), *trends(summary)]
    return {figure.name: figure for figure in drawn if figure}


def overlaps(table: Overlaps) -> Figure | None:
    if len(table.lists) < 2:
        return None
    shown = table.people[:MOST_ROWS].tolist()
    rest = table.people[MOST_ROWS:]
    caption = _("People as linked, by exactly which lists hold them.")
    if len(rest):
        people = wording.counted(rest.sum(), "person", "people")
        caption += " " + _("Not drawn: {people} in rarer combinations.", people=people)
    chart = charts.bars([table.label(history) for history in range(len(shown))], shown)
    return Figure("overlaps", _("Who is on which list"), f"{caption} {table.legend}".strip(), chart)


def estimate(summary: Summary) -> Figure | None:
    if not (population := summary["population"]):
        return None
    rows = [_interval(_("Estimate"), population)]
    if population.get("uncorrected"):
        rows.append(_interval(_("Links taken as certain"), population["uncorrected"]))
    rows += [
        (_("{share} of matches unseen", share=share), figure, None, None)
        for share, figure in population.get("if_matches_invisible", {}).items()
        if figure
    ]
    caption = _(
        "The estimate and its {level} interval; the same without the correction for linkage error; and the estimate if "
        "further matches were invisible to any linkage.",
        level=wording.level(population["level"]),
    )
    chart = charts.intervals(rows, _("People"), population["estimate"], leading=1)
    return Figure("estimate", _("How linkage moves the estimate"), caption + _open_ends(rows), chart)


def models(summary: Summary) -> Figure | None:
    if not (whole := strata.with_models(summary["population"])):
        return None
    shown = [model for model in whole["models"] if model["estimate"] is not None][:MOST_MODELS]
    rows = [
        _interval(_("Reported"), whole),
        *(_interval(_("Model {number}", number=at), model) for at, model in enumerate(shown, 1)),
    ]
    title = _("How far the models disagree")
    if "stratum" in whole:
        name = wording.shortened(strata.label(whole), 40)
        title = _("How far the models disagree in the largest stratum ({name})", name=name)
    caption = _("The best supported models. Each one's own interval leaves out the doubt about the choice of model.")
    chart = charts.intervals(rows, _("People"), whole["estimate"], leading=1)
    return Figure("models", title, caption + _open_ends(rows), chart)


def by_stratum(summary: Summary) -> Figure | None:
    named = strata.named_and_others(summary["population"])[0]
    estimated = [stratum for stratum in named if stratum["estimate"] is not None]
    if not (rows := [_interval(strata.label(stratum), stratum) for stratum in strata.in_order(estimated[:MOST_ROWS])]):
        return None
    caption = _(
        "Each stratum's estimate, with its {level} interval.", level=wording.level(summary["population"]["level"])
    )
    if len(estimated) > MOST_ROWS:
        caption += " " + _("These are the {number} with most people seen.", number=MOST_ROWS)
    return Figure("strata", _("Estimates by stratum"), caption + _open_ends(rows), charts.intervals(rows, _("People")))


def trends(summary: Summary) -> list[Figure]:
    """One for each column of strata whose labels are numbers, such as years. The first is named `trend`."""
    figures: list[Figure] = []
    for column, margin in tables.margins(summary).items():
        rows = [row for row in margin["rows"] if row["stratum"][column]]
        if margin["trend"] and len(rows) > 2:
            rows.sort(key=lambda row: float(row["stratum"][column]))
            places = [float(row["stratum"][column]) for row in rows]
            estimates = [(x, *row["population"].values()) for x, row in zip(places, rows, strict=True)]
            seen = [(x, row["seen"]["estimate"]) for x, row in zip(places, rows, strict=True)]
            name = wording.shortened(column, 40)
            chart = charts.trend(estimates, seen, [_("Estimate"), _("Seen")], name)
            rising = f"{margin['trend']['probability_rising']:.0%}"
            caption = _(
                "The people seen, and the estimate with its {level} interval. The straight line through the estimates "
                "rises in {share} of the draws.",
                level=wording.level(summary["population"]["level"]),
                share=rising,
            )
            key = f"trend_{len(figures) + 1}" if figures else "trend"
            figures.append(Figure(key, _("Seen and estimated, by {column}", column=name), caption, chart))
    return figures


def uncertainty(summary: Summary) -> Figure | None:
    if not (population := summary["population"]):
        return None
    sources = {"sampling": _("Sampling"), "model_choice": _("Choice of model"), "linkage": _("Linkage error")}
    shares = [population["width_shares"][source] for source in sources]
    chart = charts.bars(list(sources.values()), shares, "{:.0%}".format)
    return Figure("uncertainty", _("What makes the interval wide"), _("Shares of the interval's squared width."), chart)


def common_weights(levels: list[dict[str, Any]]) -> list[float]:
    return [level["weight"] for level in levels if max(level["m"], level["u"]) >= SEEN_LEVEL]


def field_weights(summary: Summary) -> Figure | None:
    weights = {name: found for name, levels in summary["fit"]["fields"].items() if (found := common_weights(levels))}
    if not weights:
        return None
    strongest = sorted(weights, key=lambda name: -max(weights[name]))[:MOST_FIELDS]
    caption = _(
        "A dot for each level of agreement that at least {share} of matches or non-matches reach. Right of zero it "
        "speaks for a match, and each bit doubles the odds.",
        share=wording.share(SEEN_LEVEL),
    )
    if len(weights) > MOST_FIELDS:
        caption += " " + _("These are the {number} strongest fields.", number=MOST_FIELDS)
    chart = charts.dots({name: weights[name] for name in strongest}, _("Match weight, in bits"))
    return Figure("field_weights", _("What agreement on each field is worth"), caption, chart)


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
    caption = _(
        "Compared pairs, each judged alone: about {links} links from {upper} bits up, {doubtful} to review, and "
        "{others} non-links under {lower} bits. The outermost bars also hold all pairs beyond them.",
        links=totals["Link"],
        doubtful=totals["Review"],
        others=totals["Non-link"],
        upper=wording.bits(link),
        lower=wording.bits(review),
    )
    named = dict(zip((_("Non-link"), _("Review"), _("Link")), groups.values(), strict=True))
    chart = charts.histogram(named, _("Log odds of a match, in bits"), _("Pairs (log scale)"))
    return Figure("weight_histogram", _("How well matches stand apart"), caption, chart)


def error_curves(summary: Summary) -> Figure | None:
    curves = summary["fit"]["curves"]
    regions = summary["fit"]["regions"]
    if len(curves["log_odds"]) < 2 or summary["fit"]["expected_matches"] < 1:
        return None
    names = {_("False matches"): "false_match_rate", _("Missed matches"): "missed_match_rate"}
    lines: dict[str, list[charts.Point]] = {name: [] for name in names}
    for at, odds in enumerate(curves["log_odds"]):
        before = curves["log_odds"][max(at - 1, 0)]
        for name, key in names.items():  # across a stretch without pairs, the rates stay as they are
            lines[name] += [(before + 0.5, curves[key][at])] * (odds - before > 0.5) + [(odds, curves[key][at])]
    caption = _(
        "Estimated rates if every pair above a threshold were linked; dashes mark the review region. The reported "
        "rates differ, since they describe whole entities. A rate too small for the scale lies on its floor."
    )
    chart = charts.rates(lines, [regions["review"], regions["link"]], _("Threshold, in bits"), _("Rate (log scale)"))
    return Figure("error_curves", _("The errors at each threshold"), caption, chart)


def accuracy(summary: Summary) -> Figure | None:
    if not (limits := summary.get("limits")):
        return None
    cases = {
        _("Flawless records"): "accuracy_ceiling",
        _("These records"): "accuracy_with_noise",
        _("Ten times the people"): "accuracy_at_ten_times",
        _("Linking nothing"): "accuracy_without_links",
    }
    chart = charts.bars(list(cases), [limits[key] for key in cases.values()], wording.share)
    caption = _("The share of records that the best method could give to the right person with these fields.")
    return Figure("accuracy", _("The best accuracy within reach"), caption, chart)


def blocking(summary: Summary) -> Figure | None:
    if not is_blocked(summary):
        return None
    rules = summary["blocking"]["rules"][:MOST_FIELDS]
    chart = charts.bars(
        [_("Rule {number}", number=at) for at in range(1, len(rules) + 1)], [rule["pairs"] for rule in rules]
    )
    return Figure(
        "blocking", _("Pairs that each rule offers"), _("A pair that several rules offer is compared once."), chart
    )


def _interval(label: str, figures: dict[str, Any]) -> charts.Interval:
    return label, figures["estimate"], figures.get("lower"), figures.get("upper")


def _open_ends(rows: list[charts.Interval]) -> str:
    return (" " + _("A dashed interval goes on past the edge.")) * any(charts.runs_off(row, rows) for row in rows)
