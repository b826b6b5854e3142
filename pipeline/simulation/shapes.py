"""Populations and lists of many shapes, so that a change to the model is judged on more than one.

`Shape.drawn(seed)` draws the whole shape: the kind of population, its stock of names, the fields, the lists and their
noise, and whether it has a minority, fathers' names or people with very many records.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from linkcount.pipeline.simulation import draw, mistakes
from linkcount.pipeline.simulation.draw import Columns
from linkcount.pipeline.simulation.lists import KINDS, catch
from linkcount.pipeline.simulation.mistakes import Clerk

_GIVEN = ("first_name", "given_names")
_FAMILY = ("last_name", "family_names")
_MINORITY_NAMES = 25  # given names for each sex, and family names
_MORE_FIELDS = {"name": "name", "father": "given_name"}
_ROLES = {"father": "relative", **dict.fromkeys(("death_date", "region", "district", "village"), "event")}
_FIELD_SETS = {
    "households": [
        "first_name last_name sex birth_date house_number street city postcode",
        "first_name last_name sex birth_date city",
        "first_name last_name birth_date postcode",
        "name sex birth_date street city",
        "name birth_date postcode",
    ],
    "conflict": [
        "name sex age death_date region district village",
        "given_names family_names sex age death_date district village",
        "given_names family_names age death_date village",
    ],
}


@dataclass(frozen=True)
class Shape:
    kind: str = "households"
    people: int = 4000
    capture: tuple[float, ...] = (0.55, 0.4, 0.3)
    noise: tuple[float, ...] = (1.0,)  # of each list, repeated as needed
    duplicates: float = 0.02
    fields: tuple[str, ...] = ()  # the kind's usual ones if empty; `name` and `father` go with any kind
    given_names: int = 0  # how many there are for each sex; 0 keeps the kind's own
    family_names: int = 0
    minority: float = 0.0  # the share of the families, who have few names and `minority_noise` times the noise
    minority_noise: float = 2.5
    frequent: tuple[int, ...] = ()  # one person for each number has so many further records, spread over the lists
    nameless: float = 0.0  # the share of the records that have no name and no date
    seed: int = 0

    @staticmethod
    def drawn(seed: int) -> "Shape":
        rng = np.random.default_rng([seed, 17])
        kind = "conflict" if rng.random() < 0.4 else "households"
        lists = int(rng.integers(2, 6))
        capture = rng.uniform(0.2, 0.7, lists) * min(3 / lists, 1)
        return Shape(
            kind=kind,
            people=int(rng.uniform(3000, 6000) / capture.sum()),
            capture=tuple(capture.round(2).tolist()),
            noise=tuple((rng.uniform(0.4, 1.3) * rng.lognormal(0, 0.35, lists)).round(2).tolist()),
            duplicates=float(rng.choice([0, 0.01, 0.03, 0.1])),
            fields=(*rng.choice(_FIELD_SETS[kind]).split(), *["father"] * (rng.random() < 0.25)),
            given_names=int(rng.choice([0, 0, 100, 400])),
            family_names=int(rng.choice([0, 0, 100, 1000])),
            minority=0.15 * (rng.random() < 0.25),
            frequent=(int(rng.integers(20, 200)),) * (rng.random() < 0.1),
            seed=seed,
        )

    def write(self, out: Path) -> Path:
        """Write the lists, `study.toml`, `truth.parquet` and `population.json`, and return the study's path."""
        birth, catching, *writing = np.random.default_rng(self.seed).spawn(2 + len(self.capture))
        population = KINDS[self.kind](birth, self.people)
        kinds = population.fields | _MORE_FIELDS
        fields = {field: kinds[field] for field in self.fields or population.usual_fields}
        family = _families(population.people)
        in_minority = (birth.random(self.people) < self.minority)[family]
        self._rename(birth, population.people, in_minority)
        father = _stock(birth, "male", self.given_names or 1000, self.people)[family]
        caught = catch(catching, self.people, np.array(self.capture), 1.0, 0.0)

        out.mkdir(parents=True, exist_ok=True)
        truth = []
        lists = {}
        for number, (on_list, rng) in enumerate(zip(caught, writing, strict=True)):
            copies = on_list * (1 + (rng.random(self.people) < self.duplicates))
            frequent = np.arange(len(self.frequent)) * self.people // max(len(self.frequent), 1)
            copies[frequent] += np.array(self.frequent, int) // len(caught)
            who = rng.permutation(np.repeat(np.arange(self.people), copies))
            noise = self.noise[number % len(self.noise)] * np.where(in_minority[who], self.minority_noise, 1)
            rows = population.record(rng, who, noise)
            _add_names(Clerk(rng, rows, noise), father[who])
            is_nameless = rng.random(len(who)) < self.nameless
            for field in (field for field, kind in fields.items() if kind.endswith(("name", "date"))):
                rows[field][is_nameless] = None
            source = f"list{number + 1}"
            ids = pa.array(np.arange(len(who))).cast(pa.string())
            group = np.where(in_minority[who], "minority", "majority")
            values = {field: pa.array(rows[field], pa.string()) for field in fields}
            pq.write_table(pa.table({"rec_id": ids, **values, "group": group}), out / f"{source}.parquet")
            truth.append(pa.table({"source": pa.repeat(source, len(who)), "rec_id": ids, "entity": who}))
            lists[source] = {"path": f"{source}.parquet", "id": "rec_id"}
        pq.write_table(pa.concat_tables(truth), out / "truth.parquet")
        totals = {"population": self.people, "minority": int(in_minority.sum())}
        (out / "population.json").write_text(json.dumps(totals) + "\n")
        roles = {field: role for field, role in _ROLES.items() if field in fields}
        study = {
            "lists": lists,
            "fields": fields,
            "roles": roles,
            "population": {"by": ["group"] * bool(self.minority)},
        }
        (out / "study.toml").write_text(tomli_w.dumps(study))
        return out / "study.toml"

    def _rename(self, rng: np.random.Generator, people: Columns, in_minority: np.ndarray) -> None:
        """Give the people this shape's stock of names, and the minority a small one of its own."""
        is_male = people["sex"] == "M"
        given = people[next(field for field in _GIVEN if field in people)]
        family = people[next(field for field in _FAMILY if field in people)]
        for names, holders, table, size in (
            (given, is_male, "male", self.given_names),
            (given, ~is_male, "female", self.given_names),
            (family, np.ones_like(is_male), "surnames", self.family_names),
        ):
            if size:
                names[holders] = _replace_words(rng, names[holders], table, size)
            few = holders & in_minority
            names[few] = _replace_words(rng, names[few], table, _MINORITY_NAMES, first_rank=1000)


