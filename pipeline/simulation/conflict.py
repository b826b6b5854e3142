"""The victims of a conflict, as witnesses report them."""

from typing import ClassVar

import numpy as np

from linkcount.pipeline.simulation import draw, mistakes
from linkcount.pipeline.simulation.draw import Columns
from linkcount.pipeline.simulation.mistakes import Clerk

# These endings pick a smaller, largely Spanish stock of names out of the census tables.
FAMILY = "ez|o|a"
MALE = "o|el|os|an|us|se"
FEMALE = "a"
FIRST_DAY = 3652
DAYS = 12 * 365
VILLAGES_IN_DISTRICT = 8
DISTRICTS_IN_REGION = 6


class Conflict:
    """People die in events of very unequal size, relatives together, so a date and a place say little of who."""

    lists: ClassVar = {"commission": 0.50, "ngo": 0.40, "press": 0.30}
    fields: ClassVar = {
        "name": "name",
        "given_names": "given_name",
        "family_names": "family_name",
        "sex": "category",
        "age": "number",
        "death_date": "date",
        "region": "category",
        "district": "category",
        "village": "text",
    }
    usual_fields: ClassVar = ["name", "sex", "age", "death_date", "region", "district", "village"]

    def __init__(self, rng: np.random.Generator, people: int) -> None:
        regions = 6 + int(people**0.5 / 30)
        districts = regions * DISTRICTS_IN_REGION
        self.regions = draw.place_names(rng, regions, ["{}"], FAMILY)
        self.districts = draw.place_names(rng, districts, ["San {}", "Villa {}", "{}"], FAMILY)
        self.villages = draw.place_names(rng, districts * VILLAGES_IN_DISTRICT, ["El {}", "La {}", "{}"], FAMILY)

        family, eldest = draw.groups(rng, [70, 15, 7, 4, 2, 1, 1], people)
        families_in_event = np.minimum(rng.zipf(2.1, people), np.clip(people // 60, 2, 600))
        event = self.event = np.searchsorted(np.cumsum(families_in_event), family, side="right")
        self.day = FIRST_DAY + (DAYS * rng.beta(1.3, 3.5, people)).astype(int)[event]
        self.village = rng.permutation(len(self.villages))[draw.zipf(rng, len(self.villages), people, 8)][event]
        self.age = np.minimum(rng.gamma(3.5, 8.5, people), 95).astype(int)

        male = rng.random(people) < np.where(eldest == np.arange(people), 0.8, 0.55)
        first, second = (
            np.where(male, draw.names(rng, "male", people, MALE), draw.names(rng, "female", people, FEMALE))
            for _ in range(2)
        )
        paternal, maternal = (draw.names(rng, "surnames", people, FAMILY) for _ in range(2))
        paternal = np.where(rng.random(people) < 0.85, paternal[eldest], paternal)
        maternal = np.where(rng.random(people) < 0.55, maternal[eldest], maternal)
        self.people = {
            "given_names": np.where((rng.random(people) < 0.55) & (first != second), first + " " + second, first),
            "family_names": paternal + " " + maternal,
            "sex": draw.sexes(male),
        }

    def record(self, rng: np.random.Generator, who: np.ndarray, noise: float | np.ndarray) -> Columns:
        rows = {field: values[who] for field, values in self.people.items()}
        clerk = Clerk(rng, rows, noise)
        self._recall_name(clerk)
        self._recall_age(clerk, self.age[who])
        self._recall_date(clerk, self.day[who])
        self._recall_place(clerk, self.village[who])
        clerk.spoil("sex", mistakes.other_sex, 0.01)
        clerk.blank("sex", 0.04)
        return rows

    def _recall_name(self, clerk: Clerk) -> None:
        clerk.spoil("given_names", mistakes.any_word, 0.15)
        clerk.spoil("family_names", mistakes.first_word, 0.12)
        for field in ["given_names", "family_names"]:
            clerk.spoil(field, mistakes.reverse_words, 0.04)
            clerk.spoil(field, mistakes.respell, 0.08)
            clerk.spoil(field, mistakes.typo, 0.03)
        given = clerk.rows["given_names"]
        family = clerk.rows["family_names"]
        name = clerk.rows["name"] = given + " " + family
        at = clerk.pick(0.04)
        name[at] = family[at] + " " + given[at]
        at = clerk.pick(0.01)
        name[at] = family[at]
        given[at] = None

    def _recall_age(self, clerk: Clerk, age: np.ndarray) -> None:
        at = clerk.pick(0.3)
        age[at] = np.abs(np.rint(clerk.rng.normal(age[at], 1 + age[at] / 15)))
        at = clerk.pick(0.15)
        age[at] = 5 * np.rint(age[at] / 5)
        clerk.rows["age"] = draw.text(np.arange(age.max(initial=0) + 1))[age]
        clerk.blank("age", 0.15)

    def _recall_date(self, clerk: Clerk, day: np.ndarray) -> None:
        for rate, offsets in [(0.15, [1, 1, 1, 2, 2, 3, 5, 7]), (0.02, [10, 20, 30, 31, 61]), (0.01, [365])]:
            at = clerk.pick(rate)
            day[at] += clerk.rng.choice(offsets, len(at)) * clerk.rng.choice([-1, 1], len(at))
        clerk.rows["death_date"] = draw.dates(day)
        clerk.spoil("death_date", lambda dice, date: date[:7], 0.1)
        clerk.spoil("death_date", lambda dice, date: date[:4], 0.02)
        clerk.blank("death_date", 0.02)

    def _recall_place(self, clerk: Clerk, village: np.ndarray) -> None:
        for rate, area in [(0.06, VILLAGES_IN_DISTRICT), (0.02, VILLAGES_IN_DISTRICT * DISTRICTS_IN_REGION)]:
            at = clerk.pick(rate)
            village[at] = village[at] // area * area + clerk.rng.integers(area, size=len(at))
        district = village // VILLAGES_IN_DISTRICT
        rows = clerk.rows
        rows["region"] = self.regions[district // DISTRICTS_IN_REGION]
        rows["district"] = self.districts[district]
        rows["village"] = self.villages[village]
        clerk.spoil("village", mistakes.respell, 0.06)
        clerk.blank("village", 0.1)
        at = clerk.pick(0.04)
        rows["district"][at] = rows["village"][at] = None
