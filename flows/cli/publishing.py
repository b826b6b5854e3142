"""`linkcount breakdown`, `linkcount sensitivity` and `linkcount archive`."""

import json
import re
from typing import Annotated, Any

from typer import Argument, Option

from linkcount.cli.options import Json, Run
from linkcount.cli.screen import print_table, print_warnings, printable

RunOrArchive = Annotated[str, Argument(metavar="RUN", help="The folder of a finished run, or its archive.")]


def breakdown(
    run: RunOrArchive,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="A row for each label of this column.")] = None,
    where: Annotated[list[str] | None, Option(metavar="COLUMN=LABEL", help="Only the strata with this label.")] = None,
    compare: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="The difference and ratio of two labels of --by.")
    ] = None,
    denominators: Annotated[
        str | None, Option(metavar="FILE", help="For rates: the columns of --by and `denominator`; or one number.")
    ] = None,
    per: Annotated[float, Option(metavar="N", help="Give rates for so many people.")] = 100_000,
    level: Annotated[float | None, Option(metavar="P", help="Level of the intervals [default: the run's].")] = None,
    as_json: Json = False,
) -> None:
    """Give a run's margins, rates, comparisons and trends."""
    from linkcount.api.breakdown import breakdown as tabulate
    from linkcount.pipeline.core.errors import InputError

    wanted: dict[str, list[str]] = {}
    for condition in where or ():
        column, is_pair, label = condition.partition("=")
        if not is_pair:
            raise InputError("--where takes a column and a label, such as --where sex=F.")
        wanted.setdefault(column, []).append(label)
    sizes = float(denominators) if denominators and re.fullmatch(r"\d+(\.\d+)?", denominators) else denominators
    table = tabulate(run, by or (), where=wanted, compare=compare, denominators=sizes, per=per, level=level)
    print_warnings(table["warnings"])
    if as_json:
        print(json.dumps(table, indent=1, allow_nan=False))
    else:
        _print_breakdown(table, per)


def _print_breakdown(table: dict[str, Any], per: float) -> None:
    columns = {"seen": ("Seen", ",.0f"), "population": ("Population", ",.0f"), "share": ("Share", ".1%")}
    if "rate" in table["total"]:
        columns["rate"] = (f"Per {per:,.0f}", ",.1f")
    rows = [*table["rows"], table["total"]] if table["by"] else table["rows"]
    names = [", ".join(label or "(blank)" for label in row["stratum"].values()) or "Total" for row in rows]
    heading = ", ".join(table["by"])
    print(f"Estimates, with {100 * table['level']:g}% intervals:\n")
    cells = [
        [name, *(_ranged(row[key], style) for key, (_, style) in columns.items())]
        for name, row in zip(names, rows, strict=True)
    ]
    _print_plainly([heading, *(title for title, _ in columns.values())], cells)
    print("\nThe share of the population that each list holds:\n")
    shares = table["total"]["completeness"]
    _print_plainly(["List", "Completeness"], [[name, _ranged(share, ".1%")] for name, share in shares.items()])
    if compared := table["comparison"]:
        first, second = compared["first"], compared["second"]
        print(f"\n{first} less {second}: {_ranged(compared['difference'], ',.0f')}")
        print(f"{first} over {second}: {_ranged(compared['ratio'], ',.2f')}")
        print(f"{first} is the larger in {compared['probability_first_larger']:.1%} of the draws.")
    if trend := table["trend"]:
        print(f"\nTrend: {_ranged(trend['slope'], '+,.1f')} people for each step of {heading}.")
        print(f"It rises in {trend['probability_rising']:.1%} of the draws.")


def _print_plainly(headings: list[str], rows: list[list[str]]) -> None:
    """One line for each row however wide, so that an interval is never broken."""
    lines = [list(map(printable, cells)) for cells in (headings, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *figures in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, figures, others)]))


def _ranged(figure: dict[str, float | None], style: str) -> str:
    if figure["estimate"] is None:
        return "none"
    upper = "no limit" if figure["upper"] is None else format(figure["upper"], style)
    return f"{figure['estimate']:{style}} ({figure['lower']:{style}} to {upper})"


def sensitivity(
    run: RunOrArchive,
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="Try only these models [default: each family].")
    ] = None,
    as_json: Json = False,
) -> None:
    """Estimate again without each list, and by other models."""
    from linkcount.api.sensitivity import sensitivity as vary

    table = vary(run, models)
    if as_json:
        print(json.dumps(table, indent=1, allow_nan=False))
        return
    reported = table["reported"]
    named = [("As reported", reported)]
    named += [(f"Without {row['without']}", row) for row in table["lists"]]
    named += [(f"Model {row['model']}", row) for row in table["models"]]
    rows = []
    for name, row in named:
        change = "" if row["estimate"] is None else f"{row['estimate'] / reported['estimate'] - 1:+.1%}"
        rows.append(([name, row.get("note") or "Weak." * row["weak"], _ranged(row, ",.0f"), change], ""))
    print_table(["Case", "Note", f"Population ({100 * reported['level']:g}% interval)", "Change"], rows, 2)
    if blanks := table["blanks"]:
        print("\nIf blanks are not random:\n")
        cells = [
            [
                f"{row['column']}: {row['label']}",
                f"times {row['odds']:g}",
                f"{row['reported']:,.0f}",
                f"{row['estimate']:,.0f}",
            ]
            for row in blanks
        ]
        print_table(["Label", "Its odds among the blanks", "Reported", "Then"], [(row, "") for row in cells], 2)


def archive(
    run: Run, out: Annotated[str, Option(metavar="FOLDER", help="A new folder or URL for the archive.")]
) -> None:
    """Write what repeats a run's figures, without records."""
    from linkcount.api.archive import archive as write

    print(write(run, out))
