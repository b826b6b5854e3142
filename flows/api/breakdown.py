"""`linkcount breakdown`, as a Python function."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from linkcount.options import Place
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.population.breakdown import comparison, margin, rows, trend
from linkcount.pipeline.population.draws import Joint
from linkcount.pipeline.population.sheet import read_sheet
from linkcount.pipeline.population.strata import Label
from linkcount.pipeline.results.archive import Stored

DENOMINATOR = "denominator"


def breakdown(
    run: Place,
    by: str | Sequence[str] = (),
    *,
    where: Mapping[str, str | Sequence[str]] | None = None,
    compare: Sequence[str] | None = None,
    denominators: Any = None,
    per: float = 100_000,
    level: float | None = None,
) -> dict[str, Any]:
    """A table of a run or an archive, from its joint draws: a row for each combination of the labels of `by`.

    `where` keeps only some labels of some columns. With one column in `by`, `compare` names two of its labels, and
    labels that are numbers get a `trend`. `denominators` gives rates `per` so many: it is a number, or a table (a path,
    an Arrow table or a frame) with the columns of `by` and `denominator`.
    """
    by = [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if compare and (len(by) != 1 or len(compare) != 2):
        raise InputError("--compare takes two labels of one column. Give --by once.")
    if not per > 0:
        raise InputError("--per must be above 0.")
    estimated = Stored.read(Folder.at(run)).estimated(level=level)
    if not (joint := estimated.joint()):
        raise InputError(
            "The run's table sets no upper limit, so it has no draws. `linkcount estimate` gives its range."
        )
    level = float(estimated.figures["level"])
    wanted = {
        column: list(map(str, some)) if isinstance(some, list | tuple) else [str(some)]
        for column, some in (where or {}).items()
    }
    table = margin(joint, by, wanted)
    sizes = None if denominators is None else _denominators(denominators, table, wanted)
    return {
        "by": by,
        "level": level,
        "total": rows(margin(table, []), level, sizes and {(): sum(sizes.values())}, per)[0],
        "rows": rows(table, level, sizes, per),
        "comparison": comparison(table, compare[0], compare[1], level) if compare else None,
        "trend": trend(table, level) if len(by) == 1 else None,
        "warnings": estimated.figures["warnings"],
    }


def _denominators(given: Any, table: Joint, where: Mapping[str, Sequence[str]]) -> dict[Label, float]:
    """Rows of the file that have the same labels are added up, after any that fail `where` are dropped."""
    if isinstance(given, int | float):
        if table.by or not given > 0:
            raise InputError("A single denominator must be above 0, and suits only the total. With --by, give a table.")
        return {(): given}
    sheet = read_sheet(given, [*table.by, DENOMINATOR])
    for column in {*table.by, DENOMINATOR} - set(sheet.columns):
        raise InputError(f"{sheet.name} has no column {column!r}. It needs {', '.join([*table.by, DENOMINATOR])}.")
    sums: Counter[Label] = Counter()
    for at, cell in enumerate(sheet.columns[DENOMINATOR]):
        try:
            size = float(cell)
        except ValueError:
            size = math.nan
        if not 0 <= size < math.inf:
            raise InputError(f"{sheet.name}, row {sheet.rows[at]:,}: {DENOMINATOR} is no number. Write it plainly.")
        conditions = (
            (sheet.columns[column][at], labels) for column, labels in where.items() if column in sheet.columns
        )
        if all(_folded([label])[0] in _folded(labels) for label, labels in conditions):
            sums[_folded([sheet.columns[column][at] for column in table.by])] += size  # type: ignore[assignment]
    for label in table.labels:
        if not sums[_folded(label)]:
            raise InputError(
                f"{sheet.name} has no denominator for {', '.join(map(str, label))}. Add it, or use --where."
            )
    return {label: sums[_folded(label)] for label in table.labels}


def _folded(labels: Sequence[str | None]) -> Label:
    return tuple((label or "").strip().casefold() for label in labels)
