"""Weigh records against the *anchors*: one typical record for each person who has very many.

A record that is likelier than not to be such a person's *follows* the anchor. It is linked to the anchor alone, so a
person costs time in proportion to their records, and not to their pairs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.scan import patterns_of
from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Frequencies, pack_rows, read_columns
from linkcount.pipeline.comparison.frequent_people import identifying_fields
from linkcount.pipeline.comparison.rules import Rule, key_maker
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.model.mixture import Model

_ANCHORS_PER_KEY = 6  # of those that share a key with a record, it is weighed against the ones with most records
_PAIRS_AT_ONCE = 200_000
_SELDOM = 0.1  # a wholly different value that fewer of a person's records have is a mistake, and not a second person


def candidates(records: list[Column], anchors: list[Column], scheme: Scheme) -> np.ndarray:
    """[pair, 2]: a record, and an anchor that shares a value or two with it."""
    fields = [(f, "") for f, one in enumerate(scheme.comparisons) if one.kind != "category"]
    identifying = [(f, "") for f in identifying_fields(scheme.comparisons)]
    initials = [(f, "initial") for f, _ in identifying if "initial" in o.COMPARATORS[scheme.comparisons[f].kind].parts]
    rules: list[Rule] = [*((term,) for term in fields), tuple(identifying)]
    rules += [tuple(sorted(pair)) for pair in product(identifying + initials, fields) if pair[0][0] != pair[1][0]]
    count = len(anchors[0].index)
    keys_of_records = key_maker(records)
    keys_of_anchors = key_maker(anchors)
    found = []
    for rule in dict.fromkeys(rules):
        wanted = keys_of_records(rule)
        order = np.argsort(keys_of_anchors(rule), kind="stable")
        keys = keys_of_anchors(rule)[order]
        first = np.searchsorted(keys, wanted)
        holders = (np.searchsorted(keys, wanted, "right") - first) * (wanted != 0)
        for step in range(_ANCHORS_PER_KEY):
            sharing = np.flatnonzero(step < holders)
            found.append(sharing * count + order[first[sharing] + step])
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), count))


def resembles_an_anchor(records: list[Column], anchors: list[Column], scheme: Scheme) -> np.ndarray:
    """Whether each record shares two values with one, categories aside. That needs no model."""
    record, anchor = candidates(records, anchors, scheme).T
    equal = np.zeros(len(record), int)
    for own, theirs in zip(records, anchors, strict=True):
        if own.kind != "category":
            key = own.key("")[record]
            equal += (key == theirs.key("")[anchor]) & (key != 0)
    return np.bincount(record, equal >= 2, len(records[0].index)) > 0


@dataclass(frozen=True)
class Anchors:
    table: pa.Table  # their `field:` columns, `source`, `uid`, and about how many `records` each has, the most first
    model: Model
    frequencies: list[Frequencies]

    @cached_property
    def log_prior(self) -> np.ndarray:
        """The odds that a record is each anchor's, against its being a person who has few records."""
        return np.log(self.table["records"].to_numpy() / sum(self.model.structure.scheme.records))

    def pack(self, table: pa.Table) -> tuple[list[Column], pa.Array]:
        scheme = self.model.structure.scheme
        columns = read_columns(table, scheme, self.frequencies)
        return columns, pack_rows(columns, table["source"].to_numpy(), scheme, self.frequencies)

    def patterns(self, rows: pa.Array, pairs: np.ndarray) -> np.ndarray:
        """Of pairs of one of the packed `rows` and an anchor."""
        both = pa.concat_arrays([rows.cast(pa.large_binary()), self.pack(self.table)[1]])
        shares = np.array_split(pairs + np.array([0, len(rows)]), len(pairs) // _PAIRS_AT_ONCE + 1)
        return np.concatenate([patterns_of(both, share, self.model) for share in shares])

    def _weigh(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The likely pairs of a record and an anchor, their patterns and their log odds."""
        columns, rows = self.pack(table)
        pairs = candidates(columns, self.pack(self.table)[0], self.model.structure.scheme)
        patterns = self.patterns(rows, pairs)
        odds = self.model.classify(patterns)[0] + self.log_prior[pairs[:, 1]]
        return pairs[odds > 0], patterns[odds > 0], odds[odds > 0]

    def followed_by(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The records that follow an anchor, and the likeliest anchor of each."""
        pairs, _, odds = self._weigh(table)
        record, anchor = pairs[np.lexsort((-odds, pairs[:, 0]))].T
        is_best = np.diff(record, prepend=-1) != 0
        return record[is_best], anchor[is_best]

    def distinct(self) -> "Anchors":
        """Without those that are only a common way of miswriting an earlier one, such as a nickname."""
        pairs, patterns, _ = self._weigh(self.table)
        later, earlier = pairs.T
        comparisons = self.model.structure.scheme.comparisons
        grades = [comparisons[f].grades[patterns[:, 1 + f]] for f in identifying_fields(comparisons)]
        differs = (np.array(grades) == o.UNLIKE).any(axis=0)
        records = self.table["records"].to_numpy()
        is_variant = (later > earlier) & (~differs | (records[later] < _SELDOM * records[earlier]))
        return replace(self, table=self.table.take(np.setdiff1d(np.arange(len(records)), later[is_variant])))
