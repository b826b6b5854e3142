"""Keep the blocking rules that an earlier run chose. Other rules would find other pairs, and so move people."""

from typing import Any

from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.records.prepared import Prepared

_FILE = "chosen_for.json"
_MOST_CHANGE = 0.1  # in a list's size, since the rules were chosen


def earlier_rules(work: Work, prepared: Prepared) -> list[list[str]] | None:
    """None if the rules are to be chosen afresh. Either way, notes for the next run what they were chosen for."""
    chosen_for: dict[str, Any] = {
        "settings": [prepared.fields, prepared.roles, work.study.blocking.model_dump()],
        "records": prepared.records,
    }
    rules = None
    if work.previous:
        summary = read_summary(work.previous)
        folder = work.previous / summary["stages"]["block"]
        if folder.exists(_FILE) and _is_alike(then := folder.read_json(_FILE), chosen_for):
            rules = [priced["rule"] for priced in summary["blocking"]["rules"]]
            chosen_for = then
    work.folder.write_json(_FILE, chosen_for)
    return rules


def _is_alike(then: dict[str, Any], now: dict[str, Any]) -> bool:
    if then["settings"] != now["settings"] or then["records"].keys() != now["records"].keys():
        return False
    return all(abs(now["records"][name] - size) <= _MOST_CHANGE * size for name, size in then["records"].items())
