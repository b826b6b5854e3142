"""`linkcount explain`."""

import json
from typing import Annotated, Any

from typer import Argument

from linkcount.cli.options import Json, Run
from linkcount.cli.screen import print_table, printable


def explain(
    run: Run,
    list_a: Annotated[str, Argument(metavar="LIST", help="The first record's list.")],
    id_a: Annotated[str, Argument(metavar="ID", help="Its record_id.")],
    list_b: Annotated[str, Argument(metavar="LIST", help="The second record's list.")],
    id_b: Annotated[str, Argument(metavar="ID", help="Its record_id.")],
    as_json: Json = False,
) -> None:
    """Show why two records got their weight, field by field. It also says what became of them."""
    from linkcount.pipeline.results.review.explain import explain as explain_pair

    found = explain_pair(run, list_a, id_a, list_b, id_b)
    if as_json:
        print(json.dumps(found, indent=1))
        return
    rows = [([one["field"], one["a"], one["b"], one["level"], _bits(one["weight"])], "") for one in found["fields"]]
    if found["blocking_weight"] is not None:
        rows.append((["Blocking", "", "", "sharing a block", _bits(found["blocking_weight"])], ""))
    rows.append((["Weight", "", "", "", _bits(found["weight"])], "bold"))
    if found["prior"] is not None:
        rows.append((["Prior", "", "", "", _bits(found["prior"])], ""))
    print_table(["", f"{list_a} {id_a}", f"{list_b} {id_b}", "Level", "Bits"], rows, numbers=1)
    print("", *map(printable, _findings(found)), sep="\n")


def _bits(weight: float) -> str:
    return f"{weight:+z.2f}"


def _findings(found: dict[str, Any]) -> list[str]:
    alone = f"{found['probability']:.4g} for the pair alone; likeliest class: "
    alone += max(found["classes"], key=found["classes"].get)
    lines = [f"Probability: {'0, as the list is declared free of duplicates' if found['prior'] is None else alone}"]
    if found["decided"]:
        lines.append(f"Decision:    {found['decided']}, which binds the result")
    elif found["probability_among_rivals"] is not None:
        lines.append(f"             {found['probability_among_rivals']:.2f} among its rivals: {found['region']}")
    if found["offered_by"]:
        rules = (" + ".join(rule) or "the rule that offers every pair" for rule in found["offered_by"])
        lines.append(f"Blocking:    offered by {'; '.join(rules)}")
    else:
        as_if = "" if found["blocking_weight"] is None else "; this fit can only weigh it as if one had"
        lines.append(f"Blocking:    no rule offered the pair{as_if}")
    first, second = found["entities"]
    lines.append(f"Entities:    {f'both in {first}' if found['same_entity'] else f'apart, in {first} and {second}'}")
    return lines
