"""Random names, places and dates, as arrays of Python strings."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv

NAME_TABLES = Path(__file__).parents[1] / "records" / "us_names_1990"
Columns = dict[str, np.ndarray]


@cache
def name_table(table: str, ending: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Return the census names that match the pattern `ending`, and the percentage of people who bear each."""
    rows = pyarrow.csv.read_csv(NAME_TABLES / f"{table}.csv")
    rows = rows.filter(pc.match_substring_regex(rows["name"], f"({ending})$"))
    return rows["name"].to_numpy(), rows["percent"].to_numpy()


def weighted(rng: np.random.Generator, weights: np.ndarray, size: int) -> np.ndarray:
    return rng.choice(len(weights), size, p=weights / weights.sum())


def zipf(rng: np.random.Generator, values: int, size: int, offset: float = 2.0) -> np.ndarray:
    """Draw ranks below `values`, the first far more often than the last."""
    return weighted(rng, 1 / (offset + np.arange(values)), size)


def names(rng: np.random.Generator, table: str, size: int, ending: str = "") -> np.ndarray:
    spellings, percent = name_table(table, ending)
    return spellings[weighted(rng, percent, size)]


def place_names(rng: np.random.Generator, size: int, forms: list[str], ending: str = "") -> np.ndarray:
    """Name places after surnames, with no name twice until the surnames run out."""
    stems = np.resize(rng.permutation(name_table("surnames", ending)[0]), size)
    return text([form.format(stem) for form, stem in zip(rng.choice(forms, size), stems, strict=True)])


def text(values: object) -> np.ndarray:
    return np.asarray(values).astype(str).astype(object)


def dates(days: np.ndarray) -> np.ndarray:
    """Spell days since 1970 as ISO dates."""
    calendar = np.arange(days.min(initial=0), days.max(initial=0) + 1)
    return text(calendar.astype("datetime64[D]"))[days - calendar[0]]


def sexes(male: np.ndarray) -> np.ndarray:
    return text(["F", "M"])[male.astype(int)]


def groups(rng: np.random.Generator, size_weights: list[float], people: int) -> tuple[np.ndarray, np.ndarray]:
    """Seat people in groups of 1, 2, ... and return each one's group and the index of its first member."""
    group = np.repeat(np.arange(people), 1 + weighted(rng, np.array(size_weights), people))[:people]
    return group, np.searchsorted(group, group)
