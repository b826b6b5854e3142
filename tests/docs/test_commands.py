"""The commands' own help, and the reference that is written from it."""

import runpy
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from linkcount.cli.main import app


def test_the_reference_is_up_to_date():
    writer = runpy.run_path(str(Path(__file__).with_name("commands.py")))
    assert writer["PAGE"].read_text() == writer["reference"](), "Run: python tests/docs/commands.py"


@pytest.mark.parametrize("group", [[], ["limits"], ["simulate"]])
def test_no_summary_of_a_command_is_cut_short(group):
    lines = CliRunner().invoke(app, [*group, "--help"]).output.partition("Commands:")[2].strip().splitlines()
    assert len(lines) > 3
    assert [line for line in lines if line.endswith("...")] == []


def test_the_version_is_printed():
    assert CliRunner().invoke(app, ["--version"]).output.startswith(f"linkcount {version('linkcount')}+")
