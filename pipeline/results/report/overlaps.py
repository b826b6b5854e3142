"""How the lists overlap, from the capture table with its strata pooled."""

import csv
import io
import re
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.csv

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.results.report.language import _
from linkcount.pipeline.results.report.wording import shortened


@dataclass(frozen=True)
class Overlaps:
    lists: list[str]
    held: np.ndarray  # bool[history, list], the commonest history first
    people: np.ndarray  # [history]

    @staticmethod
    def of(table: pa.Table, lists: list[str]) -> "Overlaps":
        marks = np.column_stack([table[name].to_numpy() for name in lists])
        histories, row = np.unique(marks @ (1 << np.arange(len(lists))), return_inverse=True)
        people = np.bincount(row, table["count"].to_numpy()).astype(np.int64)
        order = np.argsort(-people, kind="stable")
        return Overlaps(lists, (histories[order, None] >> np.arange(len(lists)) & 1) > 0, people[order])

    @property
    def is_lettered(self) -> bool:
        """Whether the names together are too long for a chart's label, so that letters stand for them."""
        return len(" + ".join(self.lists)) > 24

    @property
    def keys(self) -> list[str]:
        return list(ascii_uppercase[: len(self.lists)]) if self.is_lettered else self.lists

    @property
    def legend(self) -> str:
        named = (f"{key}: {shortened(name, 40)}" for key, name in zip(self.keys, self.lists, strict=True))
        return f"{'; '.join(named)}." if self.is_lettered else ""

    def abbreviate(self, model: str) -> str:
        """A model's name, with the lists' keys for their names."""
        keys = dict(zip(self.lists, self.keys, strict=True))
        names = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        return re.sub(rf"(?:^|(?<=[*|])|(?<= \+ ))(?:{names})(?=$|[*|]| \+ )", lambda name: keys[name[0]], model)

    def label(self, history: int) -> str:
        keys = [key for key, held in zip(self.keys, self.held[history], strict=True) if held]
        return _("{list} only", list=keys[0]) if len(keys) == 1 else ("+" if len(keys) > 6 else " + ").join(keys)

    def shared(self) -> np.ndarray:
        """The people on both of two lists and, on the diagonal, on each."""
        return (self.held.T * self.people) @ self.held

    def alone(self) -> np.ndarray:
        """The people that only this list has."""
        return (self.people * (self.held.sum(axis=1) == 1)) @ self.held


def read_table(folder: Folder, lists: list[str]) -> pa.Table:
    """Read `table.csv`, without the apostrophes that keep its lists' names from being run by a spreadsheet."""
    with folder.open("table.csv") as file:
        headings = next(csv.reader(io.TextIOWrapper(file, "utf-8-sig", newline="")))
    names = [*lists, *headings[len(lists) :]]
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys([*lists, "count"], pa.int64())
    with folder.open_arrow("table.csv") as source:
        return pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows_after_names=1, use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
        )
