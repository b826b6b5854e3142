"""Text on a terminal, where nothing in a value may act as an escape code or as markup."""

import io
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from linkcount.pipeline.core.progress import harmless, say


@dataclass
class _Guarded:
    """Standard output, with the control codes in whatever is printed spelt out."""

    stream: TextIO

    def write(self, text: str) -> int:
        return self.stream.write(harmless(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def guard_output() -> None:
    """Let any text be printed in any locale. What goes to a file or a pipe is UTF-8, as TOML and JSON must be."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    sys.stdout = _Guarded(sys.stdout)


def printable(value: str) -> str:
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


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
    styled = sys.stdout.stream if isinstance(sys.stdout, _Guarded) else sys.stdout
    Console(file=styled).print(table)
