"""The outcome of one check, as `summary.json` gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str

    @staticmethod
    def of(name: str, faults: list[str], otherwise: str, remedy: str) -> "Check":
        """It fails if there is any fault. With many lists only the first faults are told."""
        if not faults:
            return Check(name, True, otherwise)
        more = [f"There are {len(faults) - 3} more such findings."] if len(faults) > 3 else []
        return Check(name, False, " ".join([*faults[:3], *more, remedy]))


def failed(summary: dict[str, Any]) -> list[Check]:
    """Runs of format 1 have no checks."""
    return [Check(**check) for check in summary.get("checks", []) if not check["passed"]]


def quoted(names: Iterable[str]) -> str:
    """Such as: 'a', 'b' and 'c'."""
    *others, last = map(repr, dict.fromkeys(names))
    return f"{', '.join(others)} and {last}" if others else last


def withheld(summary: dict[str, Any]) -> str | None:
    """Why a run may give no population. A failed check shows that there is damage, but not how much at most."""
    if not (failures := failed(summary)):
        return None
    names = quoted(check.name for check in failures)
    return f"The linkage failed the check{'s' * (len(failures) > 1)} {names}, so any count could be far off."
