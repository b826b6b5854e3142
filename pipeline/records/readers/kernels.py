"""Where the rows of a text file end, and which of them are blank."""

import numpy as np

from linkcount.pipeline.core.jit import kernel

FEED = 10
RETURN = 13
BLANK = 32


@kernel
def scan_rows(
    data: np.ndarray, separator: int, quote: int, escape: int, quoted: bool, kept: np.ndarray
) -> tuple[int, int, int, bool, int, int]:
    """Follow the quotes from the start of a line, which is inside a quoted cell if `quoted`. A mark of -1 is unused.

    Return the number of rows that end, the positions after the first and the last of them (0 if none does), whether
    the data stops inside quotes, the rows before the first stray quote that joins two lines (-1 if none does), and
    the number of rows that are not blank. `kept` gets the number, start and end of each of those, if it has room.
    """
    rows = 0
    first = 0
    last = 0
    stray = -1
    filled_rows = 0
    filled = False
    cell_start = not quoted
    broken = quoted
    at = 0
    size = len(data)
    while at < size:
        byte = data[at]
        at += 1
        following = data[at] if at < size else FEED
        filled |= (byte > BLANK) & (byte != separator) & (byte != quote)
        if byte == escape:
            at += 1
            cell_start = False
        elif quoted:
            broken |= byte == FEED
            if byte == quote and following == quote:
                at += 1
            elif byte == quote:
                quoted = False
                if broken and stray < 0 and following not in (separator, FEED, RETURN, BLANK):
                    stray = rows
        elif byte == FEED or (byte == RETURN and following != FEED):
            if filled and filled_rows < len(kept):
                kept[filled_rows, 0] = rows
                kept[filled_rows, 1] = last
                kept[filled_rows, 2] = at
            filled_rows += filled
            filled = False
            rows = rows + 1
            first = first or at
            last = at
            while at < size and data[at] == FEED:
                at += 1
            rows += at - last
            last = at
            cell_start = True
        else:
            quoted = cell_start and byte == quote
            broken = False
            cell_start = byte == separator
    return rows, first, last, quoted, stray, filled_rows


@kernel
def join_rows(data: np.ndarray, kept: np.ndarray, joined: np.ndarray) -> None:
    """Copy the rows that `scan_rows` kept, one after another."""
    size = 0
    for row in range(len(kept)):
        for at in range(kept[row, 1], kept[row, 2]):
            joined[size] = data[at]
            size += 1
