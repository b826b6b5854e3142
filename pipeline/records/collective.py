"""Rows that stand for several people, such as "7 campesinos", found from what is written where a name should be."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.values import Values

_NUMBERS = [
    "two dos deux dois duas",
    "three tres três trois",
    "four cuatro quatre quatro",
    "five cinco cinq",
    "six seis",
    "seven siete sept sete",
    "eight ocho huit oito",
    "nine nueve neuf nove",
    "ten diez dix dez",
]
_VALUE = {word: number for number, words in enumerate(_NUMBERS, 2) for word in words.split()}
_SEVERAL = "several|varios|varias|vários|várias|plusieurs|group of|grupo de|groupe de|عدة|مجموعة"
# A number in words counts only before one of these, since Dos Santos and Six are names.
_PEOPLE = (
    "people|persons|men|women|children|civilians|villagers|bodies|unidentified|unknown|personas|hombres|mujeres|niños|"
    "campesinos|indígenas|jóvenes|civiles|cuerpos|personnes|hommes|femmes|enfants|civils|pessoas|homens|mulheres|crianças"
)
_FAMILY = r"(?:familia|família|famille|family of|عائلة)\s"
_COLLECTIVE = rf"(?i)^\s*(?:\pN{{1,4}}\s+\pL\pL|(?:{'|'.join(_VALUE)})\s+(?:{_PEOPLE})|(?:{_SEVERAL})\s|{_FAMILY})"


def people_in_rows(names: Iterable[Values], rows: int) -> Values:
    """How many people each row stands for, at least; blank for one. `names` are the columns of names, as written."""
    people = np.ones(rows, np.int16)
    for column in names:
        found = np.flatnonzero(text.matches(column.distinct, _COLLECTIVE))
        if len(found):
            stated = np.ones(len(column.distinct), np.int16)
            stated[found] = [_stated(value) for value in column.distinct.take(found).to_pylist()]
            people = np.maximum(people, stated[column.index])
    if people.max() == 1:
        return Values.absent(rows)
    numbers, index = np.unique(people, return_inverse=True)
    return Values(text.blanked(pa.array(numbers).cast(pa.string()), numbers == 1), index.astype(np.int32))


def _stated(value: str) -> int:
    word = re.split(r"\s+", value.strip().lower())[0]
    return max(int(word), 1) if word.isdecimal() else _VALUE.get(word, 2)
