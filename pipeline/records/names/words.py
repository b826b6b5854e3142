"""The words of many names, laid end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text


@dataclass(frozen=True)
class Words:
    texts: pa.Array
    name: np.ndarray  # that each word belongs to
    starts: np.ndarray  # of each name among the words, and then their number

    @staticmethod
    def of(names: pa.Array) -> "Words":
        """An empty name has one empty word."""
        lists = pc.split_pattern(names, " ")
        return Words(lists.flatten(), pc.list_parent_indices(lists).to_numpy(), lists.offsets.to_numpy())

    @cached_property
    def place(self) -> np.ndarray:
        return np.arange(len(self.name)) - self.starts[self.name]

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """For each word: how many of its name's words are chosen."""
        return np.bincount(self.name[chosen], minlength=len(self.starts))[self.name]

    def leading(self, chosen: np.ndarray) -> np.ndarray:
        """The chosen words that only chosen words precede."""
        others = np.append(0, np.cumsum(~chosen))
        return others[1:] == others[self.starts[self.name]]

    def joined(self, chosen: np.ndarray, texts: pa.Array | None = None) -> pa.Array:
        """Each name with only the chosen words, or with other texts in their place."""
        ends = np.append(0, np.cumsum(chosen))[self.starts].astype(np.int32)
        kept = (self.texts if texts is None else texts).filter(chosen)
        return pc.binary_join(pa.ListArray.from_arrays(ends, kept), " ")


def spaced(*pieces: pa.Array) -> pa.Array:
    """Join texts with a space, where both are there."""
    return pc.ascii_trim(pc.binary_join_element_wise(*pieces, " "), " ")


def rewritten(values: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    """As `text.substitute`, for rules that few values meet."""
    may_change = text.matches(values, "|".join(f"(?:{pattern})" for pattern, _ in rules))
    return text.changed(values, may_change, lambda some: text.substitute(some, *rules))


def empty_like(values: pa.Array) -> pa.Array:
    return pa.repeat("", len(values))
