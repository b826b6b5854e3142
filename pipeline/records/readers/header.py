"""Which of a sheet's first rows name the columns.

The libraries that do this go by the rows' widths or types, and so take a spreadsheet's title for the header. We know
what lists of people call their columns.
"""

import re
from functools import cache
from itertools import zip_longest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.readers.columns import check_width
from linkcount.pipeline.records.readers.header_evidence import FIGURES, is_header
from linkcount.pipeline.records.readers.list_file import File

TOP_ROWS = 100
_UNIT = re.compile(r"(?i)[(\[]\D+[)\]]|-+|%|cm|kg|years|(dd|mm|yy|yyyy|aaaa|jj|tt|[-/. ]){4,}")


def header_row(rows: list[list[str]], file: File, given: int | None, expected: list[str]) -> int:
    """Return the number of the header's last row, counted from 1, or 0 if the table starts with a record."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(
            f"{file} is empty, or starts with {TOP_ROWS} empty rows. A list needs a row of column names and a row "
            "for each record."
        )
    if given is not None:
        if given > len(rows) or (given and not filled[given - 1]):
            raise InputError(f"{file}: row {given} is empty, so it cannot be the header. Correct `header_row`.")
        return given
    check_width(max(filled), file)
    wanted = {heading_key(name) for name in expected}

    @cache
    def known(at: int) -> int:
        return sum(heading_key(cell) in wanted or meaning(cell).exact for cell in rows[at] if len(cell) < 100)

    # Titles and notes fill few cells. A row of group names may fill many, but names fewer columns that we know.
    usual = sorted(count for count in filled if count)[-2:][0] if len(rows) > 10 else max(filled)
    wide = [at for at, count in enumerate(filled) if 2 * count > usual][:5]
    if known(wide[0]) == max(filled):  # no row can do better
        wide = wide[:1]
    likely = [*sorted((at for at in wide if known(at) >= 2), key=known, reverse=True), wide[0]]
    best = next((at for at in likely if is_header(rows[at], rows[at + 1 :], wanted)), None)
    if best is None:
        return 0
    best += best + 1 < len(rows) and _divides(rows[best + 1], rows[best], known(best + 1))
    best += best + 1 < len(rows) and _gives_units(rows[best + 1])
    return best + 1


def headings(rows: list[list[str]], number: int, expected: list[str]) -> list[str]:
    """Return the header that ends in row `number`, with what a row of group names above adds to it."""
    if not number:
        return [""] * max(map(len, rows))
    number -= number > 1 and _gives_units(rows[number - 1])
    lower = [cell.strip() for cell in rows[number - 1]]
    upper = [cell.strip() for cell in rows[number - 2][: len(lower)]] if number > 1 else []
    is_note = not any(upper[1:]) or any(cell.endswith(":") or FIGURES.fullmatch(cell) for cell in upper)
    if is_note and not (upper and upper[0] and not lower[0] and meaning(upper[0]).exact):
        return lower
    wanted = {heading_key(name) for name in expected}
    upper += [""] * (len(lower) - len(upper))
    groups = upper.copy()
    for at in range(1, len(groups)):  # a merged cell is saved in its first column
        groups[at] = groups[at] or groups[at - 1]

    def merged(own: str, group: str, name: str) -> str:
        adds = {word for word in meaning(group).qualifiers - meaning(name).qualifiers if not word.isdigit()}
        needed = lower.count(name) > 1 or (adds and meaning(group).rest == () and heading_key(name) not in wanted)
        return f"{group} {name}".strip() if name and needed else name or own

    return list(map(merged, upper, groups, lower))


def _gives_units(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return bool(cells) and all(map(_UNIT.fullmatch, cells))


def _divides(lower: list[str], upper: list[str], known: int) -> bool:
    """Whether a row names the columns under the merged cells of the row above, as First and Last do under Name."""
    cells = [(above.strip(), below.strip()) for above, below in zip_longest(upper, lower, fillvalue="")]
    cells = [pair for pair in cells if any(pair)]
    spanned = {at for at in range(1, len(cells)) if cells[at][0] in ("", cells[at - 1][0])}
    spanned |= {at - 1 for at in spanned}
    if not spanned or not all(cells[at][1] and not FIGURES.fullmatch(cells[at][1]) for at in spanned):
        return False
    others = [below for at, (_, below) in enumerate(cells) if at not in spanned]
    return known >= 2 or (len(others) > 1 and not any(others))
