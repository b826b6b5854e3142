"""Pairs in the terminal, for `review` and `audit`."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, getchar

from linkcount.cli.screen import print_table, printable
from linkcount.pipeline.core.errors import InputError

if TYPE_CHECKING:
    from linkcount.pipeline.decisions.pairs import Decision
    from linkcount.pipeline.results.review.pair import Pair
    from linkcount.pipeline.results.review.session import Session

Export = Annotated[str | None, Option(metavar="SHEET", help="Write the pairs to a new .xlsx or .csv file.")]
Filled = Annotated[str | None, Option("--import", metavar="SHEET", help="Save a filled sheet's answers.")]
Reviewer = Annotated[str, Option(metavar="NAME", help="Who answers. They also get the pairs that others answered.")]
Conflicts = Annotated[bool, Option("--conflicts", help="Settle the pairs on which reviewers disagree.")]

_VERDICTS = {"s": "same", "d": "different", "u": "unsure"}
_PROMPT = "[s]ame, [d]ifferent, [u]nsure, [n]ext, [b]ack, [q]uit: "
_MOST_LISTED = 20


def exported(pairs: int, sheet: str) -> str:
    return (
        f"Wrote {pairs:,} pair(s) to {sheet}\n"
        "Fill in its column `decision` with same, different or unsure, then read it back with --import."
    )


def converse(session: "Session", pairs: "Sequence[Pair]") -> int:
    """Ask about each pair in turn. Returns how many answers were saved."""
    if not pairs:
        print("No pair is left to decide.")
        return 0
    tally = Counter(decision.verdict for decision in _ask_all(session, pairs))
    counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in _VERDICTS.values())
    print(f"\nSaved in {session.ledger.url}: {counts}" if tally else "\nNothing was decided.")
    return tally.total()


def print_reviewers(found: dict[str, Any], command: str) -> None:
    from linkcount.pipeline.results.review.session import who_said_what

    if found["shared_pairs"]:
        kappa = "" if found["kappa"] is None else f" (kappa {found['kappa']:.2f})"
        print(f"Reviewers agree on {found['agreement']:.1%} of the {found['shared_pairs']:,} shared pair(s){kappa}.")
    if conflicts := found["conflicts"]:
        print(f"{len(conflicts):,} pair(s) are in conflict. Settle them with `linkcount {command} RUN --conflicts`.")
        for one in conflicts[:_MOST_LISTED]:
            print(printable(f"  {' '.join(one['a'])} and {' '.join(one['b'])}: {who_said_what(one)}"))


def _ask_all(session: "Session", pairs: "Sequence[Pair]") -> "list[Decision]":
    answers: list[tuple[int, Decision | None]] = []
    at = 0
    with suppress(KeyboardInterrupt, EOFError):
        while at <= len(pairs):
            if at == len(pairs):
                key = _ask("\nThat was the last pair. [b]ack, [q]uit: ", "bq")
            elif not session.is_open(pairs[at]):
                at += 1
                continue
            else:
                _show(pairs[at], f"Pair {at + 1} of {len(pairs)}")
                key = _ask(_PROMPT, "sdunbq")
            if key == "q":
                break
            if key != "b":
                try:
                    made = session.decide(pairs[at].a, pairs[at].b, _VERDICTS[key]) if key in _VERDICTS else None
                except InputError as error:
                    print(f"Not saved. {error}")
                    continue
                answers.append((at, made))
                at += 1
            elif answers:
                at, made = answers.pop()
                if made:
                    session.ledger.take_back(made)
    return [made for _, made in answers if made]


def _show(pair: "Pair", title: str) -> None:
    from linkcount.pipeline.results.review.doubtful import DoubtfulPair

    levels = {}
    if isinstance(pair, DoubtfulPair):
        levels = pair.levels
        title += f": {pair.probability:.0%} likely, now {'one person' if pair.is_together else 'two people'}"
        title += f"; these records are in {pair.rivals} other doubtful pair(s)" if pair.rivals else ""
    print(f"\n{title}. {printable(pair.answers)}" if pair.answers else f"\n{title}")
    rows = [
        ((label, a, b, levels.get(label, "")), "bold yellow" if a and b and a.casefold() != b.casefold() else "")
        for label, a, b in pair.lines()
    ]
    print_table(["", " ".join(pair.a), " ".join(pair.b), ""], rows)


def _ask(prompt: str, keys: str) -> str:
    """One key on a terminal, and otherwise one line."""
    print(prompt, end="", flush=True)
    while True:
        key = (getchar() if sys.stdin.isatty() else input()).strip().lower()
        if key in set(keys):
            print(key)
            return key
