"""Where the rows of a CSV file end."""

import numpy as np

from linkcount.pipeline.core.jit import kernel

QUOTE = 34
FEED = 10
RETURN = 13
BLANK = 32


@kernel
def scan_rows(data: np.ndarray, separator: int, escape: int, quoted: bool) -> tuple[int, int, int, bool, int]:
    """Follow the quotes from the start of a line, which is inside a quoted cell if `quoted`.

    Return the number of rows that end, the positions after the first and the last of them (0 if none does), whether
    the data stops inside quotes, and the rows before the first stray quote that joins two lines (-1 if none does).
    """
    rows = 0
    first = 0
    last = 0
    stray = -1
    cell_start = not quoted
    broken = quoted
    at = 0
    size = len(data)
    while at < size:
        byte = data[at]
        at += 1
        following = data[at] if at < size else FEED
        if byte == escape:
            at += 1
            cell_start = False
        elif quoted:
            broken |= byte == FEED
            if byte == QUOTE and following == QUOTE:
                at += 1
            elif byte == QUOTE:
                quoted = False
                if broken and stray < 0 and following not in (separator, FEED, RETURN, BLANK):
                    stray = rows
        elif byte == FEED or (byte == RETURN and following != FEED):
            rows = rows + 1
            first = first or at
            last = at
            cell_start = True
        else:
            quoted = cell_start and byte == QUOTE
            broken = False
            cell_start = byte == separator
    return rows, first, last, quoted, stray
