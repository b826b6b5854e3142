"""A finished run in a few lines that a person can read."""

from textwrap import fill
from typing import Any

from linkcount.pipeline.checks.check import failed
from linkcount.pipeline.results.report.wording import count, counted, level, rate, span


def describe(summary: dict[str, Any], out: str) -> str:
    records = summary["records"]
    linkage = summary["linkage"]
    false = rate(linkage["false_match_rate"])
    missed = rate(linkage["missed_match_rate"])
    failures = failed(summary)
    lines = {
        "Records": f"{count(sum(records.values()))} in {counted(len(records), 'list')}",
        "People seen": _seen(summary),
        "Linkage": f"an estimated {false} of matches are false, and {missed} are missed"
        + ", or far more" * bool(failures),
        "Population": "withheld, since a check failed; the warnings say what to try"
        if failures
        else _population(summary["population"]),
    }
    if limits := summary.get("limits"):
        lines["Verdict"] = fill(limits["explanation"], width=90).replace("\n", "\n" + " " * 13)
    if changes := summary.get("changes"):
        ids = ", ".join(f"{count(changes[fate])} {fate}" for fate in ("kept", "new", "retired"))
        lines["Entity ids"] = f"{ids}; {counted(changes['merges'], 'merge')} and {counted(changes['splits'], 'split')}"
    lines["Report"] = f"{out}/report.html"
    return "\n".join(f"{name + ':':<13}{text}" for name, text in lines.items())


def _seen(summary: dict[str, Any]) -> str:
    entities = count(summary["entities"])
    if summary["population"] and summary.get("counting", {}).get("left_out"):
        return f"{entities} as linked; {count(summary['population']['seen'])} without the records that are not counted"
    return entities


def _population(population: dict[str, Any] | None) -> str:
    if not population:
        return "not estimated; the warnings say why"
    interval = f"{level(population['level'])} interval {span(population['lower'], population['upper'])}"
    return f"{count(population['estimate'])} ({interval})" + "; weak, see the warnings" * population["weak"]
