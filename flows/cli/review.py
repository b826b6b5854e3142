"""`linkcount review`."""

import json
from typing import Annotated

from typer import Option

from linkcount.cli.converse import Conflicts, Export, Filled, Reviewer, converse, exported, print_reviewers
from linkcount.cli.options import Json, Run


def review(
    run: Run,
    limit: Annotated[int, Option(metavar="N", help="The most pairs to show or export.")] = 100,
    export: Export = None,
    filled: Filled = None,
    reviewer: Reviewer = "",
    conflicts: Conflicts = False,
    as_json: Json = False,
) -> None:
    """Decide doubtful pairs by hand. The decisions inform the next run's fit and bind its result."""
    from linkcount.pipeline.core.progress import say
    from linkcount.pipeline.decisions.reviewers import FINAL
    from linkcount.pipeline.results.review.session import Review

    tell = say if as_json else print
    session = Review(run, FINAL if conflicts else reviewer)
    saved = 0
    if filled:
        saved = session.read_back(filled)
        tell(f"Added {saved:,} new decision(s) to {session.ledger.url}")
    if export:
        tell(exported(session.write(export, session.conflicts() if conflicts else session.pairs(limit)), export))
    if not (filled or export or as_json):
        session.ledger.refuse_unwritable()
        saved = converse(session, session.conflicts() if conflicts else session.pairs(limit))
    if as_json:
        print(json.dumps(session.reviewers(), indent=1))
    else:
        print_reviewers(session.reviewers(), "review")
    if saved:
        tell("To apply them, run the study again with the same --out, or with this run as --previous.")
