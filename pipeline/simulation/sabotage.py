"""Spoil a made-up list past mending, in the ways that real files get spoilt. A run on it must say that it is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Literal

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.simulation.draw import Columns


@dataclass(frozen=True)
class Sabotage:
    """What happens to some fields, in a share of one list's rows.

    - `garbled`: each value becomes random letters, as after a wrong encoding.
    - `sorted`: each column is sorted apart from its rows, as in a spreadsheet.
    - `mismapped`: each field holds the values of the next one named, as when a study maps the wrong column.
    """

    kind: Literal["garbled", "sorted", "mismapped"]
    source: str
    fields: Sequence[str]
    share: float = 1.0

    def apply(self, rng: np.random.Generator, rows: Columns) -> None:
        if self.kind not in _SPOILERS or not set(self.fields) <= set(rows) or not 0 <= self.share <= 1:
            raise InputError(
                f"sabotage needs a kind from {', '.join(_SPOILERS)}, fields from {', '.join(rows)}, "
                "and a share from 0 to 1"
            )
        chosen = rng.random(len(next(iter(rows.values())))) < self.share
        spoilt = _SPOILERS[self.kind](rng, [rows[field][chosen] for field in self.fields])
        for field, values in zip(self.fields, spoilt, strict=True):
            rows[field][chosen] = values


def _garble(rng: np.random.Generator, columns: list[np.ndarray]) -> list[np.ndarray]:
    letters = np.array(list(ascii_lowercase))

    def garbled(value: str | None) -> str | None:
        return value and " ".join("".join(rng.choice(letters, len(word))).title() for word in value.split())

    return [np.array([garbled(value) for value in column], object) for column in columns]


def _sort(rng: np.random.Generator, columns: list[np.ndarray]) -> list[np.ndarray]:
    return [np.array(sorted(column, key=lambda value: value or ""), object) for column in columns]


def _mismap(rng: np.random.Generator, columns: list[np.ndarray]) -> list[np.ndarray]:
    return [*columns[1:], *columns[:1]]


_SPOILERS: dict[str, Callable[[np.random.Generator, list[np.ndarray]], list[np.ndarray]]] = {
    "garbled": _garble,
    "sorted": _sort,
    "mismapped": _mismap,
}
