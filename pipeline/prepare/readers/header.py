"""Which of a sheet's first rows names the columns."""

import re

from pipeline.errors import InputError
from pipeline.prepare.headings import heading_key, meaning
from pipeline.prepare.readers.base import check_width
from pipeline.prepare.readers.files import File

TOP_ROWS = 100
_FIGURES = re.compile(r"[\W_]*\d[\d\W_]*")


def header_row(rows: list[list[str]], file: File, given: int | None, expected: list[str]) -> int:
    """Return the header's number, counted from 1, or 0 if the table starts with a record."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{file} is empty. A list needs a row of column names and a row for each record.")
    if given is not None:
        if given > len(rows) or (given and not filled[given - 1]):
            raise InputError(f"{file}: row {given} is empty, so it cannot be the header. Correct `header_row`.")
        return given
    check_width(max(filled), file)
    wanted = {heading_key(name) for name in expected}

    def known(at: int) -> int:
        return sum(heading_key(cell) in wanted or meaning(cell).exact for cell in rows[at] if len(cell) < 100)

    # Titles and notes fill few cells. A row of group names may fill many, but names fewer columns that we know.
    usual = sorted(count for count in filled if count)[-2:][0] if len(rows) > 10 else max(filled)
    wide = [at for at, count in enumerate(filled) if 2 * count > usual][:5]
    best = max(wide, key=known)
    if known(best) >= 2:
        return best + 1
    return 0 if not known(wide[0]) and _is_record(rows[wide[0]], rows[wide[0] + 1 :]) else wide[0] + 1


def _is_record(row: list[str], below: list[list[str]]) -> bool:
    names = [cell.strip() for cell in row if cell.strip()]
    if names in ([str(at) for at in range(start, start + len(names))] for start in (0, 1)):
        return False
    others = [other for other in below if other != row]
    return any(
        _FIGURES.fullmatch(cell) or any(other[at : at + 1] == [cell] for other in others)
        for at, cell in enumerate(row)
        if cell.strip()
    )
