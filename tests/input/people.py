"""Invented people, for the tests of inference."""

import random

import pandas as pd

WOMEN = ["Mary", "Linda", "Susan", "Karen", "Nancy", "Helen", "Donna", "Carol", "Laura", "Sarah", "Anna", "Emily"]
MEN = ["John", "David", "Mark", "Kevin", "Brian", "Jason", "Gary", "Eric", "Larry", "Jose", "Carl", "Roger"]


def invented(draw, syllables):
    return "".join(draw.choice("bdgklmnprstvz") + draw.choice("aeiou") for _ in range(syllables)).title()


def population(count):
    draw = random.Random(0)
    surnames, streets, towns = (
        [invented(draw, size) for _ in range(count)] for size, count in ((3, 300), (4, 60), (4, 12))
    )
    rows = []
    for _ in range(count):
        sex = draw.choice("FM")
        rows.append(
            {
                "first_name": draw.choice(WOMEN if sex == "F" else MEN),
                "surname": draw.choice(surnames),
                "sex": sex,
                "dob": f"{draw.randint(1930, 2005)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
                "house_number": str(draw.randint(1, 250)),
                "street": draw.choice(streets) + " Road",
                "town": draw.choice(towns),
                "phone": f"07{draw.randrange(10**9) // 10:08}",
            }
        )
    return pd.DataFrame(rows)


def recipes(study, name):
    return {field: study.lists[name].columns.get(field, field) for field in study.fields}


def halves(people):
    """Two lists, which share the middle third of the people."""
    third = len(people) // 3
    return people[: 2 * third].copy(), people[third:].copy()


def shuffled(column, seed=1):
    return pd.Series(column.sample(frac=1, random_state=seed).to_numpy(), column.index)
