"""`linkcount audit`."""

import json
from typing import Annotated, Any

from typer import Option

from linkcount.cli.converse import Conflicts, Export, Filled, Reviewer, converse, exported, print_reviewers
from linkcount.cli.options import Json, Run, Seed


def audit(
    run: Run,
    size: Annotated[int, Option(metavar="N", help="The pairs in the sample.")] = 400,
    export: Export = None,
    filled: Filled = None,
    reviewer: Reviewer = "",
    conflicts: Conflicts = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure the error rates on a blind random sample of pairs. The answers inform the next run's figures."""
    from linkcount.pipeline.core.progress import say
    from linkcount.pipeline.decisions.reviewers import FINAL
    from linkcount.pipeline.results.audit.session import Audit

    tell = say if as_json else print
    session = Audit(run, FINAL if conflicts else reviewer)
    if filled:
        tell(f"Added {session.read_back(filled):,} new answer(s) to {session.ledger.url}")
    if export:
        pairs = session.write(export, session.conflicts()) if conflicts else session.export(export, size, seed)
        tell(exported(pairs, export))
    if not (filled or export or as_json):
        converse(session, session.conflicts() if conflicts else session.pairs(size, seed))
    if as_json:
        print(json.dumps(session.rates(), indent=1))
    elif filled or not export:
        found = session.rates()
        print(describe(found))
        print_reviewers(found["reviewers"], "audit")


def describe(found: dict[str, Any]) -> str:
    lines = [f"\n{found['answered']:,} of the sample's {found['sampled']:,} pairs are answered."]
    if found["missed_match_rate"]["estimate"] is None:
        return f"{lines[0]} They do not yet stand for all of this run's pairs, so answer more or draw a new sample."
    lines.append(f"{'':<15}{'Model':>8}{'Audit':>8}  95% interval")
    for label, name in (("False matches", "false_match_rate"), ("Missed matches", "missed_match_rate")):
        rate = found[name]
        estimate = "-" if rate["estimate"] is None else f"{rate['estimate']:.1%}"
        lines.append(
            f"{label:<15}{found['model'][name]:>8.1%}{estimate:>8}  {rate['lower']:.1%} to {rate['upper']:.1%}"
        )
    lines.append(found["reach"])
    lines.append("To take this into the run's figures, run the study again with the same --out, or with --previous.")
    return "\n".join(lines)
