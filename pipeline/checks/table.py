"""All pairs of records, linked or not, counted by their lists and by how well they agree on the most telling fields."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.outcomes import GRADES
from linkcount.pipeline.comparison.rules import Rule, offered
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.entities.linked import Linked

MOST_FIELDS = 9  # the checks try every combination of them
_PAIRS, _VARIANCE, _LINKED, _LARGE = range(4)


@dataclass(frozen=True)
class PairTable:
    """A row for each pair of lists and combination of grades that occurs."""

    scheme: Scheme
    fields: list[Comparison]
    list_pair: np.ndarray
    grades: np.ndarray  # [row, field]
    is_counted: np.ndarray  # blocking offered all such pairs; the others are estimated from a sample
    pairs: np.ndarray
    variance: np.ndarray  # of `pairs`, had other people been listed and other pairs sampled
    linked: np.ndarray  # in one entity of ordinary size
    large: np.ndarray  # in one large entity
    linked_by_field: np.ndarray  # [list pair, field of the scheme, grade], in entities of ordinary size

    @property
    def unlinked(self) -> np.ndarray:
        return self.pairs - self.linked - self.large


@dataclass(frozen=True)
class _Cells:
    codes: np.ndarray  # the digits, in base GRADES, are the list pair, whether it is counted, and each field's grade
    sums: np.ndarray  # [column, cell]

    @staticmethod
    def added(codes: np.ndarray, columns: np.ndarray) -> "_Cells":
        coded = pa.array(codes).dictionary_encode()
        cell = coded.indices.to_numpy()
        sums = [np.bincount(cell, column, len(coded.dictionary)) for column in columns]
        return _Cells(coded.dictionary.to_numpy(), np.array(sums))

    @staticmethod
    def joined(parts: "list[_Cells]") -> "_Cells":
        return _Cells.added(np.concatenate([part.codes for part in parts]), np.hstack([part.sums for part in parts]))


@dataclass(frozen=True)
class _Coarsener:
    scheme: Scheme
    rules: list[Rule]
    fields: list[int]

    def cells(self, counts: Counts, column: int, only_counted: bool | None = None) -> _Cells:
        is_counted = offered(counts.patterns, self.rules, self.scheme)
        codes = counts.patterns[:, 0].astype(np.int64) * GRADES + is_counted
        for f in self.fields:
            codes = codes * GRADES + self.scheme.comparisons[f].grades[counts.patterns[:, 1 + f]]
        pairs = counts.pairs if only_counted is None else counts.pairs * (is_counted == only_counted)
        found = _Cells.added(codes, np.array([pairs, pairs**2 / counts.seen]))
        sums = np.zeros((4, len(found.codes)))
        sums[column] = found.sums[0]
        sums[_VARIANCE] = found.sums[1] * (column != _LINKED)
        return _Cells(found.codes, sums)

    def of_compared(self, compared: Compared, partition: int) -> _Cells:
        return self.cells(compared.counts(partition), _PAIRS, only_counted=True)

    def of_linked(self, resolved: Folder, bucket: int) -> tuple[_Cells, np.ndarray]:
        linked = Linked.read(resolved, bucket)
        cells = _Cells.joined([self.cells(linked.ordinary, _LINKED), self.cells(linked.large, _LARGE)])
        patterns = linked.ordinary.patterns
        by_field = np.zeros((len(self.scheme.pairs()), len(self.scheme.fields), GRADES))
        for f, comparison in enumerate(self.scheme.comparisons):
            cell = patterns[:, 0].astype(np.int64) * GRADES + comparison.grades[patterns[:, 1 + f]]
            by_field[:, f] = np.bincount(cell, linked.ordinary.pairs, by_field[:, f].size).reshape(-1, GRADES)
        return cells, by_field


def count_pairs(
    scheme: Scheme, rules: list[Rule], compared: Compared, sample: Counts, resolved: Folder, buckets: int, map_: Mapper
) -> PairTable:
    """`sample` stands for all pairs, and serves where the rules did not offer them."""
    fields = _most_telling(scheme, sample)
    coarsener = _Coarsener(scheme, rules, fields)
    counted = map_(partial(coarsener.of_compared, compared), range(compared.partitions), "grade pairs")
    linked, by_field = zip(*map_(partial(coarsener.of_linked, resolved), range(buckets), "grade links"), strict=True)
    cells = _Cells.joined([coarsener.cells(sample, _PAIRS, only_counted=False), *counted, *linked])
    order = np.argsort(cells.codes)
    list_pair, is_counted, *grades = np.unravel_index(
        cells.codes[order], (len(scheme.pairs()), *[GRADES] * (1 + len(fields)))
    )
    pairs, variance, ordinary, large = cells.sums[:, order]
    return PairTable(
        scheme=scheme,
        fields=[scheme.comparisons[f] for f in fields],
        list_pair=list_pair,
        grades=np.column_stack(grades),
        is_counted=is_counted == 1,
        pairs=pairs,
        variance=variance,
        linked=ordinary,
        large=large,
        linked_by_field=np.sum(by_field, axis=0),
    )


def _most_telling(scheme: Scheme, sample: Counts) -> list[int]:
    """A field tells more the less often strangers agree on it, and the less often it is blank."""
    filled = sample.pairs @ (sample.patterns[:, 1 : 1 + len(scheme.fields)] != 0)
    bits = -np.log2([comparison.chance + 1e-12 for comparison in scheme.comparisons])
    return sorted(np.argsort(-filled * bits, kind="stable")[:MOST_FIELDS].tolist())
