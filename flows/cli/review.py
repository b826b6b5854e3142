"""`linkcount review`."""

import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option, getchar

from linkcount.cli.options import Run
from linkcount.cli.screen import print_table
from linkcount.pipeline.core.errors import InputError

if TYPE_CHECKING:
    from linkcount.pipeline.decisions.pairs import Decision
    from linkcount.pipeline.results.review.doubtful import Pair
    from linkcount.pipeline.results.review.session import Review

_VERDICTS = {"s": "same", "d": "different", "u": "unsure"}
_PROMPT = "[s]ame, [d]ifferent, [u]nsure, [n]ext, [b]ack, [q]uit: "


def review(
    run: Run,
    limit: Annotated[int, Option(metavar="N", help="The most pairs to show or export.")] = 100,
    export: Annotated[str | None, Option(metavar="SHEET", help="Write the pairs to a new .xlsx or .csv file.")] = None,
    filled: Annotated[str | None, Option("--import", metavar="SHEET", help="Save a filled sheet's decisions.")] = None,
) -> None:
    """Decide doubtful pairs by hand. The decisions inform the next run's fit and bind its result."""
    from linkcount.pipeline.results.review.session import Review

    session = Review(run)
    saved = 0
    if filled:
        saved = session.read_back(filled)
        print(f"Added {saved:,} new decision(s) to {session.ledger.url}")
    if export:
        print(f"Wrote {session.export(export, limit):,} pair(s) to {export}")
        print("Fill in its column `decision` with same, different or unsure, then read it back with --import.")
    if not (filled or export):
        session.ledger.refuse_unwritable()
        if not (pairs := session.pairs(limit)):
            print("No doubtful pair is left to decide.")
            return
        tally = Counter(decision.verdict for decision in _converse(session, pairs))
        saved = tally.total()
        counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in _VERDICTS.values())
        print(f"\nSaved in {session.ledger.url}: {counts}" if saved else "\nNothing was decided.")
    if saved:
        print("To apply them, run the study again with the same --out, or with this run as --previous.")


def _converse(session: "Review", pairs: "list[Pair]") -> "list[Decision]":
    from linkcount.pipeline.decisions.pairs import People

    answers: list[tuple[int, Decision | None]] = []
    at = 0
    with suppress(KeyboardInterrupt, EOFError):
        while at <= len(pairs):
            if at == len(pairs):
                key = _ask("\nThat was the last pair. [b]ack, [q]uit: ", "bq")
            elif People(session.ledger.read()).verdict(pairs[at].a, pairs[at].b):  # by now it follows from others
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
    now = "one person" if pair.is_together else "two people"
    rivals = f"; these records are in {pair.rivals} other doubtful pair(s)" if pair.rivals else ""
    print(f"\n{title}: {pair.probability:.0%} likely, now {now}{rivals}")
    rows = [
        ((label, a, b, pair.levels.get(label, "")), "bold yellow" if a and b and a.casefold() != b.casefold() else "")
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
