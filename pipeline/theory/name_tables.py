"""§2.2 for a whole population, from tables of how common each name is."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.simulation.draw import name_table
from linkcount.pipeline.theory import arguments
from linkcount.pipeline.theory.namesakes import Namesakes

MOST_CLASSES = 2000  # of equally likely names; more are merged with their neighbours
SUMMED_UP_TO = 100  # the mean number of bearers above which series replace Poisson sums


def census_1990() -> list[np.ndarray]:
    """The shares of the US population with each given name (the sexes taken as equal in number) and surname."""
    names, percent = np.concatenate([name_table("male"), name_table("female")], axis=1)
    given = np.bincount(np.unique(names, return_inverse=True)[1], percent.astype(float))
    return [given / 200, name_table("surnames")[1] / 100]


def read_shares(table: Any) -> np.ndarray:
    """Read the column `percent` of a file or frame that has one row for each name."""
    from linkcount.pipeline.records.text_table import read_text_table

    percent = read_text_table(table, ["percent"])["percent"]
    try:
        return percent.cast("float64").to_numpy() / 100
    except ValueError:
        raise InputError("every row of a table of names needs a number such as 0.25 in its column `percent`") from None


def population_namesakes(
    people: int, tables: Sequence[ArrayLike] | None = None, *, digits: int = 0, tail: bool = False
) -> Namesakes:
    """The expected namesakes among people who draw one name from each table, independently.

    A table holds the frequency of each name; the default is `census_1990`. `digits` adds that many random digits.
    Tables are rescaled to cover everyone. With `tail` they hold shares of the population instead, and the people
    whom they leave out bear further names, each as common as the rarest listed.
    """
    arguments.at_least(1, people=people)
    if not 0 <= digits <= 100:
        raise InputError("digits must be from 0 to 100")
    chance = np.array([10.0**-digits])
    names = np.array([10.0**digits])
    for table in census_1990() if tables is None else tables:
        shares, alike = _merge(*_classes(np.asarray(table, float), tail))
        chance, names = _merge(np.outer(chance, shares).ravel(), np.outer(names, alike).ravel())
    mean = people * chance
    with np.errstate(divide="ignore"):
        log_miss = np.maximum(np.log1p(-np.minimum(chance, 1)), -800)
    log_permutations, n_log_n = _poisson_means(mean)
    return Namesakes(
        records=people,
        distinct=float(names @ -np.expm1(people * log_miss)),
        unique=float(names @ (mean * np.exp((people - 1) * log_miss))),
        squares=float(names @ (mean * (1 - chance + mean))),
        log_permutations=float(names @ log_permutations),
        n_log_n=float(names @ n_log_n),
    )


def _classes(frequencies: np.ndarray, tail: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each distinct share of the population, and the number of names that have it."""
    total = frequencies.sum()
    if not (0 < total < math.inf and frequencies.min() >= 0):
        raise InputError("a table of names needs frequencies that are numbers, none negative and not all 0")
    shares, names = np.unique(frequencies[frequencies > 0], return_counts=True)
    if not tail:
        return shares / total, names
    if total > 1 + 1e-6:
        raise InputError(
            "to add a tail, the frequencies must be shares of the population, and these add up to over 100%"
        )
    return shares, np.append(names[0] + max(1 - total, 0) / shares[0], names[1:])


def _merge(chance: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(chance) <= MOST_CLASSES:
        return chance, names
    log = np.log(chance)
    step = np.digitize(log, np.linspace(log.min(), log.max(), MOST_CLASSES))
    mass = np.bincount(step, chance * names)
    merged = np.bincount(step, names)
    return mass[merged > 0] / merged[merged > 0], merged[merged > 0]


def _poisson_means(mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the means of log n! and of n log n, where n is Poisson."""
    n = np.arange(1, 2 * SUMMED_UP_TO)[:, None]
    chance = np.exp(n * np.log(mean) - mean - gammaln(n + 1))
    few = mean <= SUMMED_UP_TO
    return (
        np.where(few, (gammaln(n + 1) * chance).sum(axis=0), gammaln(mean + 1) + 0.5),
        np.where(few, (n * np.log(n) * chance).sum(axis=0), mean * np.log(mean) + 0.5),
    )
