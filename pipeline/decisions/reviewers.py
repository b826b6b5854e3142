"""What several reviewers' answers come to: those that stand, their conflicts, and how well they agree."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.pairs import SAME, UNSURE, Decision, People
from linkcount.pipeline.records.prepared import Record

FINAL = "final"  # the reviewer whose answer settles a conflict


@dataclass(frozen=True)
class Settled:
    standing: list[Decision]  # same or different, and consistent with each other
    conflicts: list[Decision]  # every answer on the pairs that wait for a final one


def latest(decisions: list[Decision]) -> list[Decision]:
    """A named reviewer's last answer on a pair replaces their earlier ones. Rows without a name all count."""
    last = {(one.pair, one.reviewer, "" if one.reviewer else one.verdict): one for one in decisions}
    return list(last.values())


def verdicts(answers: list[Decision]) -> dict[frozenset[Record], set[str]]:
    """What was said of each pair: the final answer, or else all that were not unsure."""
    said: dict[frozenset[Record], set[str]] = defaultdict(set)
    final = {}
    for one in latest(answers):
        said[one.pair] |= {one.verdict} - {UNSURE}
        if one.reviewer == FINAL:
            final[one.pair] = {one.verdict} - {UNSURE}
    return said | final


def settle(decisions: list[Decision], is_held_once: Callable[[Record], bool] = lambda _: False) -> Settled:
    """Set aside the answers on which reviewers contradict each other. A reviewer's own contradiction is refused.

    `is_held_once` says that a record is on a list which is free of duplicates.
    """
    answers = latest(decisions)
    final = {one.pair for one in answers if one.reviewer == FINAL}
    answers = [one for one in answers if one.verdict != UNSURE and (one.reviewer == FINAL or one.pair not in final)]
    disputed: set[frozenset[Record]] = set()
    while True:
        standing = [one for one in answers if one.pair not in disputed]
        contradictions = list(People(standing).contradictions(is_held_once))
        if not contradictions:
            return Settled(standing, [one for one in answers if one.pair in disputed])
        for rows, message in contradictions:
            if len({one.reviewer for one in rows}) == 1:
                raise InputError(message)
            disputed |= {one.pair for one in rows} - final


def agreement(decisions: list[Decision]) -> dict[str, Any]:
    """Among pairs that several reviewers called same or different: how often two agree, and Fleiss's kappa."""
    answers = [one for one in latest(decisions) if one.reviewer != FINAL]
    verdicts = defaultdict(list)
    for one in answers:
        if one.verdict != UNSURE:
            verdicts[one.pair].append(one.verdict == SAME)
    shared = [(sum(said), len(said)) for said in verdicts.values() if len(said) > 1]
    found = {"answers": dict(Counter(one.reviewer for one in answers)), "shared_pairs": len(shared)}
    if not shared:
        return found | {"agreement": None, "kappa": None}
    observed = 1 - sum(2 * same * (count - same) / (count * (count - 1)) for same, count in shared) / len(shared)
    share = sum(same / count for same, count in shared) / len(shared)
    by_chance = share**2 + (1 - share) ** 2
    return found | {"agreement": observed, "kappa": (observed - by_chance) / (1 - by_chance) if 0 < share < 1 else None}


def list_conflicts(conflicts: list[Decision]) -> list[dict[str, Any]]:
    """Each disputed pair, with who said what."""
    listed: dict[frozenset[Record], dict[str, Any]] = {}
    for one in conflicts:
        entry = listed.setdefault(one.pair, {"a": list(one.a), "b": list(one.b), "answers": []})
        entry["answers"].append({"reviewer": one.reviewer, "decision": one.verdict, "note": one.note, "row": one.row})
    return list(listed.values())
