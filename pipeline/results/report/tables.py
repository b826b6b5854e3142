"""The tables of a study: each column's margin, and each list by that column. They can be saved from the page."""

import csv
import io
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from linkcount.pipeline.core.sheets import as_text
from linkcount.pipeline.population.strata import FEWEST_NAMED

Row = dict[str, Any]


def margins(summary: dict[str, Any]) -> dict[str, Row]:
    """By column: the `rows` that may be named, in the order of their labels; the `others`; and any `trend`."""
    return {
        column: {
            "rows": [row for row in margin["rows"] if round(row["seen"]["estimate"]) >= FEWEST_NAMED],
            "others": [row for row in margin["rows"] if round(row["seen"]["estimate"]) < FEWEST_NAMED],
            "trend": margin["trend"],
        }
        for column, margin in summary.get("breakdowns", {}).get("by", {}).items()
    }


def lists_by(summary: dict[str, Any]) -> dict[str, list[Row]]:
    """By column, a row for each label that may be named. A list that does not reach the label has None."""
    counting = summary.get("counting", {})

    def people(row: Row, name: str, column: str) -> float | None:
        return None if row["label"] in counting["gaps"].get(name, {}).get(column, ()) else row["lists"][name]

    return {
        column: [
            {"label": row["label"], "people": [people(row, name, column) for name in summary["records"]]}
            for row in rows
            if round(row["seen"]) >= FEWEST_NAMED
        ]
        for column, rows in counting.get("lists_by", {}).items()
    }


def csv_url(headings: list[str], rows: Iterable[Iterable[Any]]) -> str:
    """Numbers are plain in every language, and a byte-order mark tells Excel the encoding."""
    text = io.StringIO()
    cells = (
        [round(cell, 4) if isinstance(cell, float) else as_text(cell) for cell in row] for row in (headings, *rows)
    )
    csv.writer(text).writerows(cells)
    return f"data:text/csv;base64,{b64encode(text.getvalue().encode('utf-8-sig')).decode()}"


def margin_url(column: str, margin: Row) -> str:
    figures = [(name, end) for name in ("seen", "population", "share") for end in ("estimate", "lower", "upper")]
    rows = ([row["stratum"][column], *(row[name][end] for name, end in figures)] for row in margin["rows"])
    return csv_url([column, *map("_".join, figures)], rows)


def strata_url(by: list[str], strata: list[Row]) -> str:
    figures = ["seen", "estimate", "lower", "upper"]
    rows = ([*row["stratum"].values(), *(row[name] and round(row[name]) for name in figures)] for row in strata)
    return csv_url([*by, *figures], rows)


def lists_url(column: str, lists: list[str], rows: list[Row]) -> str:
    return csv_url([column, *lists], ([row["label"], *(n and round(n) for n in row["people"])] for row in rows))
