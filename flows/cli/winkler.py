"""`linkcount simulate winkler`."""

import json
import sys
from typing import Annotated

from typer import Option

from linkcount.cli.options import Json, Seed
from linkcount.cli.simulate import Out


def winkler(
    out: Out,
    sets: Annotated[str, Option(metavar="LETTERS", help="Which of his sets to imitate.")] = "ABC",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try Winkler's variants on files like his. Their estimated error rates are printed beside the true ones."""
    from linkcount.api.winkler import reproduce

    rows = reproduce(out, sets=sets.upper(), seed=seed)
    print("Winkler's census files are not public; these are made up to their sizes.", file=sys.stderr)
    print(f"Wrote winkler.csv and winkler.png to {out}", file=sys.stderr)
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    rates = {"false": "Pairs: false", "missed": "missed", "entity_false": "Entities: false", "entity_missed": "missed"}
    print(f"{'Per cent, estimated / true':<26}" + "".join(f"{title:>16}" for title in rates.values()) + f"{'F1':>8}")
    for row in rows:
        cells = (f"{100 * row[f'{rate}_estimated']:.2f} /{100 * row[f'{rate}_true']:6.2f}" for rate in rates)
        print(f"{row['set']}  {row['variant']:<23}" + "".join(f"{cell:>16}" for cell in cells) + f"{row['f1']:8.4f}")
