"""`linkcount explain`."""

import json
from typing import Annotated, Any

from typer import Argument

from linkcount.cli.options import Json, Run
from linkcount.cli.screen import print_table, printable

_SIDE_BY_SIDE = 4
_MOST_PAIRS = 15


def explain(
    run: Run,
    list_a: Annotated[str, Argument(metavar="LIST", help="The first record's list; or, alone, an entity_id.")],
    id_a: Annotated[str | None, Argument(metavar="ID", help="Its record_id.")] = None,
    list_b: Annotated[str | None, Argument(metavar="LIST", help="The second record's list, for a pair.")] = None,
    id_b: Annotated[str | None, Argument(metavar="ID", help="Its record_id.")] = None,
    as_json: Json = False,
) -> None:
    """Show why two records got their weight, field by field. For one record, show its whole entity."""
    from linkcount.pipeline.results.review.explain import explain as explain_run

    found = explain_run(run, list_a, id_a, list_b, id_b)
    if as_json:
        print(json.dumps(found, indent=1))
        return
    if "entity_id" in found:
        _print_entity(found)
        return
    rows = [([one["field"], one["a"], one["b"], one["level"], _bits(one["weight"])], "") for one in found["fields"]]
    if found["blocking_weight"] is not None:
        rows.append((["Blocking", "", "", "sharing a block", _bits(found["blocking_weight"])], ""))
    rows.append((["Weight", "", "", "", _bits(found["weight"])], "bold"))
    if found["prior"] is not None:
        rows.append((["Prior", "", "", "", _bits(found["prior"])], ""))
    print_table(["", f"{list_a} {id_a}", f"{list_b} {id_b}", "Level", "Bits"], rows, numbers=1)
    print("", *map(printable, _findings(found)), sep="\n")


def _print_entity(found: dict[str, Any]) -> None:
    records = found["records"]
    some = f"; the first {len(records)} are explained" if len(records) < found["size"] else ""
    print(printable(f"Entity {found['entity_id']} has {found['size']:,} record(s){some}."))
    labels = list(dict.fromkeys(label for record in records for label in record["values"]))
    for first in range(0, len(records), _SIDE_BY_SIDE):
        shown = records[first : first + _SIDE_BY_SIDE]
        rows = [([label, *(record["values"].get(label, "") for record in shown)], "") for label in labels]
        print_table(["", *(f"{record['source']} {record['record_id']}" for record in shown)], rows)
    weakest_first = sorted(found["pairs"], key=lambda pair: pair["weight"])
    for title, pairs in (("Its weakest pairs", weakest_first), ("Doubtful pairs with other entities", found["near"])):
        if pairs:
            print(f"\n{title}:")
            print_table(["", "", "", "Bits", "Probability"], map(_pair_row, pairs[:_MOST_PAIRS]), numbers=2)
    if join := found["weakest_join"]:
        apart = ", ".join(map(" ".join, join["groups"][0]))
        print(printable(f"The weakest join holds {apart} to the rest, by {_bits(join['weight'])} bits."))


def _pair_row(pair: dict[str, Any]) -> tuple[list[str], str]:
    remark = f"in {pair['entity_id']}" if "entity_id" in pair else ""
    remark = f"decided {pair['decided']}" if pair.get("decided") else remark
    remark = remark or ("" if pair["compared"] else "never compared")
    chance = pair["probability_among_rivals"]
    figures = [_bits(pair["weight"]), "" if chance is None else f"{chance:.2f}"]
    return [" ".join(pair["a"]), " ".join(pair["b"]), remark, *figures], ""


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
