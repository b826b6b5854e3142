"""Write the command reference from the commands themselves: python tests/docs/commands.py"""

from pathlib import Path

from typer import Context
from typer.main import get_command

from linkcount.cli.main import app

PAGE = Path(__file__).resolve().parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

Results go to standard output, and progress and warnings to standard error. The exit status is 0 for a finished job, 2
for bad input, and 1 for anything else. Each command has a [Python function](python.md#the-other-commands).
`linkcount --version` prints the version, and `linkcount COMMAND --help` the text below, from which
`python tests/docs/commands.py` writes this page.

These options mean the same wherever a command takes them:
"""
COMMON = ("--workers", "--memory", "--scheduler", "--seed", "--json")


def commands(group=None, words=()):
    """Each command that does a job, with the words that call it."""
    for name, command in (group or get_command(app)).commands.items():
        yield from commands(command, (*words, name)) if hasattr(command, "commands") else [((*words, name), command)]


def described(parameter, command):
    """An argument or option as it is typed, and what it means."""
    typed, meaning = parameter.get_help_record(Context(command))
    typed = parameter.metavar if parameter.param_type_name == "argument" else typed
    return typed, meaning.removesuffix("[required]").strip()


def table(rows):
    cells = ((f"`{typed}`", meaning) for typed, meaning in rows)
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Give | Meaning |", "|---|---|", *lines])


def reference():
    common, sections = {}, []
    for words, command in commands():
        usage, own, shared = ["linkcount", *words], [], []
        for parameter in command.params:
            typed, meaning = described(parameter, command)
            if parameter.required:
                usage.append(typed + "..." * (parameter.nargs == -1))
            if parameter.opts[0] in COMMON:
                common.setdefault(parameter.opts[0], (typed, meaning))
                shared.append(f"`{parameter.opts[0]}`")
            else:
                own.append((typed, meaning))
        also = f"Also {', '.join(shared)}." if shared else ""
        sections += [f"## {' '.join(words)}", f"`{' '.join(usage)}`", command.help, table(own), also]
    return "\n\n".join(filter(None, [INTRODUCTION.strip(), table(map(common.get, COMMON)), *sections])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference())
