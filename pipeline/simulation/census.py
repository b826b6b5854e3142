"""Made-up pairs of files with the sizes, fields and blocking of Winkler's sets A, B and C, which are not public."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.simulation import draw, mistakes
from linkcount.pipeline.simulation.draw import Columns
from linkcount.pipeline.simulation.households import Households
from linkcount.pipeline.simulation.mistakes import Clerk


@dataclass(frozen=True)
class Design:
    """His Table 2, and the small sample of his Table 4. He gives no error rates, so the noise is ours."""

    records: tuple[int, int]
    pairs: int
    matches: int
    labelled: int
    noise: float


SETS = {
    "A": Design((15048, 12072), 116305, 10096, 588, noise=1.0),
    "B": Design((4539, 4851), 38795, 3490, 516, noise=1.3),
    "C": Design((5022, 5212), 37327, 3623, 540, noise=1.7),
}
FIELDS = {
    "block": "category",
    "first_name": "given_name",
    "age": "number",
    "marital_status": "category",
    "sex": "category",
    "last_name": "family_name",
    "house_number": "code",
    "street": "text",
    "phone": "code",
}
_LISTS = ("census", "survey")
_LOST = 0.011  # of the matches, for each unit of noise, to a wrong first letter of the surname
_STREETS_IN_A_BLOCK = 3


class _Residents(Households):
    def addresses(self, rng: np.random.Generator, size: int) -> Columns:
        extra = {"home": np.arange(size), "phone": draw.text(rng.integers(2_000_000, 10_000_000, size))}
        return super().addresses(rng, size) | extra


def write_census(out: Path, design: Design, seed: int | list[int]) -> tuple[dict[str, Any], pa.Table]:
    """Write the two lists, and return their study and their truth."""
    rng = np.random.default_rng(seed)
    both = round(design.matches / (1 - _LOST * design.noise))
    size = sum(design.records) - both
    residents = _Residents(rng, size)
    people = residents.people
    home = residents.people["home"]
    # Most people who are missed are missed with their whole household.
    order = np.argsort(np.where(rng.random(size) < 0.9, rng.random(size)[home], rng.random(size)), kind="stable")
    held = [rng.permutation(order[: design.records[0]]), rng.permutation(order[-design.records[1] :])]
    age = 2027 - np.array([int(date[:4]) for date in people["birth_date"]])
    status = draw.text(["married", "single", "divorced", "widowed"])[draw.weighted(rng, np.array([11, 5, 2, 2]), size)]
    people |= {"age": draw.text(np.maximum(age, 0)), "marital_status": np.where(age < 19, "single", status)}
    lists = [{field: people[field][who] for field in FIELDS if field in people} for who in held]
    clerks = [Clerk(rng, rows, design.noise) for rows in lists]
    for clerk in clerks:
        _miswrite_person(clerk)
    block = _blocks(home, held, [rows["last_name"] for rows in lists], design.pairs)
    street = _STREETS_IN_A_BLOCK * block + rng.integers(_STREETS_IN_A_BLOCK, size=size)[home]
    out.mkdir(parents=True, exist_ok=True)
    truth = []
    for name, who, clerk in zip(_LISTS, held, clerks, strict=True):
        clerk.rows |= {"block": draw.text(block[who] + 1), "street": residents.streets[street[who]]}
        _miswrite_home(clerk, home[who])
        ids = pa.array(draw.text(np.arange(len(who)) + 1), pa.string())
        values = {field: pa.array(clerk.rows[field], pa.string()) for field in FIELDS}
        pq.write_table(pa.table({"rec_id": ids} | values), out / f"{name}.parquet")
        truth.append(pa.table({"source": pa.repeat(name, len(who)), "rec_id": ids, "entity": who}))
    study = {
        "lists": {name: {"path": str(out / f"{name}.parquet"), "id": "rec_id", "duplicates": False} for name in _LISTS},
        "fields": FIELDS,
        "blocking": {"rules": [["block", "last_name:initial"]]},
    }
    return study, pa.concat_tables(truth)


def _miswrite_person(clerk: Clerk) -> None:
    clerk.spoil("first_name", mistakes.nickname, 0.04)
    clerk.spoil("first_name", mistakes.initial, 0.01)
    clerk.spoil("first_name", mistakes.typo, 0.07)
    clerk.spoil("last_name", mistakes.typo, 0.04)
    clerk.spoil("sex", mistakes.other_sex, 0.01)
    clerk.spoil("age", lambda dice, age: str(abs(int(age) + dice.choice([-5, -2, -1, -1, 1, 1, 2, 5]))), 0.1)
    clerk.spoil("marital_status", lambda dice, _: dice.choice(["married", "single", "divorced"]), 0.04)
    for field in ("first_name", "age", "marital_status", "sex"):
        clerk.blank(field, 0.02)
    nameless = clerk.pick(0.01)  # his hardest pairs lack both
    clerk.rows["first_name"][nameless] = clerk.rows["age"][nameless] = None


def _miswrite_home(clerk: Clerk, home: np.ndarray) -> None:
    """One form serves a household, so its members share the mistakes."""
    _, first, form = np.unique(home, return_index=True, return_inverse=True)
    blanks = {"house_number": 0.02, "street": 0.02, "phone": 0.15}
    forms = Clerk(clerk.rng, {field: clerk.rows[field][first] for field in blanks}, clerk.noise)
    for field, rate in blanks.items():
        forms.spoil(field, mistakes.typo, 0.06)
        forms.blank(field, rate)
        clerk.rows[field] = forms.rows[field][form]


def _blocks(home: np.ndarray, held: list[np.ndarray], surnames: list[np.ndarray], pairs: int) -> np.ndarray:
    """Each person's block, with the number of blocks that comes nearest to giving `pairs` between the lists."""
    initials = [[name[0].lower() for name in names] for names in surnames]

    def cut(blocks: float) -> np.ndarray:
        return (home * blocks / (home[-1] + 1)).astype(int)

    def offered(blocks: float) -> int:
        a, b = (
            Counter(zip(cut(blocks)[who].tolist(), own, strict=True)) for who, own in zip(held, initials, strict=True)
        )
        return sum(count * b[key] for key, count in a.items())

    few = 1.0
    many = 1000.0
    for _ in range(14):
        middle = (few + many) / 2
        few, many = (middle, many) if offered(middle) > pairs else (few, middle)
    return cut(min(few, many, key=lambda blocks: abs(offered(blocks) - pairs)))
