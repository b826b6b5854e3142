"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

SECONDS_BETWEEN_LINES = 10
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # all but tab and newline

Listener = Callable[[str, int, int], None]  # a step's label, its finished tasks, and all its tasks


def harmless(text: str) -> str:
    """Spell out the control codes, which a terminal would obey. Names of files, sheets and strata may hold them."""
    return _CONTROL_CODES.sub(lambda code: f"\\u{ord(code[0]):04x}", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)


@cache
def say_once(message: str) -> None:
    say(message)


@contextmanager
def display(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show one step. Yields a function to call with the number of finished tasks."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bars:
            bar = bars.add_task(escape(harmless(label)), total=total)
            yield lambda done: bars.update(bar, completed=done)
        return

    due = time.monotonic() + SECONDS_BETWEEN_LINES

    def write_line(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            say(f"  {label}: {done} of {total}")
            due = time.monotonic() + SECONDS_BETWEEN_LINES

    yield write_line
