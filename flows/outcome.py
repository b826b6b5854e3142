"""A finished run in a few lines that a person can read."""

from textwrap import fill
from typing import Any


def describe(summary: dict[str, Any], out: str) -> str:
    records = summary["records"] or {}
    lines = [f"Records:     {sum(records.values()):,} in {len(records)} list{'s' * (len(records) != 1)}"]
    if summary["entities"] is not None:
        lines.append(f"People seen: {summary['entities']:,}")
    if rates := summary["linkage"]:
        false, missed = rates.get("false_match_rate"), rates.get("missed_match_rate")
        lines.append(f"Linkage:     an estimated {_share(false)} of matches are false and {_share(missed)} are missed")
    lines.append(f"Population:  {_population(summary['population'])}")
    if limits := summary.get("limits"):
        lines.append(fill(f"Verdict:     {limits['explanation']}", width=100, subsequent_indent=" " * 13))
    if changes := summary.get("changes"):
        lines.append(
            f"Entity ids:  {changes['kept']:,} kept, {changes['new']:,} new, {changes['retired']:,} retired; "
            f"{changes['merges']:,} merges and {changes['splits']:,} splits"
        )
    lines.append(f"Results:     {out}" + ("/report.html" if "report.html" in summary["files"] else ""))
    return "\n".join(lines)


def _share(rate: float | None) -> str:
    return "unknown share" if rate is None else f"{rate:.1%}" if rate >= 0.001 else f"{rate:.2%}"


def _population(population: dict[str, Any] | None) -> str:
    if not population:
        return "not estimated; the warnings say why"
    upper = "no upper limit" if population["upper"] is None else f"{population['upper']:,.0f}"
    interval = f"{population['level']:.0%} interval {population['lower']:,.0f} to {upper}"
    return f"{population['estimate']:,.0f} ({interval})" + (
        "; weak, see the warnings" if population.get("weak") else ""
    )
