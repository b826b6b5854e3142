"""Options that take several values in a row."""

from typing import Any

from typer.core import TyperCommand


class SeveralValues(TyperCommand):
    """Reads `--fields A B` as `--fields A --fields B`, for every option that may be repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeatable = {name for parameter in self.params if parameter.multiple for name in parameter.opts}
        spelt_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("--"):
                option = word.partition("=")[0]
            elif option in repeatable and spelt_out[-1] != option:
                spelt_out.append(option)
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)
