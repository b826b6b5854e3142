"""`linkcount export`."""

from typing import Annotated, Literal

from typer import Option

from linkcount.cli.options import Run


def export(
    run: Run,
    out: Annotated[
        str | None,
        Option(
            metavar="DIR",
            help="Folder or URL for the files, or DATABASE#TABLE for the entity ids [default: RUN/export].",
        ),
    ] = None,
    file_format: Annotated[
        Literal["csv", "parquet", "xlsx", "html"],
        Option("--format", help="CSV or Parquet files, one workbook, or a copy of the report that shows some records."),
    ] = "csv",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the files or table of an earlier export.")] = False,
    scratch: Annotated[
        str | None, Option(metavar="DIR", help="Folder or URL for temporary files [default: in RUN].")
    ] = None,
    draws: Annotated[
        int | None, Option(metavar="N", help="Write instead up to 16 plausible versions of who is who.")
    ] = None,
) -> None:
    """Write the rows with their entity ids, and merged by entity."""
    from linkcount.api.export import export as write

    print("\n".join(write(run, out, file_format=file_format, overwrite=overwrite, scratch=scratch, draws=draws)))
