"""`linkcount evaluate`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from linkcount.cli.options import Json, Run


def evaluate(
    run: Run,
    truth: Annotated[
        str,
        Argument(metavar="TRUTH", help="Labelled records (source, rec_id, entity), or pairs as in a decisions file."),
    ],
    tails: Annotated[
        str | None, Option(metavar="DIR", help="Write Winkler's tail plots there, as tails.png and tails.csv.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure a run against labels. Its own estimates are printed beside the true values."""
    from linkcount.pipeline.results.evaluate.scores import evaluate as measure

    scores = measure(run, truth, tails)
    print(json.dumps(scores, indent=1) if as_json else describe(scores))


def describe(scores: dict[str, Any]) -> str:
    def show(key: str, style: str) -> str:
        return "-" if scores[key] is None else format(scores[key], style)

    if "pairs_labelled" in scores:
        return (
            f"Of {scores['pairs_labelled']:,} labelled pairs, {scores['pairs_true']:,} are one person. The run links "
            f"{scores['pairs_linked']:,} of the labelled pairs, {scores['pairs_right']:,} of them rightly.\n"
            f"False matches {show('false_match_rate', '.2%')}, missed matches {show('missed_match_rate', '.2%')}, "
            f"pairwise F1 {show('f1', '.4f')}\n"
            "These rates hold for the whole run only if the pairs were drawn at random; see `linkcount audit`."
        )
    interval = ""
    if scores["population_estimated"] is not None:
        upper = "no limit" if scores["population_upper"] is None else show("population_upper", ",.0f")
        interval = f"  ({show('population_lower', ',.0f')} to {upper})"
    rows = [
        ("", "True", "Estimated", ""),
        ("Population", show("population_true", ","), show("population_estimated", ",.0f"), interval),
        ("People seen", show("entities_true", ","), show("entities", ","), ""),
        ("False matches", show("false_match_rate", ".2%"), show("false_match_rate_estimated", ".2%"), ""),
        ("Missed matches", show("missed_match_rate", ".2%"), show("missed_match_rate_estimated", ".2%"), ""),
    ]
    lines = [f"{name:<15}{true:>12}{estimated:>12}{note}" for name, true, estimated, note in rows]
    ceiling = "" if scores["accuracy_ceiling"] is None else f" (ceiling {show('accuracy_ceiling', '.2%')})"
    lines.append(
        f"Pairwise F1 {show('f1', '.4f')}; {show('accuracy', '.2%')} of records with the right person{ceiling}"
    )
    if "match_tail_gap" in scores:
        lines.append(
            f"The estimated tails stray from the true ones by up to {show('match_tail_gap', '.2%')} of the matches "
            f"and {show('non_match_tail_gap', '.2%')} of the non-matches; see tails.png"
        )
    if scores["records_labelled"] < scores["records"]:
        lines.append(
            f"People seen and the true rates cover the {scores['records_labelled']:,} labelled records, and overlook "
            f"links to the others. The estimated rates cover all {scores['records']:,}."
        )
    return "\n".join(lines)
