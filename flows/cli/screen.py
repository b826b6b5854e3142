"""Text on a terminal, where nothing in a value may act as an escape code or as markup."""

import sys
from collections.abc import Iterable, Sequence


def printable(value: str) -> str:
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[tuple[Sequence[str], str]], numbers: int = 0) -> None:
    """Each row is its cells and its style. The last `numbers` columns are aligned to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for at, heading in enumerate(headings):
        is_number = at >= len(headings) - numbers
        table.add_column(Text(printable(heading)), justify="right" if is_number else "left", overflow="fold")
    for cells, style in rows:
        table.add_row(*(Text(printable(cell)) for cell in cells), style=style)
    Console().print(table)
