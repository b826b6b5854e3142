"""Pairs as a sheet to fill in: one pair to a row, with each two values next to each other."""

import os
from collections.abc import Sequence
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.pairs import DIFFERENT, FINGERPRINTS, PAIR_COLUMNS, SAME, UNSURE, pair_cells
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.review.doubtful import DoubtfulPair
from linkcount.pipeline.results.review.pair import Pair


def write_sheet(
    path: str | os.PathLike[str], pairs: Sequence[Pair], reviewer: str, fingerprints: dict[Record, str]
) -> None:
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
    rows = []
    for pair in pairs:
        row: dict[str, Any] = {"decision": "", "note": ""}
        row |= {"probability": round(pair.probability, 2)} if isinstance(pair, DoubtfulPair) else {}
        row |= {"answers": pair.answers} if pair.answers else {}
        # The numbers keep a list's own column `source` from being taken for `source_a`.
        row |= {f"{label} {end}": pair.values[end - 1].get(label, "") for label in labels for end in (1, 2)}
        row["reviewer"] = reviewer
        row |= zip(FINGERPRINTS, (fingerprints[pair.a], fingerprints[pair.b]), strict=True)
        row |= zip(PAIR_COLUMNS, pair_cells(pair.a, pair.b), strict=True)
        rows.append(row)
    headings = list(rows[0]) if rows else ["decision", "note", *PAIR_COLUMNS]
    cells = [list(row.values()) for row in rows]
    if name.lower().endswith(".csv"):
        write_csv(folder, name, [headings, *cells])
    else:
        _write_workbook(folder, name, [headings, *cells])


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
