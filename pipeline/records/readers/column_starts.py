"""Whether lines of text have columns of fixed width, and where each starts."""

import re
from itertools import pairwise

import numpy as np

SAMPLE_LINES = 2_000
TITLE_LINES = 5
LONGEST_LINE = 5_000


def column_starts(lines: list[str]) -> list[int] | None:
    """Return where each column starts if the lines are of fixed width: only [0] if the columns touch."""
    lines = [line.rstrip("\r\n\x1a") for line in lines[:SAMPLE_LINES] if line.strip()]
    if len(lines) < 2 or any("\t" in line or len(line) > LONGEST_LINE for line in lines):
        return None
    equal = len(lines) > 2 and len(set(map(len, lines))) == 1 and len(lines[0]) >= 20
    if not equal and not any("  " in line for line in lines):
        return None
    titles = range(TITLE_LINES + 1 if len(lines) > 2 * TITLE_LINES else 1)
    starts, padded = max((_after_gaps(lines[skip:]) for skip in titles), key=lambda found: found[1])
    marks = [mark for mark in ",;|^" if sum(mark in line for line in lines) > 0.8 * len(lines)]
    if marks and (padded < 2 or any(_at_an_edge(mark, starts, lines[-1]) for mark in marks)):
        return None
    if padded:
        return starts
    packed = equal and all(re.search(r"\d{4}[^\W\d]{2}|[^\W\d]{2}\d{4}|  ", line) for line in lines)
    return [0] if packed else None


def _after_gaps(lines: list[str]) -> tuple[list[int], int]:
    """Return the places that follow a gap in every line, and how many of those gaps are padding."""
    filled = ~np.isin(np.array(lines).view(np.uint32).reshape(len(lines), -1), (0, ord(" ")))
    edges = np.flatnonzero(np.diff(filled.any(axis=0), prepend=False, append=False)).reshape(-1, 2)
    starts = [0]
    padded = 0
    for (before, gap), (start, stop) in pairwise(edges):
        used = filled[:, start:stop].any(axis=1)
        apart = ~(filled[:, start - 2] & filled[:, start])
        fewest = min(used.sum(), filled[:, before:gap].any(axis=1).sum())
        if 2 * fewest <= len(lines) and not apart.all():
            continue  # a space within a few long values
        left_aligned = 2 * filled[:, start].sum() > used.sum()
        starts.append(int(start if left_aligned else gap + 1))
        padded += bool(2 * used.sum() > len(lines) and (used & apart).any())
    return starts, padded


def _at_an_edge(mark: str, starts: list[int], line: str) -> bool:
    """Whether a mark parts the columns, as in a CSV file that was padded to line up."""
    cells = [line[start:stop].strip() for start, stop in zip(starts, [*starts[1:], None], strict=True)]
    return any(cell.startswith(mark) or cell.endswith(mark) for cell in cells)
