"""The reduce step of a map-reduce whose tasks return tuples."""

from collections.abc import Iterable
from typing import Any


def add_up(results: Iterable[tuple[Any, ...]]) -> list[Any]:
    return [sum(column) for column in zip(*results, strict=True)]