def _families(people: Columns) -> np.ndarray:
    """Relatives sit side by side, and share their street or else their first family name."""
    shared = people["street"] if "street" in people else draw.text([n.split()[0] for n in people["family_names"]])
    return np.cumsum(np.append(False, shared[1:] != shared[:-1]))


def _stock(rng: np.random.Generator, table: str, size: int, count: int, first_rank: int = 0) -> np.ndarray:
    """Draw `count` names from `size` of a census table."""
    return draw.name_table(table)[0][first_rank + draw.zipf(rng, size, count, offset=5)]


def _replace_words(
    rng: np.random.Generator, names: np.ndarray, table: str, size: int, first_rank: int = 0
) -> np.ndarray:
    """A word is replaced alike wherever it stands, so relatives still share it."""
    words = sorted({word for name in names for word in name.split()})
    new = dict(zip(words, _stock(rng, table, size, len(words), first_rank), strict=True))
    return np.array([" ".join(new[word] for word in name.split()) for name in names], object)


def _add_names(clerk: Clerk, father: np.ndarray) -> None:
    rows = clerk.rows
    if "name" not in rows:
        parts = zip(rows["first_name"], rows["last_name"], strict=True)
        rows["name"] = np.array([" ".join(filter(None, both)) or None for both in parts], object)
    rows["father"] = father
    clerk.spoil("father", mistakes.typo, 0.05)
    clerk.blank("father", 0.05)
