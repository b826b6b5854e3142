"""The `linkcount` command."""

import sys
from typing import Annotated

import typer

from linkcount.cli.audit import audit
from linkcount.cli.demo import demo
from linkcount.cli.estimate import estimate
from linkcount.cli.evaluate import evaluate
from linkcount.cli.explain import explain
from linkcount.cli.export import export
from linkcount.cli.init import init
from linkcount.cli.limits import limits
from linkcount.cli.publishing import archive, breakdown, sensitivity
from linkcount.cli.review import review
from linkcount.cli.run import run
from linkcount.cli.screen import guard_output
from linkcount.cli.serve import deploy, serve, ui
from linkcount.cli.simulate import simulate
from linkcount.cli.winkler import winkler
from linkcount.pipeline.core.errors import InputError, LinkcountError, only_safe_errors
from linkcount.pipeline.core.progress import say
from linkcount.startup import tune_process

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        from linkcount.pipeline.core.version import versions

        print(f"linkcount {versions()['linkcount']}")
        raise typer.Exit


@app.callback()
def linkcount(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Link overlapping lists of people, measure the linkage error, and estimate the population."""


for command in (
    demo,
    run,
    init,
    estimate,
    breakdown,
    sensitivity,
    archive,
    evaluate,
    review,
    audit,
    explain,
    export,
    serve,
    deploy,
    ui,
):
    app.command()(command)
simulate.command()(winkler)
app.add_typer(limits, name="limits")
app.add_typer(simulate, name="simulate")


def main() -> None:
    tune_process()
    guard_output()
    try:
        with only_safe_errors():
            app(windows_expand_args=False)  # a glob in quotes is one list, as elsewhere
    except LinkcountError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
