"""What the columns of a capture table mean: lists, strata and counts."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.sheet import Sheet, read_sheet
from linkcount.pipeline.population.strata import Strata, label_order

MOST_LISTS = 32
MOST_PEOPLE = 10**11
MANY_ROWS = 50
COUNT_NAMES = ("count", "counts", "freq", "frequency", "n")
MARKS = dict.fromkeys(("true", "yes", "y", "x"), 1) | dict.fromkeys(("false", "no", "n"), 0)
UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+|__index_level_\d+__")
_WHOLE = re.compile(r"\+?(\d+)(?:[.,](?:0{0,2}|0{4,}))?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([ ,.'’])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]0+)?")
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e[+-]?\d\d?")


def read_capture_table(
    source: Any, by: Sequence[str] = (), lists: Sequence[str] = (), count: str | None = None
) -> tuple[Strata, list[str]]:
    """The table, and warnings. Without a column of counts, each row is one person."""
    sheet = read_sheet(source, [count or "count", *COUNT_NAMES[1:4], *by, *lists])
    by, lists = ([_find(sheet, name) for name in names] for names in (by, lists))
    count = count and _find(sheet, count)
    if len(named := [*by, *lists, count]) > len(set(named)):
        raise InputError("A column is named twice among --by, --list and --count. Give each column one job.")
    if not len(sheet.rows):
        raise InputError(f"{sheet.name} has no rows. Give one for each combination of lists.")
    free = [name for name in sheet.columns if name not in named and not _UNNAMED.fullmatch(name)]
    count = count or _count_column(sheet, free)
    free = [name for name in free if name != count]
    chosen = bool(lists)
    lists = tuple(lists or (name for name in free if _is_list(sheet, name)))
    if not 2 <= len(lists) <= MOST_LISTS:
        raise InputError(
            f"{sheet.name} has {len(lists)} named columns of 0 and 1. A capture table has a header, one such column "
            f"for each of 2 to {MOST_LISTS} lists, and a column `count`."
        )
    history = np.sum([_marks(sheet, name) << i for i, name in enumerate(lists)], axis=0)
    others = [name for name in free if name not in lists and any(map(str.strip, sheet.columns[name]))]
    if count and count not in named and _numbers_rows(sheet.columns[count], history):
        if not _is_consecutive(sheet.columns[count]):
            raise InputError(
                f"{sheet.name}: column {count!r} looks like ids or row numbers. If it holds the "
                f"counts, say --count {count!r}; if each row is one person, remove or rename the column."
            )
        count = None
    counts = _counts(sheet, count, history) if count else np.ones(len(sheet.rows))
    if not chosen and len(unlisted := np.flatnonzero((history == 0) & (counts > 0))):
        raise InputError(
            f"{sheet.name}, row {sheet.rows[unlisted[0]]:,} counts people who are on no list, which is the number to "
            "be estimated. Remove the row, or mark its lists."
        )
    if not count and not chosen:
        _refuse_unnamed_counts(sheet, [name for name in sheet.columns if name not in (*lists, *by)])
    kept = np.flatnonzero((history != 0) & (counts > 0))
    if not len(kept):
        raise InputError(f"{sheet.name} counts nobody. Fill in its column `count`.")
    warnings = [f"Rows were added up over {', '.join(others)}. Use --by to estimate each group apart."] * bool(others)
    warnings += ["There is no column `count`, so each row was taken as one person."] * (not count)
    spellings = [_spellings(sheet, name, warnings) for name in by]
    labels = [
        tuple(spelled[sheet.columns[name][row]] for name, spelled in zip(by, spellings, strict=True))
        for row in kept.tolist()
    ]
    number = {label: i for i, label in enumerate(sorted(set(labels), key=label_order))}
    stratum = np.array([number[label] for label in labels])
    return Strata(lists, tuple(by), list(number), stratum, history[kept], counts[None, kept]), warnings


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _find(sheet: Sheet, name: str) -> str:
    alike = [name] if name in sheet.columns else [other for other in sheet.columns if _tidy(other) == _tidy(name)]
    if len(alike) != 1:
        near = difflib.get_close_matches(name, sheet.columns, 1)
        raise InputError(f"{sheet.name} has no column {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
    return alike[0]


def _spellings(sheet: Sheet, name: str, warnings: list[str]) -> dict[str, str | None]:
    """The commonest spelling of each label. A stratum split in two by a stray capital would lose its overlaps."""
    cells = [cell for cell, _ in Counter(sheet.columns[name]).most_common()]
    usual: dict[str, str | None] = {"": None}
    spelled = {cell: usual.setdefault(_tidy(cell).rstrip("."), cell.strip()) for cell in cells}
    if any(label and label != cell.strip() for cell, label in spelled.items()):
        warnings.append(f"Values of {name} that differ only in case, spacing or a final stop were taken as one.")
    return spelled


def _mark(cell: str) -> int | None:
    number = _whole_number(text := _tidy(cell), no_decimals=False)
    return int(number) if number in (0, 1) else MARKS.get(text)


def _count_column(sheet: Sheet, free: list[str]) -> str | None:
    for wanted in COUNT_NAMES:
        for name in free:
            # A list may well be called N.
            if _tidy(name) == wanted and not (wanted == "n" and _is_list(sheet, name)):
                return name
    if repeated := [name for name in free if _tidy(name).startswith("count (column")]:
        raise InputError(f"{sheet.name} has {len(repeated)} columns `count`. Keep one.")
    return None


def _is_list(sheet: Sheet, name: str) -> bool:
    """A list with a mistyped cell is still a list, so that the cell is refused and the list is not dropped."""
    marks: Counter[int | None] = Counter()
    for cell, times in Counter(sheet.columns[name]).items():
        if cell.strip():
            marks[_mark(cell)] += times
    return marks.total() > 0 and (not marks[None] or marks[0] + marks[1] > marks[None] * (1 if marks[0] else 3))


def _marks(sheet: Sheet, name: str) -> np.ndarray:
    cells = sheet.columns[name]
    meaning = {cell: _mark(cell) for cell in set(cells)}
    if 0 not in meaning.values():  # only those on the list are marked
        meaning |= {cell: 0 for cell in meaning if not cell.strip()}
    marks = [meaning[cell] for cell in cells]
    if None in marks:
        raise InputError(
            f"{sheet.name}, row {sheet.rows[marks.index(None)]:,}, column {name!r} is neither 0 nor 1. Correct it; "
            "or, if the column is no list, name it with --by or name the lists with --list."
        )
    return np.array(marks, dtype=np.int64)


def _counts(sheet: Sheet, name: str, history: np.ndarray) -> np.ndarray:
    cells = sheet.columns[name]
    texts = {cell: _tidy(cell) for cell in set(cells)}
    # 1.250 or 1,250 is a thousand and more only in a column where other counts show that there are no decimals.
    no_decimals = any(text.isdecimal() and len(text) < 4 for text in texts.values())
    values = {cell: _whole_number(text, no_decimals) for cell, text in texts.items()}
    counts = np.array([values[cell] for cell in cells])
    for row in np.flatnonzero(~(counts <= MOST_PEOPLE)).tolist():
        if history[row] or texts[cells[row]] not in UNKNOWN:
            raise InputError(
                f"{sheet.name}, row {sheet.rows[row]:,}, column {name!r} is not a number of people. Give a whole "
                f"number from 0 to {MOST_PEOPLE:,}, without separators."
            )
        counts[row] = 0
    return counts


def _whole_number(text: str, no_decimals: bool) -> float:
    if whole := _WHOLE.fullmatch(text):
        return float(whole[1])
    if grouped := _GROUPED.fullmatch(text):
        digits = re.split("[.,]", text.replace(grouped[1], ""))
        ambiguous = grouped[1] in ".," and text.count(grouped[1]) == len(digits) == 1 and not no_decimals
        return np.nan if ambiguous else float(digits[0])
    return float(text) if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() else np.nan


def _numbers_rows(cells: Sequence[str], history: np.ndarray) -> bool:
    """Whether a column with the heading of a count holds row numbers or ids.

    Those rise from row to row, or all differ and spread evenly, whereas most counts are far below the largest. A table
    with a row or two for each history is never in doubt.
    """
    if len(cells) <= 2 * len(set(history.tolist())):
        return False
    if len(cells) < MANY_ROWS:
        return _is_consecutive(cells)
    numbers = np.array([_whole_number(_tidy(cell), True) for cell in cells])
    low, middle, high = np.quantile(numbers, [0.05, 0.5, 0.95])
    are_distinct = len(set(cells)) > 0.99 * len(cells) and middle - low > 0.35 * (high - low)
    return bool(are_distinct or np.mean(np.diff(numbers) > 0) > 0.9)


def _is_consecutive(cells: Sequence[str]) -> bool:
    """Whether the cells are a run of whole numbers, in any order."""
    numbers = np.sort([_whole_number(_tidy(cell), True) for cell in cells])
    return bool(np.all(np.diff(numbers) == 1))


def _refuse_unnamed_counts(sheet: Sheet, others: list[str]) -> None:
    """Counts under another name must not be taken for one person a row."""
    for name in others:
        cells = sheet.columns[name]
        numbers = sum(not np.isnan(_whole_number(_tidy(cell), True)) for cell in cells[:1000])
        if 2 * numbers > len(cells[:1000]) and not _is_consecutive(cells):
            raise InputError(
                f"{sheet.name} has no column `count`. If {name!r} holds the counts, say --count {name!r}; if each row "
                "is one person, name the lists with --list."
            )
