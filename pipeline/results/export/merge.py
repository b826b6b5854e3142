"""One row for each entity: in each column, the value that most of its records give."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import MAX_LABELS
from linkcount.pipeline.records.readers.base import cells
from linkcount.pipeline.results.export import spelling
from linkcount.pipeline.results.export.majority_vote import MajorityVote
from linkcount.pipeline.results.export.records import Block, Records, distinct_names, send_by

BUCKET_BYTES = 2**26
EMPTY_CELL_BYTES = 4


class Merger:
    """Takes every block of every list, and then gives the merged rows."""

    def __init__(self, records: Records) -> None:
        self.study = records.study
        self.prepared = records.prepared
        self.folder = records.scratch / "merge"
        self.lists = list(self.prepared.records)
        self.blocks: Counter[str] = Counter()  # by list
        self.size = 0
        self.others: dict[str, list[str]] = {}  # by list: the headings of its other columns
        # One spelling of each category for all lists, so that the merged column can be tabulated.
        self.labels: dict[str, dict[str, str]] = {
            f: {} for f, kind in self.prepared.fields.items() if kind == "category"
        }

    def add(self, block: Block) -> None:
        columns = {"entity_id": block.prepared["entity_id"], "uid": block.prepared["uid"]}
        columns["source"] = np.full(len(block.given), self.lists.index(block.source), np.int8)
        columns |= {name: cells(block.prepared, name) for name in block.prepared.column_names if ":" in name}
        for field, kind in self.prepared.fields.items():
            if kind == "category":
                self._learn_labels(field, columns[f"field:{field}"], spelling.as_written(block, self.study, field))
            elif kind not in ("date", "number"):
                columns[f"written:{field}"] = spelling.as_written(block, self.study, field)
        others = spelling.other_columns(block, self.study)
        headings = self.others.setdefault(block.source, [])
        headings += [heading for heading in others if heading not in headings]
        columns |= {self._other(block.source, heading): values for heading, values in others.items()}
        table = pa.table(columns)
        self._folder(block.source).write_table(f"waiting-{self.blocks[block.source]}", table)
        self.blocks[block.source] += 1
        self.size += table.nbytes

    def width(self, first_blocks: Iterable[Block]) -> int:
        """Return the number of merged columns, from one block of each list."""
        others = sum(len(spelling.other_columns(block, self.study)) for block in first_blocks)
        return 3 + len(self.lists) + len({*self.prepared.fields, *self.study.population.by}) + others

    def tables(self) -> Iterator[pa.Table]:
        """The rows are shared among buckets only now, when their size is known."""
        empty_cells = sum(self.prepared.records.values()) * sum(map(len, self.others.values()))
        buckets = -(-(self.size + empty_cells * EMPTY_CELL_BYTES) // BUCKET_BYTES)
        for name, blocks in self.blocks.items():
            for at in range(blocks):
                folder = self._folder(name)
                send_by(folder.read_table(f"waiting-{at}"), "entity_id", folder, at, buckets)
                folder.remove(f"waiting-{at}")
        for bucket in range(buckets):
            parts = [shuffle.receive(self._folder(name), self.blocks[name], bucket) for name in self.lists]
            records = pa.concat_tables(parts, promote_options="default")
            if len(records):
                yield self._merge(records.sort_by([("entity_id", "ascending"), ("uid", "ascending")]))

    def _merge(self, records: pa.Table) -> pa.Table:
        ids = cells(records, "entity_id").dictionary_encode()
        vote = MajorityVote(ids.indices.to_numpy())
        source = records["source"].to_numpy()
        values = {}
        disputed = []
        for field in self.prepared.fields:
            values[field], differ = self._field(records, vote, field)
            disputed.append(pc.if_else(differ, f"{field}; ", ""))
        rank = self.study.population.rank or []
        precedence = np.array([len(rank) - rank.index(name) if name in rank else 0 for name in self.lists])[source]
        for name in self.study.population.by:  # by the capture table's rule, so that the rows add up to it
            labels = cells(records, f"stratum:{name}")
            values[name] = labels.take(vote.winners(labels, precedence)[0])
        differing = pc.replace_substring_regex(pc.binary_join_element_wise(*disputed, ""), "; $", "")
        columns = [
            ("entity_id", ids.dictionary),
            ("records", np.bincount(vote.entity)),
            *((f"in_{name}", vote.count(source == at)) for at, name in enumerate(self.lists)),
            *values.items(),
            ("differing_fields", pc.if_else(pc.equal(differing, ""), None, differing)),
        ]
        for name in self.lists:
            for heading in self.others[name]:
                given = cells(records, self._other(name, heading))
                columns.append((f"{name}.{heading}", given.take(vote.winners(given)[0])))
        return pa.table([column for _, column in columns], distinct_names(name for name, _ in columns))

    def _field(self, records: pa.Table, vote: MajorityVote, field: str) -> tuple[pa.Array, np.ndarray]:
        """Records vote with their normalised values, and the winner is shown as a list wrote it."""
        kind = self.prepared.fields[field]
        normal = cells(records, f"field:{field}")
        if kind == "date":
            shown = spelling.iso_dates(normal)
            known = _numbers(pc.count_substring_regex(shown, r"\d"))
            winners, differ = vote.winners(normal, first=known)
        elif kind in ("category", "number"):
            labels = self.labels.get(field, {})
            old = pa.array(list(labels), pa.string())
            new = pa.array(list(labels.values()), pa.string())
            shown = pc.coalesce(new.take(pc.index_in(normal, old)), normal)
            winners, differ = vote.winners(normal)
        else:
            written = cells(records, f"written:{field}")
            shown = pc.coalesce(written, normal)
            # Counting bytes favours a whole name over its initial, and one with its accents over one without.
            fuller = 2 * _numbers(pc.binary_length(shown)) + _numbers(pc.is_valid(written))
            winners, differ = vote.winners(normal, then=fuller)
        return shown.take(winners), differ

    def _learn_labels(self, field: str, normal: pa.Array, written: pa.Array) -> None:
        pairs = pa.table({"normal": normal, "written": written}).drop_null()
        counts = pairs.group_by(["normal", "written"], use_threads=False).aggregate([([], "count_all")])
        commonest = counts.sort_by([("count_all", "descending")]).slice(0, MAX_LABELS - len(self.labels[field]))
        for pair in commonest.to_pylist():
            self.labels[field].setdefault(pair["normal"], pair["written"])

    def _folder(self, source: str) -> Folder:
        return self.folder / str(self.lists.index(source))

    def _other(self, source: str, heading: str) -> str:
        return f"{self.lists.index(source)} {heading}"


def _numbers(values: pa.Array) -> np.ndarray:
    return values.cast(pa.int64()).fill_null(0).to_numpy()
