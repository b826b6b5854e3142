"""`linkcount init`"""

from typing import Annotated

from typer import Argument

from linkcount.cli.options import Memory, Workers


def init(
    files: Annotated[list[str], Argument(metavar="FILE", help="One file, folder, glob or URL for each list.")],
    workers: Workers = None,
    memory: Memory = None,
) -> None:
    """Print the study that a run on these files would use. Save it and edit it."""
    from linkcount.api.init import init

    print(init(files, workers=workers, memory=memory), end="")
