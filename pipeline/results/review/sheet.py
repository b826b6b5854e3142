"""Doubtful pairs as a sheet to fill in: one pair to a row, with each two values next to each other."""

import os
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.ledger import marked_as_utf8
from linkcount.pipeline.decisions.pairs import DIFFERENT, PAIR_COLUMNS, SAME, UNSURE, pair_cells
from linkcount.pipeline.results.review.doubtful import Pair


def write_sheet(path: str | os.PathLike[str], pairs: list[Pair]) -> None:
    place = Folder.at(path)
    folder = Folder(place.url.rpartition("/")[0])
    name = place.name
    if not name.lower().endswith((".csv", ".xlsx")):
        raise InputError(f"Name a .csv or .xlsx file for the sheet, not {name}.")
    if place.exists():
        raise InputError(
            f"{place.url} exists and may hold decisions. Read it back with --import, or choose a new name."
        )
    labels = list(dict.fromkeys(label for pair in pairs for label, _, _ in pair.lines()))
    # The numbers keep a list's own column `source` from being taken for `source_a`.
    headings = ["decision", "note", "probability", *(f"{label} {end}" for label in labels for end in "12")]
    rows = [
        ["", "", round(pair.probability, 2)]
        + [values.get(label, "") for label in labels for values in pair.values]
        + pair_cells(pair.a, pair.b)
        for pair in pairs
    ]
    if name.lower().endswith(".csv"):
        write_csv(folder, name, [marked_as_utf8(headings + PAIR_COLUMNS), *rows])
    else:
        _write_workbook(folder, name, [headings + PAIR_COLUMNS, *rows])


def _write_workbook(folder: Folder, name: str, rows: list[list[Any]]) -> None:
    from xlsxwriter import Workbook

    with folder.create(name) as file, Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("pairs")
        as_text = book.add_format({"num_format": "@"})
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(number, column, cell, as_text)
                else:
                    sheet.write_number(number, column, cell)
        sheet.data_validation(1, 0, len(rows), 0, {"validate": "list", "source": [SAME, DIFFERENT, UNSURE]})
        sheet.freeze_panes(1, 1)
        sheet.autofit(300)
