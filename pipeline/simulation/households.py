"""People in households, as a census or a health register knows them."""

from typing import ClassVar

import numpy as np

from linkcount.pipeline.simulation import draw, mistakes
from linkcount.pipeline.simulation.draw import Columns
from linkcount.pipeline.simulation.mistakes import Clerk

YEAR = 365
STREETS = 3000


class Households:
    """Relatives share a surname and an address, twins a birthday too, and some sons their father's name."""

    lists: ClassVar = {"census": 0.55, "health": 0.40, "tax": 0.30}
    fields: ClassVar = {
        "first_name": "given_name",
        "last_name": "family_name",
        "sex": "category",
        "birth_date": "date",
        "house_number": "code",
        "street": "text",
        "city": "text",
        "postcode": "code",
    }
    usual_fields: ClassVar = list(fields)

    def __init__(self, rng: np.random.Generator, people: int) -> None:
        self.cities = draw.place_names(rng, 10 + people // 7000, ["{}ton", "{}ford", "Port {}", "{} Springs"])
        self.streets = draw.place_names(rng, STREETS, ["{} Street", "{} Road", "{} Avenue", "{} Way"])
        home, head = draw.groups(rng, [27, 34, 16, 14, 6, 3], people)
        seat = np.arange(people) - head
        partner = seat == 1
        child = seat > 1

        def some(share: float) -> np.ndarray:
            return rng.random(people) < share

        male = some(0.49)
        male = np.where(partner & some(0.9), ~male[head], male)
        first_name = np.where(male, draw.names(rng, "male", people), draw.names(rng, "female", people))
        first_name = np.where((seat == 2) & male & male[head] & some(0.07), first_name[head], first_name)
        last_name = draw.names(rng, "surnames", people)
        last_name = np.where(some(0.87), last_name[head], last_name)
        gap = partner * rng.normal(0, 4, people) + child * rng.uniform(19, 33, people)
        born = (YEAR * (rng.uniform(-35, 22, people)[head] + gap)).astype(int)
        born = np.where((seat > 2) & some(0.04), np.roll(born, 1), born)
        self.people = {
            "first_name": first_name,
            "last_name": last_name,
            "sex": draw.sexes(male),
            "birth_date": draw.dates(born),
        } | {field: values[home] for field, values in self.addresses(rng, home[-1] + 1).items()}

    def addresses(self, rng: np.random.Generator, size: int) -> Columns:
        city = draw.zipf(rng, len(self.cities), size)
        street = draw.zipf(rng, STREETS, size, offset=4)
        zone = street % (1 + 49 // (1 + city))  # large cities have more postcodes
        return {
            "house_number": draw.text(np.arange(1, 800))[draw.zipf(rng, 799, size)],
            "street": self.streets[street],
            "city": self.cities[city],
            "postcode": draw.text(10000 + np.arange(50 * len(self.cities)))[50 * city + zone],
        }

    def record(self, rng: np.random.Generator, who: np.ndarray, noise: float | np.ndarray) -> Columns:
        rows = {field: values[who] for field, values in self.people.items()}
        clerk = Clerk(rng, rows, noise)
        moved = clerk.pick(0.06, by_haste=False)
        for field, values in self.addresses(rng, len(moved)).items():
            rows[field][moved] = values
        married = np.intersect1d(clerk.pick(0.03, by_haste=False), np.flatnonzero(rows["sex"] == "F"))
        rows["last_name"][married] = draw.names(rng, "surnames", len(married))
        self.miswrite(clerk)
        return rows

    def miswrite(self, clerk: Clerk) -> None:
        rows = clerk.rows
        clerk.spoil("first_name", mistakes.nickname, 0.04)
        clerk.spoil("first_name", mistakes.initial, 0.01)
        clerk.spoil("sex", mistakes.other_sex, 0.005)
        clerk.spoil("birth_date", mistakes.misdate, 0.04)
        for field in ["first_name", "last_name", "street"]:
            clerk.spoil(field, mistakes.typo, 0.05)
        for field in ["house_number", "city", "postcode"]:
            clerk.spoil(field, mistakes.typo, 0.02)
        at = clerk.pick(0.005)
        rows["first_name"][at], rows["last_name"][at] = rows["last_name"][at], rows["first_name"][at]
        for field in rows:
            clerk.blank(field, 0.005 if field == "last_name" else 0.025)


class NoisyHouseholds(Households):
    """Five badly kept fields: at noise 1 a quarter of the birth dates are blank and another quarter wrong."""

    usual_fields: ClassVar = ["first_name", "last_name", "sex", "birth_date", "city"]

    def miswrite(self, clerk: Clerk) -> None:
        clerk.spoil("first_name", mistakes.nickname, 0.08)
        clerk.spoil("first_name", mistakes.initial, 0.03)
        clerk.spoil("sex", mistakes.other_sex, 0.02)
        for field in ["first_name", "last_name"]:
            clerk.spoil(field, mistakes.typo, 0.15)
        clerk.spoil("city", mistakes.typo, 0.05)
        for field in clerk.rows:
            if field != "birth_date":
                clerk.blank(field, 0.05)
        clerk.apply("birth_date", mistakes.misdate, clerk.pick(1 / 3, by_haste=False))  # of the 3/4 that stay
        clerk.rows["birth_date"][clerk.pick(1 / 4, by_haste=False)] = None
