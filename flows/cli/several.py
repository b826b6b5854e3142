"""Options that take several values in a row."""

from typing import Any

from typer.core import TyperCommand, TyperOption


class SeveralValues(TyperCommand):
    """Reads `--fields A B` as `--fields A --fields B`, for every option that may be repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [parameter for parameter in self.params if isinstance(parameter, TyperOption)]
        valued = {name: option for option in options if not option.is_flag for name in option.opts}
        owners: dict[int, str] = {}  # the option that each further value belongs to
        name = ""
        arguments = 0
        for at, word in enumerate(args):
            if word.startswith("--"):
                name = word.partition("=")[0]
            elif name in valued and args[at - 1] == name:
                continue
            elif name in valued and valued[name].multiple:
                owners[at] = name
            else:
                arguments += 1
        if owners and arguments < len(self.params) - len(options):
            owners.popitem()  # in `--fields A B FILE`, the last word is the argument
        spelt_out = [f"{owners[at]}={word}" if at in owners else word for at, word in enumerate(args)]
        return super().parse_args(ctx, spelt_out)
