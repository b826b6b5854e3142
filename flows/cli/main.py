"""The `linkcount` command."""

import sys

import typer

from pipeline.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def linkcount() -> None:
    """Link overlapping lists of people, measure the linkage error, and estimate the population."""


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
