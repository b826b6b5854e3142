"""The mistakes that people make when they write a record down."""

import random
import re
import string
from collections.abc import Callable
from functools import cache

import numpy as np
from nicknames import NickNamer

from linkcount.pipeline.simulation.draw import Columns

Mistake = Callable[[random.Random, str], str]
SOUNDALIKES = [
    ("v", "b"), ("b", "v"), ("z", "s"), ("ll", "y"), ("y", "i"), ("c(?=[ei])", "s"), ("g(?=[ei])", "j"),
    (r"\bh", ""), ("rr", "r"), ("nn", "n"), ("qu", "k"), ("c(?=[aou])", "k"), (r"(?<=[aeiou])s(?=[aeiou])", "z"),
]  # fmt: skip


class Clerk:
    """Spoils records in place. A few records are written carelessly, so that their errors come together."""

    def __init__(self, rng: np.random.Generator, rows: Columns, noise: float | np.ndarray) -> None:
        self.rng = rng
        self.rows = rows
        self.size = len(next(iter(rows.values())))
        self.noise = noise
        self.haste = np.where(rng.random(self.size) < 0.12, 3.2, 0.7)  # averages 1
        self.dice = random.Random(int(rng.integers(2**62)))

    def pick(self, rate: float, *, by_haste: bool = True) -> np.ndarray:
        """Choose records at `rate` times the noise."""
        return np.flatnonzero(self.rng.random(self.size) < rate * self.noise * (self.haste if by_haste else 1))

    def apply(self, field: str, mistake: Mistake, at: np.ndarray) -> None:
        self.rows[field][at] = [value and mistake(self.dice, value) for value in self.rows[field][at]]

    def spoil(self, field: str, mistake: Mistake, rate: float) -> None:
        self.apply(field, mistake, self.pick(rate))

    def blank(self, field: str, rate: float) -> None:
        self.rows[field][self.pick(rate)] = None


def typo(dice: random.Random, value: str) -> str:
    """Replace, drop, add or transpose a character. Digits stay digits and keep their number."""
    chars = list(value)
    at = dice.randrange(len(value))
    numeric = value.isdigit()
    edit = dice.choice(["replace", "transpose"] + ([] if numeric or len(value) < 3 else ["drop", "add"]))
    if edit == "transpose" and at > 0:
        chars[at - 1], chars[at] = chars[at], chars[at - 1]
    elif edit == "drop":
        del chars[at]
    else:
        chars[at : at + (edit != "add")] = dice.choice(string.digits if numeric else string.ascii_lowercase)
    return "".join(chars)


@cache
def _nicknamer() -> NickNamer:
    return NickNamer()


def nickname(dice: random.Random, value: str) -> str:
    known = _nicknamer().nicknames_of(value)
    return dice.choice(sorted(known)).title() if known else value


def initial(dice: random.Random, value: str) -> str:
    return value[0]


def other_sex(dice: random.Random, value: str) -> str:
    return "M" if value == "F" else "F"


def respell(dice: random.Random, value: str) -> str:
    """Spell a name as it sounds."""
    variants = sorted({re.sub(old, new, value.lower()) for old, new in SOUNDALIKES} - {value.lower()})
    return dice.choice(variants).title() if variants else value


def first_word(dice: random.Random, value: str) -> str:
    return value.split()[0]


def any_word(dice: random.Random, value: str) -> str:
    return dice.choice(value.split())


def reverse_words(dice: random.Random, value: str) -> str:
    return " ".join(reversed(value.split()))


def misdate(dice: random.Random, value: str) -> str:
    """Get one part of an ISO date wrong, swap its day and month, or fall back on the first of January."""
    year, month, day = (int(part) for part in value.split("-"))
    slip = dice.choice(["year", "month", "day", "swap", "placeholder"])
    if slip == "year":
        year = year + dice.choice([-10, -2, -1, -1, 1, 1, 2, 10])
        day = min(day, 28)
    elif slip == "month":
        month = (month + dice.randrange(11)) % 12 + 1
        day = min(day, 28)
    elif slip == "swap" and month != day <= 12:
        month, day = day, month
    elif slip == "placeholder":
        month = day = 1
    else:
        day = (day + dice.randrange(27)) % 28 + 1
    return f"{year}-{month:02}-{day:02}"
