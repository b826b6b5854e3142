"""One list's column, or a value made from its columns, that may become a field."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.study import DateOrder, Recipe, StudyKind, columns_of
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.conventions import UNDECIDED, Conventions, columns_with
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS, Normaliser
from linkcount.pipeline.records.cleaning.recipes import make_field
from linkcount.pipeline.records.cleaning.several import BAR
from linkcount.pipeline.records.cleaning.sure_matches import Hashed
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.inference.sample import Sample
from linkcount.pipeline.records.names.skeleton import skeletons

Found = TypeVar("Found")


@dataclass(eq=False)
class Candidate:
    sample: Sample
    heading: str
    recipe: Recipe
    kind: StudyKind
    concept: str | None = None
    qualifiers: frozenset[str] = frozenset()
    dates: DateOrder | None = None  # the list's setting, where its own dates cannot show their order

    def __str__(self) -> str:
        return f"{self.sample.name}.{self.heading}"

    @cached_property
    def sources(self) -> set[tuple[str, str]]:
        return {(self.sample.name, heading) for heading in columns_of(self.recipe)}

    def read_as(self, kind: StudyKind) -> Values:
        conventions = self._conventions if kind == self.kind else Conventions({}, tentative=True)
        return make_field(self.recipe, kind, self.sample.columns, Normaliser(conventions, []))

    @property
    def has_ambiguous_dates(self) -> bool:
        return bool(self.filled and columns_with(f"{UNDECIDED} dates", self._conventions.seen))

    @cached_property
    def _conventions(self) -> Conventions:
        """Those of `values`, with what reading them has shown."""
        return Conventions({"dates": self.dates}, tentative=True)

    @cached_property
    def values(self) -> Values:
        return self.read_as(self.kind)

    @cached_property
    def rows(self) -> pa.Array:
        """Each row's value without spaces or leading zeros, so that columns of different kinds can be compared."""
        return self._bare.take(self.values.index)

    @cached_property
    def _bare(self) -> pa.Array:
        spelt = text.code(self.values.distinct)
        return pc.if_else(self.values.filled, pc.ascii_lpad(pc.ascii_ltrim(spelt, "0"), 1, "0"), "")

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of `rows`; 0 where missing."""
        return (text.hashes(self._bare, "") * self.values.filled)[self.values.index]

    @cached_property
    def hashed(self) -> Hashed:
        """As part of a key, in which a name's words may have any order."""
        return Hashed.of(self.values) if self.kind in NAME_KINDS else Hashed(self.hashes)

    @cached_property
    def foreign_share(self) -> float:
        """Of the values that are not in Latin letters."""
        return 1 - mean(self.values, pc.string_is_ascii(self.values.distinct).to_numpy(zero_copy_only=False))

    @cached_property
    def script_free(self) -> Hashed:
        return Hashed.of(self.values.mapped(lambda values: skeletons(text.substitute(values, (r"\|.*", "")))))

    @cached_property
    def has_several(self) -> bool:
        return self.kind not in NAME_KINDS and BAR.encode() in text.buffers(self.values.distinct)[1].tobytes()

    def remembered(self, function: Callable[..., Found], *arguments: Any) -> Found:
        """Return `function(self, *arguments)`, worked out once."""
        known = self.__dict__.setdefault("_remembered", {})
        if (function, arguments) not in known:
            known[function, arguments] = function(self, *arguments)
        return known[function, arguments]

    @cached_property
    def histogram(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.hashes[self.hashes != 0], return_counts=True)

    @cached_property
    def filled(self) -> int:
        return int(self.histogram[1].sum())

    @property
    def distinct(self) -> int:
        return len(self.histogram[0])

    @cached_property
    def mean_words(self) -> float:
        return mean(self.values, pc.count_substring(self.values.distinct, " ").to_numpy() + 1)

    def overlap(self, other: "Candidate") -> float:
        """How alike the two columns' values are in frequency, from 0 to 1."""
        _, mine, theirs = np.intersect1d(self.histogram[0], other.histogram[0], True, return_indices=True)
        if not len(mine):
            return 0.0
        return float(np.minimum(self.histogram[1][mine] / self.filled, other.histogram[1][theirs] / other.filled).sum())


Group = dict[str, Candidate]  # the candidates that hold one fact, by list


def differ_in_script(one: Candidate, other: Candidate) -> bool:
    return {one.kind, other.kind} <= {*NAME_KINDS, "text"} and abs(one.foreign_share - other.foreign_share) > 0.5


def as_keys(one: Candidate, other: Candidate) -> tuple[Hashed, Hashed]:
    return (one.script_free, other.script_free) if differ_in_script(one, other) else (one.hashed, other.hashed)


def mean(values: Values, measure: np.ndarray) -> float:
    """Average a measure of the distinct values over the rows that are not missing."""
    weights = values.counts * values.filled
    return float(weights @ measure / max(weights.sum(), 1))


def by_fill(group: Group) -> list[Candidate]:
    return sorted(group.values(), key=lambda column: (-column.filled, column.sample.name))


def can_meet(one: Candidate, other: Candidate) -> bool:
    return all((one.kind == kind) == (other.kind == kind) for kind in ("date", "name", "location"))
